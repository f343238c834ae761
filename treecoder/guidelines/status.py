"""What follows from a code and the status that the judge gave it."""

from typing import NamedTuple

from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import first_source, look_up
from treecoder.questions import Case, Verdict
from treecoder.text import CONCLUSIONS

_CONFIRMED_ONLY = {"hiv": "I.C.1.a.1", "zika": "I.C.1.f.1", "covid": "I.C.1.g.1"}
_CURED = ("follow-up visit", "treatment over", "disease free")


class Refusal(NamedTuple):
    why: str
    guideline: str | None


def settle_status(verdict: Verdict, case: Case) -> Refusal | None:
    """Recode a history in place, or say why a code of this status cannot be reported."""
    if verdict.status == "negated":
        return Refusal("The note denies it or rules it out.", "I.A.19")
    if verdict.status == "family":
        return _family_history(verdict, case.ontology)
    if verdict.status == "uncertain":
        return _uncertain(verdict, case)
    read = verdict.mentions if case.model_weight < 1 else ()
    if "cancer" in verdict.node.groups and any(all(map(mention.says, _CURED)) for mention in read):
        verdict.status = "historical"  # I.C.2.m
    if verdict.status == "historical" and verdict.node.groups & {"episode", "cancer", "habit"}:
        # What arose and resolved during a stay was treated in it (Section III).
        in_stay = (mention.section in CONCLUSIONS and mention.assertion.time != "past" for mention in verdict.mentions)
        if "cancer" in verdict.node.groups or not (case.profile.is_stay and any(in_stay)):
            recode_as_past(verdict, case.ontology)
    return None


def recode_as_past(verdict: Verdict, ontology: Ontology) -> bool:
    """I.C.21.c.4, III.A: what no longer exists takes its personal history code, if it has one."""
    return _recode(verdict, history_of(verdict.node, ontology), "the condition is in the past.", "I.C.21.c.4")


def history_of(node: Node, ontology: Ontology) -> Node | None:
    return ontology.assigned(*look_up("personal-history", node.code))


def _family_history(verdict: Verdict, ontology: Ontology) -> Refusal | None:
    """I.C.21.c.4: a relative's condition is reported only as a family history."""
    code, groups = verdict.node.code, verdict.node.groups
    if groups & {"family history", "about others"}:
        return None
    if any(mention.assertion.experiencer == "other" for mention in verdict.mentions):
        return Refusal("Someone else's condition.", "I.C.21.c.4")
    source = first_source("personal-history", code) if "personal history" in groups else code
    history = ontology.assigned(*look_up("family-history", source))
    if _recode(verdict, history, "the condition is a relative's.", "I.C.21.c.4"):
        return None
    return Refusal("A relative's condition, with no family history code.", "I.C.21.c.4")


def _uncertain(verdict: Verdict, case: Case) -> Refusal | None:
    """II.H, III.C: a stay may report an uncertain diagnosis. IV.H: a visit never does."""
    if "confirmed abuse" in verdict.node.groups:
        suspected = case.ontology.first_billable(f"T76{verdict.node.code[3:]}")
        _recode(verdict, suspected, "the abuse is only suspected.", "I.C.19.f")
    is_reason_for_doubt = case.model_weight == 1 and verdict.node.groups & {"symptom", "encounter"}
    if "coded when suspected" in verdict.node.groups or is_reason_for_doubt:
        verdict.status = "present"
        return None
    if not case.profile.is_stay:
        return Refusal("An uncertain diagnosis is not coded for an outpatient.", "IV.H")
    for group in verdict.node.groups.intersection(_CONFIRMED_ONLY):
        return Refusal("Only confirmed cases are coded.", _CONFIRMED_ONLY[group])
    if "typed influenza" in verdict.node.groups:
        _recode(verdict, case.ontology.first_billable("J11.1"), "an unconfirmed influenza has no type.", "I.C.10.c")
    return None


def _recode(verdict: Verdict, node: Node | None, why: str, guideline: str) -> bool:
    if node:
        verdict.explain("changed", f"From {verdict.node.code}: {why}", guideline)
        verdict.node = node
    return node is not None
