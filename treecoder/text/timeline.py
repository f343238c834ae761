"""Where a mention falls in a hospital stay: before it, on arrival or later."""

from typing import Literal

from treecoder.text.encounter import Encounter
from treecoder.text.mention import Mention

Phase = Literal[
    "before", "on arrival", "later", "after a later sentence", "on day 2", "on a later day", "listed", "untimed"
]

_BEFORE = frozenset({"past", "medications", "social", "allergies"})
_ON_ARRIVAL = frozenset({"complaint", "illness", "admitting", "review", "exam"})
_LOOK_BACK = 12
"""The most sentences that a time is taken to govern."""


def phase(mention: Mention) -> Phase:
    """By its own words, or else by its document, its section and the sentences that lead up to it."""
    if mention.section in _BEFORE:
        return "before"
    day = _day(mention)
    if day == 1 or (day is None and mention.section in _ON_ARRIVAL and not _is_at_discharge(mention)):
        return "on arrival"
    if _is_later(mention):
        return "later"
    if mention.says("at arrival"):
        return "on arrival"
    if day:
        return "on day 2" if day == 2 else "on a later day"
    if mention.section == "diagnoses":
        return "listed"
    return "after a later sentence" if _follows_later_sentence(mention) else "untimed"


def _day(mention: Mention) -> int | None:
    """The day of its document. A summary looks back on the whole stay, and so does a note that stands alone."""
    encounter = mention.document
    if not isinstance(encounter, Encounter) or len(encounter.parts) == 1:
        return None
    part = encounter.part_at(mention.start)
    if part.role in ("summary", "addendum"):
        return None
    return 1 if part in encounter.on_arrival else max(part.day or 2, 2)


def _is_at_discharge(mention: Mention) -> bool:
    return "discharge" in mention.sentence.heading


def _is_later(mention: Mention) -> bool:
    return bool(mention.says("later in stay") or mention.says("after an operation"))


def _follows_later_sentence(mention: Mention) -> bool:
    """A course is told in order, until a new item of a list starts it again."""
    document, at = mention.document, mention.sentence_index
    for index in range(at, max(at - _LOOK_BACK, 0), -1):
        sentence, earlier = document.sentences[index], document.sentences[index - 1]
        if earlier.section != sentence.section or (sentence.opens_line and sentence.problem == index):
            break
        told = Mention(document, earlier.start, earlier.end)
        if _is_later(told) or told.says("operated on"):
            return True
    return False
