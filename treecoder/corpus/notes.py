"""Notes from text files, standard input, folders and tables, as one stream."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from treecoder.corpus.contents import why_not_a_note
from treecoder.corpus.documents import note_text
from treecoder.corpus.files import MAX_BYTES, open_bytes, suffix
from treecoder.corpus.folders import note_files, stem
from treecoder.corpus.formats import SUFFIXES
from treecoder.corpus.layouts import ID_NAMES, TEXT_NAMES, codiesp_texts, encounter_columns, mimic_notes, note_key
from treecoder.corpus.mimic import admission_id, has_mimic_columns, has_mimic_marks, is_noteevents, is_summary
from treecoder.corpus.spool import Spool
from treecoder.corpus.tables import Table, column_key
from treecoder.errors import InputError, TreecoderError

_FIRST_LINE_BYTES = 4000
_EXCEL_CELL_LIMIT = 32_767


class EncounterDocument(NamedTuple):
    id: str
    text: str
    kind: object = None
    """Its type as the record names it, such as "Discharge summary"."""
    written: object = None
    """When it was written, as typed."""


class Note(NamedTuple):
    id: str
    text: str
    error: str | None = None
    """Why the note could not be read. Its text is then empty."""
    age: object = None
    sex: object = None
    date: object = None
    """These three are as they were typed. They are read when the note is coded."""
    from_mimic_table: bool = False
    documents: tuple[EncounterDocument, ...] = ()
    """Those of an encounter. `text` is then theirs, joined."""

    @property
    def is_mimic(self) -> bool:
        return self.from_mimic_table or has_mimic_marks(self.id, self.text)


class Notes:
    """Can be iterated any number of times, and holds one note at a time."""

    def __init__(self, sources: Iterable["_Source"], only: Collection[str] | None = None) -> None:
        self._sources = list(sources)
        self._only = None if only is None else {note_key(id): id for id in only}

    def __iter__(self) -> Iterator[Note]:
        for note in chain.from_iterable(self._sources):
            if id := self._wanted(note.id):
                text = note.text.replace("\0", " ")  # padding from a fixed-width export
                why = note.error or why_not_a_note(text)
                yield Note(id, "", why) if why else note._replace(id=id, text=text)

    def _wanted(self, id: str) -> str | None:
        """The id as `only` spells it, where gold may name the note's file."""
        return id if self._only is None else self._only.get(note_key(id))

    def ids(self) -> list[str]:
        """Every id, in order, without opening a text file. An id that occurs twice is an error."""
        ids = [wanted for source in self._sources for id in source.ids() if (wanted := self._wanted(id))]
        refuse_repeats(ids)
        return ids

    def among(self, ids: Collection[str]) -> "Notes":
        """Those of the same inputs' notes that have these ids."""
        return Notes(self._sources, ids)

    def other_ids(self) -> list[str]:
        """Those of the notes that `only` leaves out."""
        return [id for source in self._sources for id in source.ids() if not self._wanted(id)]

    @cached_property
    def is_mimic(self) -> bool:
        """Whether any note is MIMIC's, by its table's columns, its id or its masks."""
        return any(note.is_mimic for note in self)


def read_notes(
    inputs: Path | str | Iterable[Path | str],
    id_column: str | None = None,
    text_column: str | None = None,
    only: Collection[str] | None = None,
) -> Notes:
    """The notes of all inputs, or those whose id is in `only`. An unusable input is an error at once."""
    names = [inputs] if isinstance(inputs, Path | str) else inputs
    return Notes((source for name in names for source in _open(Path(name), id_column, text_column)), only)


def refuse_repeats(ids: Iterable[str]) -> None:
    if repeated := [id for id, count in Counter(ids).items() if count > 1]:
        raise InputError(f"These ids belong to more than one note: {some(repeated)}. Give each note its own.")


def some(names: Collection[str], most: int = 10) -> str:
    """A list short enough for a message."""
    shown = ", ".join(list(names)[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _open(path: Path, id_column: str | None, text_column: str | None) -> "Iterable[_Source]":
    if str(path) == "-":
        return [_Piped("stdin", sys.stdin.buffer)]
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        files = list(note_files(codiesp_texts(path) or path))
        discharge = mimic_notes(path)
        if discharge and not any(file.parent == path and suffix(file) == ".txt" for _, file in files):
            return _tables(discharge, id_column, text_column)
        if files:
            return [_Files(files)]
        raise InputError(f"{path} holds no .txt file or document. Name the folder that does, or a table of notes.")
    with path.open("rb") as file:
        if not path.is_file():
            return [_Piped(path.name, file)]
        is_table = suffix(path) in SUFFIXES or _starts_a_table(file.read(_FIRST_LINE_BYTES), id_column, text_column)
    return _tables(path, id_column, text_column) if is_table else [_Files([(stem(path), path)])]


def _tables(path: Path, id_column: str | None, text_column: str | None) -> "list[_Rows]":
    """The table, and in a workbook every other sheet of notes."""
    table = Table(path, expect=(id_column, text_column, *ID_NAMES, *TEXT_NAMES), reads_other_sheets=True)
    if table.find("resourceType"):
        raise InputError(
            f"{path} holds FHIR resources, not a table of notes. Give the text of their narrative instead."
        )
    ids, texts = [id_column] if id_column else ID_NAMES, [text_column] if text_column else TEXT_NAMES
    others = [sheet for sheet in table.other_sheets if _goes_on(table, sheet, ids, texts)]
    reader = _NoteEvents if not id_column and is_noteevents(table) else _Rows
    sources = [reader(sheet, id_column, text_column) for sheet in (table, *others)]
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


def _starts_a_table(start: bytes, id_column: str | None = None, text_column: str | None = None) -> bool:
    """Spreadsheets save tab-separated tables as .txt. Dropping NULs lets the header of a UTF-16 one be seen."""
    line = start.partition(b"\n")[0].replace(b"\0", b"").decode("ascii", "ignore")
    if start.startswith((b"PK\3\4", b"%PDF-", b"{\\rtf")):
        return False
    if line.startswith('{"'):
        line = line.replace(":", ",")
    names = set(map(column_key, re.split(r"[,;|\t\r]", line)))
    wanted = ([id_column] if id_column else ID_NAMES, [text_column] if text_column else TEXT_NAMES)
    return all(names.intersection(map(column_key, choices)) for choices in wanted)


class _Piped:
    def __init__(self, name: str, pipe: BinaryIO) -> None:
        data = pipe.read(MAX_BYTES + 1)
        if _starts_a_table(data[:_FIRST_LINE_BYTES]):
            raise InputError(f"{name} holds a table, but a pipe is read as one note. Name the table's file instead.")
        self._note = Note(name, note_text(data, name))

    def ids(self) -> Iterable[str]:
        return [self._note.id]

    def __iter__(self) -> Iterator[Note]:
        yield self._note


class _Files:
    def __init__(self, files: list[tuple[str, Path]]) -> None:
        self._files = files

    def ids(self) -> Iterable[str]:
        return (id for id, _ in self._files)

    def __iter__(self) -> Iterator[Note]:
        for id, path in self._files:
            try:
                with open_bytes(path) as file:
                    note = Note(id, note_text(file.read(MAX_BYTES + 1), str(path)))
            except (TreecoderError, OSError) as error:
                note = Note(id, "", str(error))
            yield note


class _Rows:
    def __init__(self, table: Table, id_column: str | None, text_column: str | None) -> None:
        self.table = table
        self._text = table.column(*([text_column] if text_column else TEXT_NAMES), flag="--text-column")
        table.find_late_columns()
        self._encounter = encounter_columns(table.columns)
        self._is_mimic = has_mimic_columns(table.columns)
        self._by_admission = not id_column and _holds_discharge_summaries(table)
        if id_column or self._by_admission:
            self._id: str | None = table.column(id_column or "hadm_id", flag="--id-column")
        else:
            self._id = table.column(*ID_NAMES, flag="--id-column") if len(table.columns) > 1 else None

    def is_empty(self) -> bool:
        return not any(self.table.scan(self._text))

    def ids(self) -> Iterable[str]:
        return (note.id for note in self._read(self._id or self._text))  # spares a columnar file its text

    def __iter__(self) -> Iterator[Note]:
        return self._read(self._text)

    def _read(self, text_column: str) -> Iterator[Note]:
        if not self._by_admission:
            return (note for note, _ in self._rows(text_column))
        patients = groupby(self._rows(text_column, self.table.column("subject_id")), key=lambda pair: pair[1])
        return chain.from_iterable(_join_addenda(note for note, _ in rows) for _, rows in patients)

    def _rows(self, *columns: str) -> Iterator[tuple[Note, list[str]]]:
        table = self.table
        wanted = (self._id or self._text, *columns, *self._encounter.values())
        rows = table.scan(*wanted, id_and_text=(self._id, self._text) if self._id else None)
        for count, row in enumerate(rows, 1):
            id, text, *others = row.cells[: 1 + len(columns)]
            given = {
                field: cell or None for field, cell in zip(self._encounter, row.cells[1 + len(columns) :], strict=True)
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


class _NoteEvents(_Rows):
    """MIMIC-III's discharge summaries. An addendum may lie gigabytes after its report, so they are set aside once."""

    def ids(self) -> Iterable[str]:
        return self._summaries.places

    def __iter__(self) -> Iterator[Note]:
        return chain.from_iterable(map(_join_addenda, self._summaries.groups()))

    @cached_property
    def _summaries(self) -> Spool[Note]:
        spool: Spool[Note] = Spool()
        for note, (category,) in self._rows(self._text, self.table.column("category")):
            if is_summary(category):
                spool.add(id := admission_id(note.id), note._replace(id=id))
        if not spool.places:
            raise InputError(
                f"{self.table.name} has no discharge summary. For its other notes, use --id-column ROW_ID."
            )
        return spool


_Source = _Piped | _Files | _Rows


def _was_cut_by_excel(text: str) -> bool:
    """The cut outlives the workbook, in any table made from it, perhaps with other line ends."""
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
