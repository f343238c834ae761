"""Codes that cannot be those of a patient of this age or sex."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import Node
from treecoder.ontology.code_tables import look_up, table
from treecoder.ontology.references import CodeSet
from treecoder.questions import Case, Verdict
from treecoder.text import Patient


def fit_patient(sheet: Worksheet) -> None:
    """A code for the other sex or for another age is changed to its counterpart, or else dropped."""
    age, sex = sheet.patient.age, sheet.patient.sex
    other_sex = "male" if sex == "female" else "female"
    for entry in sheet:
        node = entry.node
        if sex and other_sex in node.groups:
            if twin := _retitled(node, other_sex, sex):
                sheet.derive(twin, [entry], f"The patient is {sex}.", None)
            else:
                _misfit(sheet, entry, f"A code for {other_sex} patients.")
        elif age is not None and not fits_age(node.code, age):
            listed = sheet.ontology.assigned(*look_up("other-age", node.code))
            twin = listed or _retitled(node, "adult", "child") or _retitled(node, "child", "adult")
            if twin and fits_age(twin.code, age):
                sheet.derive(twin, [entry], f"{node.code} is for patients of another age.", None)
            else:
                _misfit(sheet, entry, "A code for patients of another age.")


def fit_given_sex(case: Case, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """Apply a sex that came with the note to what the guidelines pass over: runners-up, and all under `mentions`."""
    sex = case.document.given.sex
    for verdict in verdicts:
        is_accepted = case.accepts(verdict)
        if not sex or verdict.is_dropped or (is_accepted and case.profile.follows_guidelines):
            yield verdict
            continue
        sheet = Worksheet(case.ontology, case.document, Patient(sex=sex))
        sheet.enter([verdict])
        fit_patient(sheet)
        yield from sheet
        if is_accepted:
            yield from sheet.dropped.values()


def fits_age(code: str, age: float) -> bool:
    return all(low <= age < high for low, high, codes in _age_ranges() if code in codes)


@cache
def _age_ranges() -> list[tuple[float, float, CodeSet]]:
    rows = (*table("editor-ages"), *table("ages"))
    return [(float(ages.split()[0]), float(ages.split()[-1]), CodeSet(codes)) for ages, codes in rows]


def _retitled(node: Node, word: str, other: str) -> Node | None:
    """The code of the same category whose title has `other` in place of `word`."""
    title, count = re.subn(rf"\b{word}\b", other, node.title.lower())
    return next((leaf for leaf in node.relatives() if leaf.title.lower() == title), None) if count else None


def _misfit(sheet: Worksheet, entry: Verdict, why: str) -> None:
    """If the age or sex is only a guess, it is likelier to be wrong than the diagnosis, which is then only flagged."""
    if sheet.patient.is_certain:
        sheet.drop(entry, why, None)
    else:
        entry.explain("flagged", why)
