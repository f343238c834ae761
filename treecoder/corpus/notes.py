"""Notes from text files, standard input, folders and tables, as one stream."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from treecoder.corpus.contents import why_not_a_note
from treecoder.corpus.documents import note_text
from treecoder.corpus.files import MAX_BYTES, open_bytes, suffix
from treecoder.corpus.folders import note_files, stem
from treecoder.corpus.formats import SUFFIXES
from treecoder.corpus.layouts import ID_NAMES, TEXT_NAMES, codiesp_texts, mimic_notes, note_key
from treecoder.corpus.note import Note
from treecoder.corpus.note_tables import Encounters, Rows, read_tables
from treecoder.corpus.tables import column_key
from treecoder.errors import InputError, TreecoderError

_FIRST_LINE_BYTES = 4000


class Notes:
    """Can be iterated any number of times, and holds one note at a time."""

    def __init__(self, sources: Iterable["_Source"], only: Collection[str] | None = None) -> None:
        self._only = None if only is None else {note_key(id): id for id in only}
        self._sources = [self._by_wanted_ids(source) for source in sources]

    def _by_wanted_ids(self, source: "_Source") -> "_Source":
        """A table's rows in place of its encounters, if the wanted ids are those of the rows."""
        if self._only is None or not isinstance(source, Encounters) or not source.rows.has_own_ids:
            return source
        choices: tuple[_Source, ...] = (source, source.rows)
        return max(choices, key=lambda each: sum(bool(self._wanted(id)) for id in each.ids()))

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
        """The notes of the same inputs that have these ids."""
        return Notes(self._sources, ids)

    def other_ids(self) -> list[str]:
        """The ids of the notes that `only` leaves out."""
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
    """The first few of these, as a list short enough for a message."""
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
            return read_tables(discharge, id_column, text_column)
        if files:
            return [_Files(files)]
        raise InputError(f"{path} holds no .txt file or document. Name the folder that does, or a table of notes.")
    with path.open("rb") as file:
        if not path.is_file():
            return [_Piped(path.name, file)]
        is_table = suffix(path) in SUFFIXES or _starts_a_table(file.read(_FIRST_LINE_BYTES), id_column, text_column)
    return read_tables(path, id_column, text_column) if is_table else [_Files([(stem(path), path)])]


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


_Source = _Piped | _Files | Rows | Encounters
