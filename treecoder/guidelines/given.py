"""A sex that came with the note holds where the guidelines do not reach: under `mentions`, and among the runners-up."""

from collections.abc import Iterable, Iterator

from treecoder.guidelines.conflicts import fit_patient
from treecoder.guidelines.worksheet import Worksheet
from treecoder.questions import Case, Verdict
from treecoder.text import Patient


def fit_given_sex(case: Case, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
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
