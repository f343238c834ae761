"""Notes in a table: one for each row, or one for all the rows of an encounter."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from treecoder.corpus.given import is_missing
from treecoder.corpus.layouts import (
    DOCUMENT_ID_NAMES,
    ENCOUNTER_ID_NAMES,
    ID_NAMES,
    TEXT_NAMES,
    filing_columns,
    first_named,
    given_columns,
)
from treecoder.corpus.mimic import admission_id, has_mimic_columns, is_noteevents, is_summary
from treecoder.corpus.note import Filed, Note, as_encounter
from treecoder.corpus.spool import Spool
from treecoder.corpus.tables import Table
from treecoder.errors import InputError

_EXCEL_CELL_LIMIT = 32_767


def read_tables(path: Path, id_column: str | None, text_column: str | None) -> "list[Rows | Encounters]":
    """The table, and in a workbook every other sheet of notes."""
    table = Table(path, expect=(id_column, text_column, *ID_NAMES, *TEXT_NAMES), reads_other_sheets=True)
    if table.find("resourceType"):
        raise InputError(
            f"{path} holds FHIR resources, not a table of notes. Give the text of their narrative instead."
        )
    ids, texts = [id_column] if id_column else ID_NAMES, [text_column] if text_column else TEXT_NAMES
    others = [sheet for sheet in table.other_sheets if _goes_on(table, sheet, ids, texts)]
    sources = [_source(sheet, id_column, text_column) for sheet in (table, *others)]
    if all(source.is_empty() for source in sources):
        raise InputError(f"{path} has a header but no notes.")
    return sources


def _goes_on(table: Table, sheet: Table, ids: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether another sheet holds notes too. If its header is faulty or missing, reading it will say so."""
    if text := sheet.find(*texts):
        is_same_column = len(sheet.columns) > 1 and text == table.find(*texts)
        return table.has_same_columns(sheet) or bool(sheet.find(*ids)) or is_same_column
    id = table.find(*ids)
    if not id or len(sheet.columns) != len(table.columns) or sheet.find(*ids):
        return False
    return re.fullmatch(r"\S*\d\S*", sheet.columns[table.columns.index(id)]) is not None  # an id, not a name


class Rows:
    def __init__(self, table: Table, id_column: str | None, text_column: str | None, has_own_ids: bool = True) -> None:
        self.table, self.has_own_ids = table, has_own_ids
        self.text_column = table.column(*([text_column] if text_column else TEXT_NAMES), flag="--text-column")
        self._given = given_columns(table.columns)
        self._is_mimic = has_mimic_columns(table.columns)
        self._by_admission = not id_column and _holds_discharge_summaries(table)
        if id_column or self._by_admission:
            self._id: str | None = table.column(id_column or "hadm_id", flag="--id-column")
        else:
            self._id = table.column(*ID_NAMES, flag="--id-column") if len(table.columns) > 1 else None

    def is_empty(self) -> bool:
        return not any(self.table.scan(self.text_column))

    def ids(self) -> Iterable[str]:
        return (note.id for note in self._read(self._id or self.text_column))  # spares a columnar file its text

    def __iter__(self) -> Iterator[Note]:
        return self._read(self.text_column)

    def _read(self, text_column: str) -> Iterator[Note]:
        if not self._by_admission:
            return (note for note, _ in self.rows(text_column))
        patients = groupby(self.rows(text_column, self.table.column("subject_id")), key=lambda pair: pair[1])
        return chain.from_iterable(_join_addenda(note for note, _ in rows) for _, rows in patients)

    def rows(self, *columns: str) -> Iterator[tuple[Note, list[str]]]:
        table = self.table
        wanted = (self._id or self.text_column, *columns, *self._given.values())
        rows = table.scan(*wanted, id_and_text=(self._id, self.text_column) if self._id else None)
        for count, row in enumerate(rows, 1):
            id, text, *others = row.cells[: 1 + len(columns)]
            given: dict[str, Any] = {
                field: cell or None for field, cell in zip(self._given, row.cells[1 + len(columns) :], strict=True)
            }
            id, fault = str(id).strip() if self._id else str(count), row.fault
            place = f"{table.name}, line {row.number}"
            if not id:
                id, fault = f"{Path(table.name).name}:{row.number}", fault or f"{place}: the id is empty."
            if not isinstance(text, str):
                fault = f"{place}: the note is not a string."
            elif _was_cut_by_excel(text):
                fault = f"{place}: the note was cut off at Excel's limit for a cell. Export it again without Excel."
            yield Note(id, "" if fault else text, fault, **given, from_mimic_table=self._is_mimic), others


class _NoteEvents(Rows):
    """MIMIC-III's discharge summaries. An addendum may lie gigabytes after its report, so they are set aside once."""

    def ids(self) -> Iterable[str]:
        return self._summaries.places

    def __iter__(self) -> Iterator[Note]:
        return chain.from_iterable(map(_join_addenda, self._summaries.groups()))

    @cached_property
    def _summaries(self) -> Spool[Note]:
        spool: Spool[Note] = Spool()
        for note, (category,) in self.rows(self.text_column, self.table.column("category")):
            if is_summary(category):
                spool.add(id := admission_id(note.id), note._replace(id=id))
        if not spool.places:
            raise InputError(
                f"{self.table.name} has no discharge summary. For its other notes, use --id-column ROW_ID."
            )
        return spool


class Encounters:
    """Rows that share an encounter's id. They need not be adjacent, so they are set aside once."""

    def __init__(self, rows: Rows, column: str) -> None:
        self.rows, self._column = rows, column

    def is_empty(self) -> bool:
        return self.rows.is_empty()

    def ids(self) -> Iterable[str]:
        return self._filed.places

    def __iter__(self) -> Iterator[Note]:
        for id, filed in zip(self._filed.places, self._filed.groups(), strict=True):
            if not self.rows.has_own_ids:
                filed = [each._replace(note=each.note._replace(id=str(n))) for n, each in enumerate(filed, 1)]
            yield as_encounter(id, filed)

    @cached_property
    def _filed(self) -> Spool[Filed]:
        spool: Spool[Filed] = Spool()
        filing = filing_columns(self.rows.table.columns)
        for note, (encounter, *cells) in self.rows.rows(self.rows.text_column, self._column, *filing.values()):
            if is_missing(encounter):
                note = note._replace(error=note.error or f"Its {self._column} is empty.")
            id = f"{Path(self.rows.table.name).name}:{note.id}" if is_missing(encounter) else admission_id(encounter)
            spool.add(id, Filed(note, **dict(zip(filing, cells, strict=True))))
        return spool


def _source(table: Table, id_column: str | None, text_column: str | None) -> "Rows | Encounters":
    """Rows make encounters if `id_column` names the encounter's id, or if such a column repeats a value."""
    table.find_late_columns()
    if not id_column and is_noteevents(table):
        return _NoteEvents(table, id_column, text_column)
    own_id = table.find(*DOCUMENT_ID_NAMES, "row_id")
    if id_column:
        column = first_named((*ENCOUNTER_ID_NAMES, "hadm_id"), [table.column(id_column, flag="--id-column")])
    elif _holds_discharge_summaries(table):
        column = None
    else:
        column = table.find(*ENCOUNTER_ID_NAMES) or (None if own_id else table.find("hadm_id"))
    if column and (_repeats(table, column) or (id_column and own_id)):
        return Encounters(Rows(table, own_id or column, text_column, has_own_ids=bool(own_id)), column)
    return Rows(table, id_column, text_column)


def _repeats(table: Table, column: str) -> bool:
    ids = [admission_id(row.cells[0]) for row in table.scan(column) if not is_missing(row.cells[0])]
    return len(set(ids)) < len(ids)


def _was_cut_by_excel(text: str) -> bool:
    """Whether a text is exactly as long as Excel allows. An export of the sheet may change its line ends."""
    if len(text) < _EXCEL_CELL_LIMIT // 2:
        return False
    units = len(text.encode("utf-16-le")) // 2
    return _EXCEL_CELL_LIMIT in (len(text), units, units - text.count("\r\n"))


def _holds_discharge_summaries(table: Table) -> bool:
    """Whether this is MIMIC-IV's discharge table, whose gold codes belong to the admission."""
    if not (table.find("subject_id") and table.find("hadm_id")) or table.find("id", "row_id"):
        return False
    kind = table.find("note_type")
    return not kind or all(row.cells[0] in ("DS", "AD") for row in islice(table.scan(kind), 1))


def _join_addenda(notes: Iterable[Note]) -> Iterator[Note]:
    admissions: dict[str, list[Note]] = {}
    for note in notes:
        admissions.setdefault(note.id, []).append(note)
    for parts in admissions.values():
        joined = parts[0]._replace(text="\n\n".join(part.text for part in parts))
        yield next((part for part in parts if part.error), joined)
