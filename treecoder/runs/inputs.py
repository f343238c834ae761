"""Notes in the shapes that a program holds them, and what makes one unusable."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

from treecoder.corpus import is_text
from treecoder.corpus.contents import why_not_a_note
from treecoder.corpus.layouts import encounter_columns
from treecoder.corpus.mimic import has_mimic_columns
from treecoder.corpus.notes import Note, refuse_repeats
from treecoder.errors import InputError

LONGEST_NOTE = 1_000_000


def as_notes(items: Any) -> Iterator[Note]:
    """A note without an id takes its position, from 0. Whether its text is a string is left to its own result."""
    is_one_record = isinstance(items, Mapping) and "text" in items and ("id" in items or len(items) == 1)
    if isinstance(items, str | bytes | PathLike | Note) or is_one_record or not isinstance(items, Iterable):
        raise InputError("code_many takes many notes. For one, use code(text); for files, corpus.read_notes(path).")
    if hasattr(items, "columns") and hasattr(items, "to_dict"):  # iterating a data frame gives its column names
        items = items.to_dict("records")
    elif hasattr(items, "items"):
        items = items.items()
    return (_as_note(item, str(position)) for position, item in enumerate(items))


def _as_note(item: Any, position: str) -> Note:
    match item:
        case Note():
            return item
        case {"text": text}:
            return note_with(item.get("id", position), text, item, item.get)
        case {}:
            return Note(str(item.get("id", position)), "", "The note has no `text` key.")
        case object(id=id, text=text) | (id, text):
            names = [name for name in dir(item) if not name.startswith("_")]
            return note_with(id, text, names, lambda name: getattr(item, name, None))
    return Note(position, item)


def note_with(id: object, text: Any, fields: Iterable[object], value_of: Callable[[str], Any]) -> Note:
    """A note with what the other fields of its record say of it."""
    columns = [field for field in fields if isinstance(field, str)]
    given = {field: value_of(column) for field, column in encounter_columns(columns).items()}
    return Note(str(id), text, **given, from_mimic_table=has_mimic_columns(columns))


def check_note(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"A note must be a str, not {type(text).__name__}.")
    if len(text) > LONGEST_NOTE:
        raise InputError(f"The note has {len(text):,} characters; the limit is {LONGEST_NOTE:,}.")
    if why := why_not_a_note(text):
        raise InputError(why)
    if not is_text(text):
        raise InputError("The note holds binary data, not text.")


def each_once(notes: Iterable[Note]) -> Iterator[Note]:
    """A stream cannot be checked ahead, so it ends at the first id that it repeats."""
    seen = set()
    for note in notes:
        if note.id in seen:
            refuse_repeats([note.id] * 2)
        seen.add(note.id)
        yield note


def encodable(text: str) -> str:
    """The text with `?` for each lone surrogate, which no file or request can carry. Offsets do not move."""
    return text.encode(errors="replace").decode()


def encodable_id(id: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates too. Spelling them out keeps two such names apart."""
    return id.encode(errors="backslashreplace").decode()
