"""Assigned codes against what a coder read in the note."""

from collections.abc import Iterator, Sequence
from typing import Any

from treecoder.audit.checks import placed
from treecoder.audit.problems import Kind, Problem
from treecoder.guidelines import review_codes
from treecoder.ontology import Node, Ontology
from treecoder.ontology.specificity import is_vaguer
from treecoder.result import Code, Result

DOUBT = 0.05
"""A code that the coder scores this high has some support, even if too little to report it."""


class Support:
    """One note's result, read as the case for and against the codes that were assigned to it."""

    def __init__(self, result: Result, assigned: Sequence[str], ontology: Ontology, has_rules: bool) -> None:
        self._ontology = ontology
        self._assigned = list(placed(assigned, ontology))
        self._reported = {ontology[code.code]: code for code in result.codes}
        self._dropped = {code.code: code for code in result.dropped}
        plausible = [*result.codes, *result.dropped, *(code for code in result.runners_up if code.score >= DOUBT)]
        self._plausible = {code.code for code in plausible if code.status not in ("negated", "family") or not has_rules}
        self._unassigned = [node for node in self._reported if node not in self._assigned]
        # Both sets on one sheet show which code of either one already says what a code of the other does.
        self._sheet = review_codes(self._assigned + self._unassigned if has_rules else [], ontology)

    def reports(self, code: str) -> bool:
        return self._ontology.get(code) in self._reported

    def completed(self, problem: Problem) -> Problem:
        """Add the note's words to a problem that was found without them, and its own code for an invalid one."""
        node = self._ontology.nearest(problem.instead or problem.code)
        if problem.kind == "invalid" and node and (below := next((n for n in self._reported if n in node), None)):
            update = {"instead": below.code, "reason": f"{problem.reason} The note supports {below.code}."}
            return problem.model_copy(update={**update, "evidence": self._reported[below].evidence})
        found = self._reported.get(node) if node else None
        return problem.model_copy(update={"evidence": found.evidence}) if found else problem

    def against(self, node: Node) -> Problem | None:
        """What the note has against one assigned, billable code."""
        if node in self._reported:
            return None
        if better := self._more_specific(node):
            why = f"The note supports {better.code}: {better.description}."
            return _problem("less_specific", node, better, instead=better.code, reason=why, guideline="I.B.2")
        if (dropped := self._dropped.get(node.code)) and dropped.status != "present" and dropped.reasons:
            reason = dropped.reasons[-1]
            return _problem("unsupported", node, dropped, reason=reason.text, guideline=reason.guideline)
        if node.code in self._plausible:
            return None
        if kin := [other for other in self._unassigned if other.category is node.category]:
            nearest = self._reported[max(kin, key=lambda other: len(set(other.path) & set(node.path)))]
            why = f"The note was read as {nearest.code}: {nearest.description}."
            return _problem("unsupported", node, nearest, instead=nearest.code, reason=why)
        return Problem(kind="unsupported", code=node.code, description=node.title, reason="No words for it were found.")

    def missing(self) -> Iterator[Problem]:
        for node in self._unassigned:
            is_said = any(is_vaguer(node, other) for other in self._assigned)
            if not is_said and node.code not in self._sheet.dropped:
                yield _problem("missing", node, self._reported[node])

    def _more_specific(self, node: Node) -> Code | None:
        absorber = self._sheet.successor(node.code)
        better = (other for other in self._unassigned if other.code == absorber or is_vaguer(node, other))
        return next((self._reported[other] for other in better), None)


def _problem(kind: Kind, node: Node, found: Code, **details: Any) -> Problem:
    return Problem(
        kind=kind, code=node.code, description=node.title, score=found.score, evidence=found.evidence, **details
    )
