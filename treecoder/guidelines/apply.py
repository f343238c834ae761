"""From verdicts to the reported codes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from treecoder.guidelines import combinations, conflicts, specificity
from treecoder.guidelines.admission import Onsets
from treecoder.guidelines.patient import fit_patient
from treecoder.guidelines.pregnancy import code_delivery, code_newborn, code_pregnancy
from treecoder.guidelines.principal import OFFERED, came_later, rank_principal
from treecoder.guidelines.procedures import review_procedures
from treecoder.guidelines.sequence import in_sequence
from treecoder.guidelines.status import settle_status
from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import Node, Ontology
from treecoder.questions import Case, Verdict
from treecoder.result import Code
from treecoder.text import Patient

RULES = (
    code_newborn,
    fit_patient,
    code_delivery,
    combinations.drop_barred,
    combinations.one_type_of_diabetes,
    specificity.one_encounter,
    combinations.combine,
    code_pregnancy,
    combinations.drop_included,
    specificity.prefer_specific,
    specificity.highest_degree,
    specificity.drop_short_names,
    specificity.join_sides,
    combinations.drop_integral_symptoms,
    conflicts.drop_unsupported_companions,
    conflicts.resolve_excludes1,
    conflicts.check_manifestations,
    combinations.observe_after_accident,
)
"""What applies to a set of codes in either setting, in order."""
_READING = (specificity.drop_short_names, combinations.drop_integral_symptoms)
"""The rules that reinterpret the note's words. They are skipped if a capable model has read it (`is_read`)."""


class Coded(NamedTuple):
    codes: list[Code]
    dropped: list[Code]
    runners_up: list[Code]
    principal: list[str]
    reported: list[Verdict]
    """The verdicts behind `codes`."""


def apply_guidelines(case: Case, verdicts: Sequence[Verdict], most_runners_up: int = 0) -> Coded:
    """Which codes are reportable is the judge's answer: a verdict counts if it reaches the threshold."""
    counted = [verdict for verdict in verdicts if verdict.is_dropped or case.accepts(verdict)]
    below = [verdict for verdict in verdicts if verdict.probability and not case.accepts(verdict)]
    sheet = Worksheet(case.ontology, case.document, is_stay=case.profile.is_stay)
    is_read = case.model_weight == 1
    if case.bills_diagnoses:
        for verdict in counted:
            if not verdict.is_dropped and (refusal := settle_status(verdict, case)):
                verdict.explain("dropped", *refusal)
        apply_rules(sheet, counted, is_read)
        principal = rank_principal(sheet, case.profile, is_read)[:OFFERED]
        if case.profile.is_stay:
            Onsets(case, verdicts, list(sheet), principal[:1]).mark()
            if any(came_later(entry.node, entry.poa) for entry in principal):
                first, *others = rank_principal(sheet, case.profile, is_read)
                principal = [first, *(each for each in others if not came_later(each.node, each.poa))][:OFFERED]
        reported = principal[:1] + in_sequence(entry for entry in sheet if entry not in principal[:1])
        below = [verdict for verdict in below if verdict.status not in ("negated", "family")]
    elif case.profile.follows_guidelines:
        not_done = [verdict for verdict in verdicts if not verdict.probability and verdict.candidate]
        principal, reported = [], review_procedures(sheet, counted + not_done, is_read)
        below = [verdict for verdict in below if verdict.status == "present"]
    else:
        sheet.enter(verdict for verdict in counted if verdict.is_dropped)
        principal, reported = [], _best_first(verdict for verdict in counted if not verdict.is_dropped)
    codes = {entry.node.code for entry in reported}
    unseen = (verdict for verdict in below if verdict.node.code not in codes)
    return Coded(
        codes=[entry.as_code() for entry in reported],
        dropped=[entry.as_code() for code, entry in sheet.dropped.items() if code not in codes],
        runners_up=[entry.as_code() for entry in _best_first(unseen)[:most_runners_up]] if most_runners_up else [],
        principal=[entry.node.code for entry in principal],
        reported=reported,
    )


def review_codes(nodes: Iterable[Node], ontology: Ontology, patient: Patient | None = None) -> Worksheet:
    """Apply the rules to billable codes that come without a note. Each objection is a reason on the sheet."""
    return apply_rules(Worksheet(ontology, patient=patient), (Verdict(1.0, node) for node in nodes))


def apply_rules(sheet: Worksheet, verdicts: Iterable[Verdict], is_read: bool = False) -> Worksheet:
    sheet.enter(verdicts)
    for rule in RULES:
        if not (is_read and rule in _READING):
            rule(sheet)
    return sheet


def _best_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The best verdict on each code, with the mentions of all."""
    alike: dict[Node, list[Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda verdict: (-verdict.probability, verdict.node.index)):
        alike.setdefault(verdict.node, []).append(verdict)
    return [replace(found[0], mentions=tuple(m for each in found for m in each.mentions)) for found in alike.values()]
