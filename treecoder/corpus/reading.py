"""From a note as it was given to the document that is coded, or to the reason why it cannot be."""

from treecoder.corpus.contents import why_not_a_note
from treecoder.corpus.files import is_text
from treecoder.corpus.given import given_patient
from treecoder.corpus.note import Note
from treecoder.errors import InputError
from treecoder.text import Document
from treecoder.text.encounter import Encounter, Part

LONGEST_NOTE = 1_000_000


def document_of(note: Note) -> Document:
    """The note or encounter, ready to read. One that cannot be coded raises."""
    if note.error:
        raise InputError(note.error)
    check_note(note.text)
    patient = given_patient(note.age, note.sex)
    if not note.documents:
        return Document(encodable(note.text), patient)
    parts = [
        Part(encodable(text), patient, encodable_id(id), encodable(kind), day) for id, text, kind, day in note.documents
    ]
    return Encounter(parts)


def check_note(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"A note must be a str, not {type(text).__name__}.")
    if len(text) > LONGEST_NOTE:
        raise InputError(f"The note has {len(text):,} characters; the limit is {LONGEST_NOTE:,}.")
    if why := why_not_a_note(text):
        raise InputError(why)
    if not is_text(text):
        raise InputError("The note holds binary data, not text.")


def encodable(text: str) -> str:
    """The text with `?` for each lone surrogate, which no file or request can carry. Offsets do not move."""
    return text.encode(errors="replace").decode()


def encodable_id(id: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates too. Spelling them out keeps two such names apart."""
    return id.encode(errors="backslashreplace").decode()
