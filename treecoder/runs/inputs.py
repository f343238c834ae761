"""Notes in the shapes that a program holds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

from treecoder.corpus.given import is_missing
from treecoder.corpus.layouts import DOCUMENT_ID_NAMES, TEXT_NAMES, filing_columns, first_named, given_columns
from treecoder.corpus.mimic import has_mimic_columns
from treecoder.corpus.note import Filed, Note, as_encounter
from treecoder.corpus.notes import refuse_repeats
from treecoder.errors import InputError


def as_notes(items: Any) -> Iterator[Note]:
    """A note without an id takes its position, from 0. Whether its text is a string is left to its own result."""
    has_text = isinstance(items, Mapping) and ("text" in items or "documents" in items)
    is_one_record = has_text and ("id" in items or len(items) == 1)
    if isinstance(items, str | bytes | PathLike | Note) or is_one_record or not isinstance(items, Iterable):
        raise InputError("code_many takes many notes. For one, use code(text); for files, corpus.read_notes(path).")
    return (_as_note(item, str(position)) for position, item in enumerate(_items(items)))


def _items(items: Any) -> Any:
    if hasattr(items, "columns") and hasattr(items, "to_dict"):  # iterating a data frame gives its column names
        return _rows(items)
    return items.items() if hasattr(items, "items") else items


def _rows(frame: Any) -> list[dict[Any, Any]]:
    """A data frame's rows. The note's id and text may have any name that they have in a table."""
    columns = [column for column in frame.columns if isinstance(column, str)]
    found = {"id": first_named(DOCUMENT_ID_NAMES, columns), "text": first_named(TEXT_NAMES, columns)}
    return [{key: row[column] for key, column in found.items() if column} | row for row in frame.to_dict("records")]


def _is_list(items: Any) -> bool:
    """Whether this holds several documents. A mapping of id to text does, and the dict of one document does not."""
    is_one = isinstance(items, str | bytes) or (isinstance(items, Mapping) and "text" in items)
    return isinstance(items, Iterable) and not is_one


def _as_note(item: Any, position: str) -> Note:
    match item:
        case Note():
            return item
        case {"documents": documents} if _is_list(documents) or "text" not in item:
            return with_documents(note_with(item.get("id", position), "", item, item.get), documents)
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
    given = {field: value_of(column) for field, column in given_columns(columns).items()}
    return Note(str(id), text, **given, from_mimic_table=has_mimic_columns(columns))


def one_note(id: object, text: Any, documents: Any, age: object, sex: object, date: object) -> Note:
    """What `code` was given: a text, or the documents of an encounter."""
    note = Note(str(id), text, age=age, sex=sex, date=date)
    if documents is None:
        return note
    if text is not None:
        raise InputError("Give `text` for one note or `documents` for an encounter, and not both.")
    return with_documents(note, documents)


def with_documents(note: Note, documents: Any) -> Note:
    """An encounter. Its own age, sex and date override those that come with its documents."""
    if not _is_list(documents):
        return note._replace(text="", error="`documents` must be a list of dicts with `id` and `text`, or of texts.")
    filed = [_as_filed(item, str(position)) for position, item in enumerate(_items(documents), 1)]
    given = {field: value for field in ("age", "sex", "date") if not is_missing(value := getattr(note, field))}
    encounter = as_encounter(note.id, filed)
    return encounter._replace(**given, from_mimic_table=encounter.from_mimic_table or note.from_mimic_table)


def _as_filed(item: Any, position: str) -> Filed:
    fields = [name for name in item if isinstance(name, str)] if isinstance(item, Mapping) else []
    if fields and is_missing(item.get("id")):
        item = {**item, "id": position}
    return Filed(_as_note(item, position), **{name: item[key] for name, key in filing_columns(fields).items()})


def each_once(notes: Iterable[Note]) -> Iterator[Note]:
    """A stream cannot be checked ahead, so it ends at the first id that it repeats."""
    seen = set()
    for note in notes:
        if note.id in seen:
            refuse_repeats([note.id] * 2)
        seen.add(note.id)
        yield note
