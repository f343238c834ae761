"""Notes from text files, standard input, folders and tables, as one stream."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from treecoder.corpus.files import DOCUMENTS, MAX_BYTES, decode, read_text, refuse_documents, suffix
from treecoder.corpus.formats import EXCEL, SUFFIXES
from treecoder.corpus.layouts import ID_NAMES, TEXT_NAMES, codiesp_texts, encounter_columns, mimic_file, note_key
from treecoder.corpus.mimic import has_mimic_columns, has_mimic_marks
from treecoder.corpus.tables import Table, column_key
from treecoder.errors import InputError

_FIRST_LINE_BYTES = 4000
_EXCEL_CELL_LIMIT = 32_767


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
                if text.strip():
                    yield note._replace(id=id, text=text)
                else:
                    yield Note(id, "", note.error or "The note is empty.")

    def _wanted(self, id: str) -> str | None:
        """The id as `only` spells it, where gold may name the note's file."""
        return id if self._only is None else self._only.get(note_key(id))

    def ids(self) -> list[str]:
        """Every id, in order, without opening a text file. An id that occurs twice is an error."""
        ids = [wanted for source in self._sources for id in source.ids() if (wanted := self._wanted(id))]
        if repeated := [id for id, count in Counter(ids).items() if count > 1]:
            raise InputError(f"These ids belong to more than one note: {some(repeated)}. Give each note its own.")
        return ids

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
    return Notes((_open(Path(name), id_column, text_column) for name in names), only)


def some(names: Collection[str], most: int = 10) -> str:
    """A list short enough for a message."""
    shown = ", ".join(list(names)[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _open(path: Path, id_column: str | None, text_column: str | None) -> "_Source":
    if str(path) == "-":
        return _Piped("stdin", sys.stdin.buffer)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        if files := _files_in(codiesp_texts(path) or path):
            return _Files(files)
        if discharge := mimic_file(path, "discharge"):
            return _Rows(discharge, id_column, text_column)
        raise InputError(f"{path} holds no .txt file. Name the folder that does, or a table of notes.")
    refuse_documents(str(path))
    with path.open("rb") as file:
        if not path.is_file():
            return _Piped(path.name, file)
        is_table = suffix(path) in SUFFIXES or _starts_a_table(file.read(_FIRST_LINE_BYTES), id_column, text_column)
    return _Rows(path, id_column, text_column) if is_table else _Files([path])


def _files_in(folder: Path) -> list[Path]:
    """The text files, and any document that was not saved as one, so that it fails by name."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    texts = {_stem(path) for path in files if suffix(path) == ".txt"}
    if texts <= {"LICENSE", "SHA256SUMS", "README"}:  # what comes with a download
        texts.clear()
    return [path for path in files if suffix(path) in ((".txt",) if _stem(path) in texts else DOCUMENTS)]


def _starts_a_table(start: bytes, id_column: str | None = None, text_column: str | None = None) -> bool:
    """Spreadsheets save tab-separated tables as .txt. Dropping NULs lets the header of a UTF-16 one be seen."""
    line = start.partition(b"\n")[0].replace(b"\0", b"").decode("ascii", "ignore")
    if line.startswith('{"'):
        line = line.replace(":", ",")
    names = set(map(column_key, re.split(r"[,;|\t\r]", line)))
    wanted = ([id_column] if id_column else ID_NAMES, [text_column] if text_column else TEXT_NAMES)
    return all(names.intersection(map(column_key, choices)) for choices in wanted)


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


class _Piped:
    def __init__(self, name: str, pipe: BinaryIO) -> None:
        data = pipe.read(MAX_BYTES + 1)
        if _starts_a_table(data[:_FIRST_LINE_BYTES]):
            raise InputError(f"{name} holds a table, but a pipe is read as one note. Name the table's file instead.")
        self._note = Note(name, decode(data, name))

    def ids(self) -> Iterable[str]:
        return [self._note.id]

    def __iter__(self) -> Iterator[Note]:
        yield self._note


class _Files:
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    def ids(self) -> Iterable[str]:
        return map(_stem, self._paths)

    def __iter__(self) -> Iterator[Note]:
        for path in self._paths:
            try:
                yield Note(_stem(path), read_text(path))
            except (InputError, OSError) as error:
                yield Note(_stem(path), "", str(error))


class _Rows:
    def __init__(self, path: Path, id_column: str | None, text_column: str | None) -> None:
        table = self.table = Table(path, expect=(id_column, text_column, *ID_NAMES, *TEXT_NAMES))
        self._text = table.column(*([text_column] if text_column else TEXT_NAMES), flag="--text-column")
        if not any(table.scan(self._text)):
            raise InputError(f"{path} has a header but no notes.")
        table.find_late_columns()
        self._encounter = encounter_columns(table.columns)
        self._is_mimic = has_mimic_columns(table.columns)
        self._by_admission = not id_column and _holds_discharge_summaries(table)
        if id_column or self._by_admission:
            self._id: str | None = table.column(id_column or "hadm_id", flag="--id-column")
        else:
            self._id = table.column(*ID_NAMES, flag="--id-column") if len(table.columns) > 1 else None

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
        path = self.table.path
        for count, row in enumerate(self.table.scan(self._id or self._text, *columns, *self._encounter.values()), 1):
            id, text, *others = row.cells
            given = {
                field: cell or None for field, cell in zip(self._encounter, others[len(columns) - 1 :], strict=True)
            }
            id, fault = str(id).strip() if self._id else str(count), row.fault
            if not id:
                id, fault = f"{path.name}:{row.number}", fault or f"{path}, line {row.number}: the id is empty."
            if not isinstance(text, str):
                fault = f"{path}, line {row.number}: the note is not a string."
            elif len(text) == _EXCEL_CELL_LIMIT and suffix(path) in EXCEL:
                fault = f"{path}, line {row.number}: the note was cut off at Excel's limit for a cell. Save it as CSV."
            yield (
                Note(id, "" if fault else text, fault, **given, from_mimic_table=self._is_mimic),
                others[: len(columns) - 1],
            )


_Source = _Piped | _Files | _Rows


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
