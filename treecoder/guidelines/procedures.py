"""What the ICD-10-PCS guidelines make of a set of procedure codes."""

from collections.abc import Sequence
from typing import cast

from treecoder.guidelines.worksheet import Worksheet, place
from treecoder.ontology.pcs import APPROACH, OPERATION, PART, SYSTEM, Procedure
from treecoder.questions import Verdict

_NOT_DONE = {
    "negated": "The note says that it was not done.",
    "historical": "It was done before this encounter.",
    "family": "It was done to someone else.",
    "uncertain": "It is only planned or considered.",
}
_UPPER_TRACT = "0123456789A"
"""The body parts from the esophagus to the jejunum (B4.8)."""
_ALSO_REACHED = {"0DJ08ZZ": "6FW", "0DJD8ZZ": "W", "0TJB8ZZ": "V"}
"""The other body systems that a scope works in: varices, bile ducts, a bleeding tract, the prostate."""


def review_procedures(sheet: Worksheet, verdicts: Sequence[Verdict], is_read: bool) -> list[Verdict]:
    """The procedures to report, the principal one first. A capable model has left out the integral steps itself."""
    for verdict in verdicts:
        if verdict.status in _NOT_DONE and not verdict.is_dropped:
            verdict.explain("dropped", _NOT_DONE[verdict.status])
    sheet.enter(verdicts)
    _join_sides(sheet)
    if not is_read:
        _drop_inspections(sheet)
    first = max(sheet, key=lambda entry: (entry.principal or 0, entry.probability), default=None)
    return sorted(sheet, key=lambda entry: (entry is not first, not entry.node.code.startswith("0"), place(entry)))


def _join_sides(sheet: Worksheet) -> None:
    for entry in sheet:
        twins = entry.node.twins
        sides = [sheet.entries[twin.code] for twin in twins.values() if twin.code in sheet.entries]
        if "bilateral" in twins and len(sides) > 1:
            sheet.derive(twins["bilateral"], sides, "It was done on both sides.", "B4.3")


def _drop_inspections(sheet: Worksheet) -> None:
    for entry in sheet:
        if served := next((other for other in sheet if _serves(entry, other)), None):
            sheet.absorb(entry, served, f"Looking is part of {served.node.code}.", "B3.11a")


def _serves(inspection: Verdict, other: Verdict) -> bool:
    """Whether the first inspects the site of the second, by the same approach."""
    own, theirs = cast(Procedure, inspection.node), cast(Procedure, other.node)
    is_inspection = own.code[0] == theirs.code[0] == "0" and own.code[OPERATION] == "J" != theirs.code[OPERATION]
    if not is_inspection or own.code[APPROACH] != theirs.code[APPROACH] or {own.side, theirs.side} == {"left", "right"}:
        return False
    if own.code[SYSTEM] == theirs.code[SYSTEM] == "D":
        return (own.code[PART] in _UPPER_TRACT) == (theirs.code[PART] in _UPPER_TRACT)
    is_cavity = own.code[SYSTEM] == "W"  # it is opened to reach any organ
    return is_cavity or theirs.code[SYSTEM] in own.code[SYSTEM] + _ALSO_REACHED.get(own.code, "")
