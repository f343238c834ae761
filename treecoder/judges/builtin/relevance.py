"""Which of a patient's conditions bear on the encounter, by Section III for a stay and Section IV for a visit."""

from treecoder.guidelines.status import Refusal
from treecoder.ontology import Node
from treecoder.ontology.references import references
from treecoder.ontology.specificity import is_vaguer
from treecoder.profiles import Profile
from treecoder.questions import Case, Verdict
from treecoder.text import CONCLUSIONS, Mention
from treecoder.text.mention import SECTION_RANKS

NOT_ASSESSED = Refusal("Not assessed at this visit.", "IV.J")
_ASIDES = frozenset({"staff", "instructions", "admitting", "medications", "discharge_medications"})


def counted_among(kept: list[Verdict], doubted: list[Mention], case: Case) -> set[Verdict]:
    """Those of the `kept` verdicts that bear on the encounter. `doubted` are the mentions refused as uncertain."""
    is_visit = not case.profile.is_stay and case.document.sections & CONCLUSIONS
    return _with_support(_counted_in_visit(kept, doubted) if is_visit else _counted_in_stay(kept), kept)


def _counted_in_stay(kept: list[Verdict]) -> set[Verdict]:
    """Section III: what was evaluated or treated, with the chronic conditions and statuses that bear on the stay."""
    is_concluded = any(verdict.mention.section in CONCLUSIONS for verdict in kept)
    has_list = any(verdict.mention.is_assessed for verdict in kept)
    done_now = {verdict.node for verdict in kept if verdict.mention.section == "procedures"}

    def counts(node: Node, mention: Mention) -> bool:
        groups, section = node.groups, mention.section
        if "after surgery" in groups and node in done_now:
            return section == "past"
        if "lasting status" in groups or section == "diagnoses":
            return True
        if mention.is_finding:
            return not is_concluded and (section == "review" or "symptom" not in groups)
        if not is_concluded or "encounter" in groups:
            return not is_concluded
        if "symptom" in groups and "episode" in groups and not ("notable symptom" in groups and section in CONCLUSIONS):
            return section in CONCLUSIONS and (mention.is_listed or "diagnoses" not in mention.document.sections)
        if section in ("complaint", "illness"):
            is_known = mention.sentence.opens_line or mention.is_addressed or "history" in mention.cues
            return (is_known or "background" in groups) and not groups & {"episode", "symptom"}
        if section in CONCLUSIONS and has_list:  # much of a stay's story is reasoning
            return mention.is_listed or mention.is_addressed or bool(mention.says("recounted"))
        return section not in _ASIDES

    return {verdict for verdict in kept if counts(verdict.node, verdict.mention)}


def _counted_in_visit(kept: list[Verdict], doubted: list[Mention]) -> set[Verdict]:
    """IV.G, IV.J: what the provider assessed. IV.H: failing a firm diagnosis, the reason for the visit."""
    assessed = [verdict for verdict in kept if verdict.mention.section in CONCLUSIONS]
    has_list = any(verdict.mention.is_listed and "lasting status" not in verdict.node.groups for verdict in assessed)
    counted = {verdict for verdict in assessed if not has_list or _is_problem(verdict.mention, verdict.node.groups)}
    counted |= {verdict for verdict in kept if _is_complication(verdict)}
    first = min(((verdict.mention.rank, verdict.mention.start) for verdict in counted), default=(0, 0))
    opens_in_doubt = any((mention.rank, mention.start) < first for mention in doubted)
    groups = [verdict.node.groups for verdict in counted]
    if all("lasting status" in each for each in groups) or (opens_in_doubt and not any("symptom" in g for g in groups)):
        complaints = [verdict for verdict in kept if verdict.node.groups & {"symptom", "injury"}]
        for section in ("complaint", "illness", "body"):
            if reasons := {verdict for verdict in complaints if verdict.mention.section == section}:
                return counted | reasons
    return counted


def _is_complication(verdict: Verdict) -> bool:
    """Whether it went wrong in an operation or a delivery, which is reported wherever the report tells of it."""
    mention = verdict.mention
    return mention.section == "complications" or (mention.section == "narrative" and "obstetric" in verdict.node.groups)


def _is_problem(mention: Mention, groups: frozenset[str]) -> bool:
    """Whether a mention in a visit's conclusions is a problem that was assessed.

    In a course or plan that follows a list of diagnoses, most mentions are only reasoning.
    """
    is_reasoning = any(SECTION_RANKS[other] < mention.rank for other in mention.document.sections & CONCLUSIONS)
    return (
        (mention.heads_problem if is_reasoning else mention.is_listed)
        or bool(groups & {"drug use", "family history", "device", "vaccination", "told in passing"})
        or (mention.is_addressed and not groups & {"symptom", "external cause"})
    )


def _with_support(counted: set[Verdict], kept: list[Verdict]) -> set[Verdict]:
    """Add what the rest of the note tells of the counted conditions: detail (I.B.2), partners (I.B.7) and causes."""
    nodes = {verdict.node for verdict in counted}
    asked_for = [
        references(note.text)
        for node in nodes
        for holder in node.path[1 + (node.block is not node.category) :]
        for note in holder.own_instructions
        if note.kind == "use_additional"
    ]
    is_injured = any("injury" in node.groups for node in nodes)

    def supports(node: Node, status: str, section: str) -> bool:
        if node.groups & {"after surgery", "external cause"}:
            return is_injured and "external cause" in node.groups
        if node in nodes or any(is_vaguer(known, node) for known in nodes):
            return status != "uncertain" and (node in nodes or section not in ("review", "admitting"))
        return bool(node.groups & {"lasting status", "partner"}) and any(node.code in codes for codes in asked_for)

    keys = {
        verdict: (verdict.node, verdict.status, verdict.mention.section) for verdict in kept if verdict not in counted
    }
    supporting = {key for key in set(keys.values()) if supports(*key)}
    return counted | {verdict for verdict, key in keys.items() if key in supporting}


def why_not_counted(verdict: Verdict, profile: Profile) -> Refusal:
    if verdict.mention.is_finding:
        return Refusal("A finding that the provider does not address.", profile.guideline("III.B", "IV.J"))
    if not profile.is_stay:
        return NOT_ASSESSED
    if "after surgery" in verdict.node.groups:
        return Refusal("The procedure was done during this stay.", "I.C.21.c.3")
    return Refusal("Not among the conditions that the provider evaluated or treated.", "III")
