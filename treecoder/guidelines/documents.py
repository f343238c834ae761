"""I.B.14, II and III: which of an encounter's documents may support a code, and which has the last word."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from treecoder.guidelines.status import Refusal
from treecoder.guidelines.worksheet import are_opposite
from treecoder.ontology import Node
from treecoder.ontology.specificity import asserted, differ_in_degree, is_vaguer
from treecoder.questions import Candidate, Case, Verdict
from treecoder.text import Mention
from treecoder.text.encounter import Encounter, Part

_NOT_FINAL = 2.0
"""What a code loses in its log-odds of being principal, if no final document gives it."""
_SPANNING = {"sepsis": "A41.9", "pneumonia": "J18.9"}
"""Groups of codes, each with its plainest."""
_ONLY_TESTED = Refusal("A test's finding, which no provider's note reports.", "III.B")
_ONLY_CHARTED = Refusal("Only a provider's note can support it.", "I.B.14")


def settle_between_documents(case: Case, verdicts: Sequence[Verdict], candidates: Sequence[Candidate]) -> None:
    """Drop, in place, each verdict that rests on the wrong documents or that a better document overrules."""
    if not isinstance(case.document, Encounter) or len(case.document.parts) == 1 or not case.bills_diagnoses:
        return
    kin: defaultdict[object, list[Verdict]] = defaultdict(list)
    named: defaultdict[Node | None, list[Candidate]] = defaultdict(list)
    for verdict in verdicts:
        kin[_family(verdict.node)].append(verdict)
    for candidate in candidates:
        named[candidate.node.category].append(candidate)
    for alike in kin.values():
        _Family(case, case.document, alike).settle(named)


class _Family:
    """The verdicts on the codes of one family, which may all tell of one condition."""

    def __init__(self, case: Case, encounter: Encounter, verdicts: list[Verdict]) -> None:
        self._case, self._encounter = case, encounter
        self._reported = [each for each in verdicts if case.accepts(each) and not each.is_dropped]
        self._denials = [
            (each.node, encounter.authority[part])
            for each in verdicts
            for part in self._diagnosing(filter(_rules_out, each.mentions))
        ]

    def settle(self, named: defaultdict[Node | None, list[Candidate]]) -> None:
        for verdict in list(self._reported):
            if verdict in self._reported and not self._diagnosing(verdict.mentions):
                self._tie_to_provider(verdict, named[verdict.node.category])
        is_final = any(self._parts(each.mentions) & self._encounter.final for each in self._reported)
        refusals = {each: self._overruled(each) or self._left_behind(each, is_final) for each in self._reported}
        for verdict, refusal in refusals.items():
            if refusal:
                self._drop(verdict, refusal)
            elif verdict.principal is not None and not is_final:
                verdict.principal -= _NOT_FINAL

    def _tie_to_provider(self, verdict: Verdict, candidates: list[Candidate]) -> None:
        """I.B.14, III.B: a test or a nurse adds detail to what a provider has diagnosed, and diagnoses nothing."""
        is_tested = any(part.role == "study" for part in self._parts(verdict.mentions))
        diagnosed = [
            each
            for each in candidates
            if each.exact and each.mention.status in ("present", "historical") and self._diagnosing([each.mention])
            if _adds_detail(verdict.node, each.node, is_tested)
        ]
        if not diagnosed and "charted by staff" not in verdict.node.groups:
            self._drop(verdict, _ONLY_TESTED if is_tested else _ONLY_CHARTED)
        verdict.mentions += tuple(each.mention for each in diagnosed)
        vague = {each.node for each in diagnosed if not is_vaguer(each.node, verdict.node)} - {verdict.node}
        for other in [each for each in self._reported if each.node in vague]:  # the guidelines would keep both
            verdict.probability = max(verdict.probability, other.probability)
            verdict.principal = other.principal
            self._drop(other, Refusal(f"{verdict.node.code} is more specific.", "I.B.2"))

    def _overruled(self, verdict: Verdict) -> Refusal | None:
        node, own = verdict.node, self._authority(verdict)
        if any(theirs > own and _covers(other, node) for other, theirs in self._denials):
            return Refusal("A later document rules it out.", self._case.profile.guideline("III.C", "IV.H"))
        for other in self._reported:
            if _corrects(other.node, node) and self._authority(other) > own and not _are_two(verdict, other):
                return Refusal(f"A later or more authoritative document gives {other.node.code}.", "I.B.14")
        return None

    def _left_behind(self, verdict: Verdict, is_family_final: bool) -> Refusal | None:
        """A suspicion or a symptom needs a final document. A firm diagnosis stands without one."""
        groups, profile = verdict.node.groups, self._case.profile
        if verdict.status == "uncertain" and not self._parts(verdict.mentions) & self._encounter.final:
            return Refusal("No longer suspected in the final document.", profile.guideline("III.C", "IV.H"))
        is_complaint = groups >= {"symptom", "episode"} and "notable symptom" not in groups
        if is_complaint and profile.is_stay and not is_family_final:
            return Refusal("A symptom that the final document does not report.", "I.B.5")
        return None

    def _drop(self, verdict: Verdict, refusal: Refusal) -> None:
        self._reported.remove(verdict)
        verdict.probability = 0
        verdict.explain("dropped", *refusal)

    def _parts(self, mentions: Iterable[Mention]) -> set[Part]:
        return {self._encounter.part_at(mention.start) for mention in mentions}

    def _diagnosing(self, mentions: Iterable[Mention]) -> list[Part]:
        """Their documents that may give a diagnosis. IV.K: outside a stay, a test that a physician has read may."""
        final, is_stay = self._encounter.final, self._case.profile.is_stay
        parts = self._parts(mentions)
        return [
            each for each in parts if each.is_by_provider or each in final or (each.role == "study" and not is_stay)
        ]

    def _authority(self, verdict: Verdict) -> tuple[int, int]:
        return max((self._encounter.authority[part] for part in self._diagnosing(verdict.mentions)), default=(0, 0))


def _family(node: Node) -> object:
    """Its category, or a disease whose codes span several."""
    return next((name for name in _SPANNING if name in node.groups), node.category)


def _covers(denied: Node, node: Node) -> bool:
    """To rule out sepsis or pneumonia, with no more said, rules out each of its kinds."""
    return denied is node or is_vaguer(denied, node) or denied.code in _SPANNING.values()


def _are_two(one: Verdict, other: Verdict) -> bool:
    """Whether a condition on one side is told as new beside that on the other."""
    return are_opposite(one, other) and any(each.says("another") for each in one.mentions + other.mentions)


def _rules_out(mention: Mention) -> bool:
    """A denial in the examination or the review of systems says only how the patient is that day."""
    return mention.status == "negated" and ("excluded" in mention.cues or mention.section == "diagnoses")


def _corrects(later: Node, earlier: Node) -> bool:
    """Whether two codes give one condition another side, stage, type or acuity."""
    if later is earlier or is_vaguer(later, earlier) or is_vaguer(earlier, later) or "staged by staff" in later.groups:
        return False  # I.C.12.a.6: an ulcer that worsens keeps both its codes
    return bool(asserted(later) - asserted(earlier)) and differ_in_degree(later, earlier)


def _adds_detail(detailed: Node, diagnosed: Node, is_tested: bool) -> bool:
    """A test may give any detail. A nurse may give a side, or the stage of an ulcer."""
    if detailed is diagnosed or {detailed.side, diagnosed.side} == {"left", "right"}:
        return detailed is diagnosed
    if is_tested or "staged by staff" in detailed.groups:
        leaves_less_open = detailed.title.lower().count("unspecified") < diagnosed.title.lower().count("unspecified")
        return leaves_less_open or is_vaguer(diagnosed, detailed)
    return is_vaguer(diagnosed, detailed) and detailed.stem in diagnosed.stem.twins.values()
