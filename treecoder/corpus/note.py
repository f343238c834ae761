"""What is coded as one: a single note, or the documents of an encounter."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from treecoder.corpus.contents import why_not_a_note
from treecoder.corpus.given import given_patient, is_missing, possible_days, possible_times
from treecoder.corpus.mimic import has_mimic_marks
from treecoder.errors import InputError

MOST_DOCUMENTS = 2000


class EncounterDocument(NamedTuple):
    id: str
    text: str
    kind: str = ""
    """Its type as the record names it, such as "Discharge summary"."""
    day: int | None = None
    """The day on which it was written, counting the first document's as 1."""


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
    """Those of an encounter, earliest first. `text` is then theirs, joined."""

    @property
    def is_mimic(self) -> bool:
        return self.from_mimic_table or has_mimic_marks(self.id, self.text)


class Filed(NamedTuple):
    """A document of an encounter, with what its row or dict says of it, as typed."""

    note: Note
    kind: object = None
    written: object = None
    patient: object = None


def as_encounter(id: str, filed: Sequence[Filed]) -> Note:
    """One unusable document fails the encounter, since the codes of the rest would look complete."""
    is_mimic = any(each.note.is_mimic for each in filed)
    try:
        _check_documents(filed)
        notes, documents = _in_order(filed)
        text = "\n\n".join(document.text for document in documents)
        return Note(id, text, None, *_patient_and_date(notes), from_mimic_table=is_mimic, documents=documents)
    except InputError as error:
        return Note(id, "", str(error), from_mimic_table=is_mimic)


def _check_documents(filed: Sequence[Filed]) -> None:
    if not 0 < len(filed) <= MOST_DOCUMENTS:
        raise InputError(f"An encounter needs 1 to {MOST_DOCUMENTS:,} documents, and this has {len(filed):,}.")
    if len({str(each.patient).strip() for each in filed if not is_missing(each.patient)}) > 1:
        raise InputError("The documents belong to more than one patient. Give each encounter an id of its own.")
    seen = set()
    for note, *_ in filed:
        if note.id in seen:
            raise InputError(f"Two documents have the id {note.id}. Give each its own.")
        seen.add(note.id)
        if not isinstance(note.text, str):
            raise InputError(f"Document {note.id}: its text must be a str, not {type(note.text).__name__}.")
        if why := note.error or why_not_a_note(note.text.replace("\0", " ")):
            raise InputError(f"Document {note.id}: {why}")


def _in_order(filed: Sequence[Filed]) -> tuple[list[Note], tuple[EncounterDocument, ...]]:
    """By the time of writing. A document without one keeps its place after the one before it."""
    times = _readings([each.written for each in filed])[0]
    first = min(filter(None, times), default=datetime.min)
    keys = [first]
    for time in times:
        keys.append(time or keys[-1])
    order = sorted(range(len(filed)), key=lambda at: keys[at + 1])
    documents = []
    for (note, kind, *_), time in ((filed[at], times[at]) for at in order):
        day = (time.date() - first.date()).days + 1 if time else None
        name = "" if is_missing(kind) else " ".join(str(kind).split())
        documents.append(EncounterDocument(note.id, note.text.replace("\0", " "), name, day))
    return [filed[at].note for at in order], tuple(documents)


def _readings(typed: Sequence[object]) -> list[list[datetime | None]]:
    """Dates such as 03/04/2026 are read month first or day first, whichever makes the encounter shorter, or both."""

    def length(times: list[datetime | None]) -> float:
        known = list(filter(None, times))
        return (max(known) - min(known)).total_seconds() if known else 0

    possible = [possible_times(each) for each in typed]
    both = [[each[order] if each else None for each in possible] for order in (0, 1)]
    return [times for times in both if length(times) == min(map(length, both))]


def _last_date(notes: Sequence[Note]) -> object:
    """The last date. It stays as typed, unless the others show whether the day or the month comes first."""
    dated = [note.date for note in notes if possible_days(note.date)]
    readings = _readings(dated)
    return readings[0][-1] if len(readings) == 1 else next(reversed(dated), None)


def _patient_and_date(notes: Sequence[Note]) -> tuple[object, object, object]:
    """The age on admission, the one sex, and the last date, since a stay is coded by its discharge."""
    patients = [(note, given_patient(note.age, note.sex)) for note in notes]
    if len({patient.sex for _, patient in patients} - {None}) > 1:
        raise InputError("The documents give more than one sex. Check that they belong to one patient.")
    return (
        next((note.age for note, patient in patients if patient.age is not None), None),
        next((note.sex for note, patient in patients if patient.sex), None),
        _last_date(notes),
    )
