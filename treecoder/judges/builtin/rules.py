"""Rules on whether a mention is reportable, from where it stands and what the note says of it.

The fitted decision takes each refusal as a feature, named by its text. Rewording one needs the weights fitted again.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from treecoder.guidelines.status import Refusal, recode_as_past, settle_status
from treecoder.judges.builtin.relevance import counted_among, why_not_counted
from treecoder.judges.builtin.treatments import done_now, temporary_dialysis
from treecoder.ontology import Node
from treecoder.ontology.specificity import is_vaguer
from treecoder.profiles import Profile
from treecoder.questions import Case, Verdict
from treecoder.text import CONCLUSIONS, Mention

RULED_OUT = "The note later rules it out."
DONE_NOW = Refusal("It describes this procedure, and not the patient's state before it.", "I.C.21.c.3")
TEMPORARY = Refusal("Dialysis for a passing illness is no dependence on it.", "I.C.21.c.3")
FORGONE = Refusal("The procedure was declined or called off.", "I.C.21.c.3")
NOT_AT_DISCHARGE = Refusal("Not among the discharge medications.", "I.C.21.c.3")
PARTIAL_MATCH = Refusal("The words fit this code only in part.", None)


def refusals(case: Case, verdicts: list[Verdict], doubtful: Sequence[Verdict] = ()) -> dict[Verdict, Refusal]:
    """The reason for each verdict that cannot be reported.

    Each verdict has one mention, and a past condition's is changed in place to its history code. The `doubtful`
    verdicts are all refused, and affect no other.
    """
    by_category: defaultdict[Node | None, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_category[verdict.node.category].append(verdict)
    refused = {verdict: why for alike in by_category.values() for verdict, why in _taken_back(alike, case.profile)}
    refused |= dict.fromkeys(done_now([*verdicts, *doubtful], case), DONE_NOW)
    refused |= dict.fromkeys(temporary_dialysis([*verdicts, *doubtful]), TEMPORARY)
    refused |= {v: FORGONE for v in verdicts if "after surgery" in v.node.groups and v.mention.says("forgone")}
    refused |= {verdict: why for verdict in verdicts if verdict not in refused and (why := _refusal(verdict, case))}
    kept = [verdict for verdict in verdicts if verdict not in refused]
    refused |= dict.fromkeys(_past_smoking(kept), Refusal("The patient has quit.", "I.C.21.c.4"))
    kept = [verdict for verdict in kept if verdict not in refused]
    counted = counted_among(kept, [verdict.mention for verdict in refused if verdict.status == "uncertain"], case)
    refused |= {verdict: _refusal(verdict, case) or PARTIAL_MATCH for verdict in doubtful if verdict not in refused}
    return refused | {verdict: why_not_counted(verdict, case.profile) for verdict in kept if verdict not in counted}


def _refusal(verdict: Verdict, case: Case) -> Refusal | None:
    """Why one mention, read alone, cannot be reported."""
    mention, cues, groups = verdict.mention, verdict.mention.cues, verdict.node.groups
    if verdict.status in ("negated", "family"):
        return settle_status(verdict, case)
    if "gestation" in cues and case.document.patient.is_newborn and not groups & {"newborn", "delivery"}:
        return Refusal("The mother's condition.", "I.C.16.a.1")
    if mention.assertion.certainty == "hypothetical":
        if "about others" not in groups:
            return Refusal("Only foreseen, tested for or guarded against.", "I.B.11")
        verdict.status = "present"
    if "allergy" in cues and ("allergy" not in groups or (mention.section == "allergies" and "episode" in groups)):
        return Refusal("Named as an allergen or a past reaction.", "I.C.21.c.3")
    if "drug use" in groups and (why := _not_long_term(mention, groups)):
        return Refusal(why, "I.C.21.c.3")
    if groups & {"after surgery", "encounter"} and "planned" in cues:
        return Refusal("The procedure has not been done.", "I.C.21.c.3")
    if "device" in groups and "stopped" in cues:
        return Refusal("No longer in place.", "I.C.21.c.3")
    if mention.section != "diagnoses" and (refusal := _passing_remark(mention, groups)):
        return refusal
    if verdict.status == "uncertain":
        doubt = Refusal("Not documented as still suspected at discharge.", "III.C")
        return settle_status(verdict, case) or (None if _stands_at_discharge(mention, groups) else doubt)
    if _is_over(verdict, case.profile):
        verdict.status = "historical"
        has_just_ended = mention.says("resolved") and mention.assertion.time != "past" and "major event" not in groups
        is_recoded = (case.profile.is_stay or not has_just_ended) and recode_as_past(verdict, case.ontology)
        return None if is_recoded else Refusal("A past or resolved condition.", "III.A")
    verdict.status = (
        "family" if "family history" in groups else "historical" if "personal history" in groups else "present"
    )
    return None


def _not_long_term(mention: Mention, groups: frozenset[str]) -> str | None:
    """Why a drug gets no Z79 code, which is for continuing use and not for a brief course (I.C.21.c.3)."""
    if mention.cues & {"stopped", "planned"}:
        return "The drug is not being taken."
    if mention.says("long term"):
        return None
    if "past" in mention.cues:
        return "The drug was taken in the past."
    if "other drug" in groups:
        return "The note does not call this drug's use long-term."
    is_course = "short-course drug" in groups and not mention.says("standing dose")
    if is_course or "antibiotic" in groups or "brief" in mention.cues or mention.says("ward drug"):
        return "A dose or a short course is not long-term use."
    if "discharge_medications" in mention.document.sections and mention.section != "discharge_medications":
        return NOT_AT_DISCHARGE.why
    return None


def _passing_remark(mention: Mention, groups: frozenset[str]) -> Refusal | None:
    """Refuses the things that are coded only when the provider treats them as a problem."""
    if "incidental" in mention.cues:
        return Refusal("An incidental finding.", "III.B")
    if mention.section == "narrative" and groups & {"symptom", "bare word", "after surgery"} and not mention.cues:
        return Refusal("Only a word in the account of a procedure.", "I.A.19")
    if "bare word" in groups and not mention.is_listed:
        return Refusal("A general word, not a diagnosis.", "I.A.19")
    if "circumstance of life" in groups and not mention.is_assessed:
        return Refusal("Not documented as a problem or a risk.", "I.C.21.c.17")
    if "substance use" in groups and not (mention.is_assessed or mention.says("problem use")):
        return Refusal("Substance use that the provider ties to no disorder.", "I.C.5.b.3")
    return None


def _stands_at_discharge(mention: Mention, groups: frozenset[str]) -> bool:
    """Whether an uncertain diagnosis is still suspected when the stay ends, and so is reported (II.H, III.C)."""
    sections = mention.document.sections
    if mention.section == "diagnoses":
        return True
    if mention.cues & {"initial", "differential", "finding"} or "lasting status" in groups:
        return False
    if "diagnoses" in sections:
        return mention.section == "course" and ("probable" in mention.cues or mention.heads_problem)
    return mention.section in CONCLUSIONS or not sections & CONCLUSIONS


def _is_over(verdict: Verdict, profile: Profile) -> bool:
    """Whether a condition belongs to the past. A chronic one is current even when it is listed as history."""
    mention, cues, groups = verdict.mention, verdict.mention.cues, verdict.node.groups
    if mention.section in CONCLUSIONS and "history" not in cues and mention.says("operated for"):
        return False
    if mention.assertion.time == "recent" and groups & {"cancer", "injury", "external cause"}:
        return False
    if "cancer" in groups:
        return _is_former_cancer(verdict)
    if verdict.status != "historical" or "lasting status" in groups or _is_reason_for_study(mention, groups):
        return False
    if "resolved" in cues:  # what arose and resolved during a stay was treated in it (Section III)
        in_stay = mention.section in CONCLUSIONS or ("episode" in groups and mention.says("during the stay"))
        return not (profile.is_stay and in_stay and mention.assertion.time == "resolved")
    if "external cause" in groups and mention.says("status post"):
        return False
    # A bare "tobacco use" in a problem list is current, and "history of smoking" is not.
    has_quit = "tobacco" in groups and (mention.section != "past" or bool(mention.says("quit")))
    return "episode" in groups or ("habit" in groups and "past" in cues) or has_quit


def _is_reason_for_study(mention: Mention, groups: frozenset[str]) -> bool:
    """Whether "history of" gives the reason for an imaging study: a symptom, or the condition that its request opens
    with.
    """
    if not mention.is_indication or mention.cues & {"past", "resolved"} or groups & {"major event", "habit"}:
        return False
    return "symptom" in groups or mention.opens_indication


def _is_former_cancer(verdict: Verdict) -> bool:
    """I.C.2.m: a malignancy is history once it is eradicated and no longer treated."""
    mention = verdict.mention
    if "in remission" in verdict.node.title:
        return False
    if mention.says("eradicated"):
        return True
    if mention.says("under treatment") or (mention.says("diagnosed") and not mention.says("treated")):
        return False
    return verdict.status == "historical" and ("blood cancer" not in verdict.node.groups or "past" in mention.cues)


def _taken_back(alike: list[Verdict], profile: Profile) -> Iterable[tuple[Verdict, Refusal]]:
    """The mentions in one category that the note takes back elsewhere."""
    # Keeping only the last statement of each kind makes the work linear in a long note.
    in_order = sorted(alike, key=lambda verdict: verdict.mention.start)
    last_words = {(v.node, v.mention.section, v.mention.cues): v for v in in_order}.values()
    is_diagnosed = any(v.mention.section in ("diagnoses", "complaint") and v.status != "historical" for v in last_words)
    for verdict in (verdict for verdict in alike if verdict.status not in ("negated", "family")):
        for other in (other for other in last_words if other is not verdict and other.status != "family"):
            is_same = other.node is verdict.node or is_vaguer(other.node, verdict.node)
            if is_same and (refusal := _takes_back(other.mention, verdict, profile, is_diagnosed)):
                yield verdict, refusal
                break


def _takes_back(other: Mention, verdict: Verdict, profile: Profile, is_diagnosed: bool) -> Refusal | None:
    """Why the `other` mention of the same condition cancels this verdict, if it does."""
    mention, groups = verdict.mention, verdict.node.groups
    is_later = other.start > mention.start and (mention.section != "diagnoses" or other.section == "diagnoses")
    if is_later and "drug use" in groups and "stopped" in other.cues and other.words == mention.words:
        return Refusal("The drug was later stopped.", "I.C.21.c.3")
    if mention.status == "historical":
        return None
    if is_later and other.status == "negated" and not other.cues & {"history", "family", "hypothetical"}:
        is_suspicion = mention.status == "uncertain" and not (other.is_finding and mention.section in CONCLUSIONS)
        if is_suspicion or "excluded" in other.cues:
            return Refusal(RULED_OUT, profile.guideline("III.C", "IV.H"))
    if mention.status == "uncertain":
        return None
    if other.status == other.assertion.certainty == "uncertain" and other.rank < min(2, mention.rank):
        return Refusal("The provider's conclusion is uncertain of it.", profile.guideline("III.C", "IV.H"))
    if other.status == "historical":
        if not profile.is_stay and is_later and "resolved" in other.cues:
            return Refusal("It has resolved.", "IV.J")
        if "major event" in groups and "diagnoses" in mention.document.sections and not is_diagnosed:
            return Refusal("A past event, which the discharge diagnoses do not list.", "III.A")
    return None


def _past_smoking(kept: list[Verdict]) -> list[Verdict]:
    """Once a note says that the patient quit, a bare mention of smoking describes the past."""
    smoking = [verdict for verdict in kept if "tobacco" in verdict.node.groups]
    still_smokes = any(verdict.mention.is_assessed or verdict.mention.says("still smokes") for verdict in smoking)
    return [] if still_smokes or not any("former smoker" in verdict.node.groups for verdict in kept) else smoking
