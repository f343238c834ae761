"""Groups a note's mentions by the code that each could be reported under, and applies the rules to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from treecoder.candidates.scoring import discounted
from treecoder.guidelines.status import Refusal, recode_as_past, settle_status
from treecoder.judges.builtin.rules import DONE_NOW, FORGONE, RULED_OUT, TEMPORARY, refusals
from treecoder.ontology import Node
from treecoder.questions import Candidate, Case, Verdict

EXACT = 0.3
"""The wording score from which the rules take a mention seriously, and a result lists it as dropped if unreported."""
OTHER_TIME = Refusal("The note reads otherwise on whether the condition is over.", "I.C.21.c.4")
_FINAL = (RULED_OUT, DONE_NOW.why, TEMPORARY.why, FORGONE.why)
"""The refusals that the fitted decision cannot overrule."""


@dataclass
class Reading:
    """What the rules make of a note. Each verdict is on one mention."""

    codes: dict[Node, list[Verdict]] = field(default_factory=lambda: defaultdict(list))
    """The mentions of each code, best first."""
    refused: dict[Verdict, Refusal] = field(default_factory=dict)
    """Why the rules would not report a mention. The fitted decision can overrule them, unless it is `barred`."""
    barred: list[Verdict] = field(default_factory=list)
    """Denied, ruled out, someone else's, or only this encounter's treatment. No score can report these."""

    @property
    def candidates(self) -> dict[Node, list[Candidate]]:
        return {node: [each.candidate for each in found if each.candidate] for node, found in self.codes.items()}


def read(case: Case, candidates: Sequence[Candidate]) -> Reading:
    verdicts = [Verdict.on(candidate, discounted(candidate)) for candidate in candidates]
    reading = Reading()
    if case.profile.follows_guidelines:
        strong = [verdict for verdict in verdicts if verdict.probability >= EXACT]
        reading.refused = refusals(case, strong, [verdict for verdict in verdicts if verdict.probability < EXACT])
    for verdict, candidate in sorted(zip(verdicts, candidates, strict=True), key=lambda pair: -pair[0].probability):
        refusal = reading.refused.get(verdict)
        if refusal and (refusal.why in _FINAL or settle_status(replace(verdict), case)):
            reading.barred.append(verdict)
            continue
        reading.codes[verdict.node].append(verdict)
        may_be_misread = case.profile.follows_guidelines and verdict.status != "family"
        if may_be_misread and (other := _other_time(case, verdict, candidate)):
            reading.codes[other.node].append(other)
            reading.refused[other] = OTHER_TIME
    return reading


def _other_time(case: Case, verdict: Verdict, candidate: Candidate) -> Verdict | None:
    """The active code of a condition that the rules took as past, or the history code of a cancer taken as active.

    The rules often misjudge whether a condition is over, so the fitted decision scores both codes.
    """
    other = Verdict.on(candidate, verdict.probability)
    if verdict.node is not candidate.node and verdict.status == "historical":
        other.status = "present"
        return other
    other.status = "historical"
    is_active_cancer = "cancer" in other.node.groups and verdict.status == "present"
    return other if is_active_cancer and recode_as_past(other, case.ontology) else None
