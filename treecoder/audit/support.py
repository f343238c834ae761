"""Assigned codes against what a coder read in the note."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from treecoder.audit.checks import placed
from treecoder.audit.confidence import Disagreement, Features, Sensitivity, confident
from treecoder.audit.denials import denial
from treecoder.audit.problems import Problem, problem_with
from treecoder.audit.wording import Wording, titled
from treecoder.guidelines import review_codes
from treecoder.ontology import Node, Ontology
from treecoder.ontology.specificity import differ_in_degree, is_vaguer
from treecoder.profiles import Profile
from treecoder.result import Code, Result

_GROUPS = frozenset({"lasting status", "external cause", "symptom", "encounter", "obstetric"})
"""Kinds of code that are documented, or left out, in ways of their own."""


class Support:
    """One note's result, read as the case for and against the codes that were assigned to it."""

    def __init__(
        self, result: Result, wording: Wording, assigned: Sequence[str], ontology: Ontology, profile: Profile
    ) -> None:
        self._wording, self._ontology, self._profile = wording, ontology, profile
        self._written = set(assigned)
        self._assigned = list(placed(assigned, ontology))
        self._principal = result.principal[:1]
        self._reported = {ontology[code.code]: code for code in result.codes}
        self._found = {node: code for code in result.dropped if (node := ontology.get(code.code))} | self._reported
        self._unassigned = [node for node in self._reported if node not in self._assigned]
        self._unreported = [node for node in self._assigned if node not in self._reported]
        # Both sets on one sheet show which code of either one already says what a code of the other does.
        self._sheet = review_codes(self._assigned + self._unassigned if profile.follows_guidelines else [], ontology)

    def review(
        self, problems: list[Problem], sensitivity: Sensitivity, matters: Callable[[Problem], object]
    ) -> list[Problem]:
        """The problems of the codes alone that still stand, then the confident disagreements with the note."""
        standing = [self._completed(problem) for problem in problems if not self._answers(problem)]
        settled = {problem.code for problem in standing if problem.instead}
        doubted = (node for node in self._unreported if node.code in self._written - settled and not self._rival(node))
        standing += filter(None, (denial(node, self._found, self._reported, self._ontology) for node in doubted))
        settled |= {problem.code for problem in standing if problem.kind == "unsupported"}
        unsettled = [each for each in self.disagreements() if each.problem.code not in settled]
        doubts = confident(unsettled, sensitivity, matters)
        offered = {problem.instead for problem in standing + doubts} | {problem.code for problem in standing}
        return standing + [problem for problem in doubts if problem.kind != "missing" or problem.code not in offered]

    def disagreements(self) -> Iterator[Disagreement]:
        yield from (self._against(node) for node in self._unreported if node.code in self._written)
        for node in self._unassigned:
            if node.code not in self._sheet.dropped and not any(is_vaguer(node, each) for each in self._assigned):
                yield self._missing(node)

    def _answers(self, problem: Problem) -> bool:
        """A note may deny a presumed link, or give a symptom a cause of its own."""
        is_presumed = bool(problem.instead) or problem.guideline == "I.B.5"
        return is_presumed and self._ontology.get(problem.code) in self._reported

    def _completed(self, problem: Problem) -> Problem:
        """Add the note's words to a problem, and the note's own code for an invalid one or a missing partner."""
        node = self._ontology.nearest(problem.instead or problem.code)
        update: dict[str, Any] = {}
        if problem.kind == "invalid" and node and (below := next((n for n in self._reported if n in node), None)):
            node, update = below, {"instead": below.code, "reason": f"{problem.reason} The note supports {below.code}."}
        elif problem.kind == "missing" and node and node not in self._reported:
            node = next((other for other in self._unassigned if other.category is node.category), node)
            update = {"code": node.code, "description": node.title}
        found = self._reported.get(node) if node else None
        return problem.model_copy(update={**update, "evidence": found.evidence}) if found else problem

    def _rival(self, node: Node) -> Node | None:
        """The unassigned code that the coder gave to the same condition."""
        absorber = self._sheet.successor(node.code)
        kin = [other for other in self._unassigned if _are_alike(node, other) or other.code == absorber]
        return max(kin, key=lambda other: (other.code == absorber, len({*other.path} & {*node.path})), default=None)

    def _against(self, node: Node) -> Disagreement:
        own, features = self._found.get(node), self._own_features(node)
        if not (rival := self._rival(node)):
            why = "The note mentions it, but not as reportable." if own else "No documentation of it was found."
            return Disagreement(problem_with("unsupported", node, own, reason=why), features)
        found, relation = self._reported[rival], self._relation(node, rival)
        features = {f"with rival: {name}": value for name, value in features.items()}
        for name, value in self._rival_features(node, rival).items():
            features[f"any rival: {name}"] = features[f"{relation} rival: {name}"] = value
        if relation == "sharper":
            why = f"The note supports {rival.code}: {rival.title}."
            problem = problem_with("less_specific", node, found, instead=rival.code, reason=why, guideline="I.B.2")
        else:
            why = f"The note was read as {rival.code}: {rival.title}."
            problem = problem_with("unsupported", node, found, instead=rival.code, reason=why)
        return Disagreement(problem, features)

    def _own_features(self, node: Node) -> Features:
        """The coder misses many right codes, but the note then has most of their words."""
        wording, own, default = self._wording, self._found.get(node), (node.stem.parent or node).default
        names = wording.names(node.stem)
        broader = (name for step in node.path[1:] for name in wording.names(step))
        neighbours = [other for other in self._unassigned if other.chapter is node.chapter]
        return _groups(node) | {
            "1": 1,
            "found": bool(own),
            "score": own.score if own else 0,
            "best of its category": _best(code for other, code in self._found.items() if _are_kin(node, other)),
            "best unassigned of its chapter": _best(self._reported[other] for other in neighbours),
            "best unassigned of its block": _best(
                self._reported[other] for other in neighbours if other.block is node.block
            ),
            "title in an unassigned one": max(
                (wording.share(titled(other), titled(node)) * self._reported[other].score for other in neighbours),
                default=0,
            ),
            "name or broader name said": max(map(wording.anywhere, broader)),
            "name said": max(map(wording.anywhere, names)),
            "name said in one sentence": max(map(wording.in_one_sentence, names)),
            "whole name in one sentence": max(map(wording.in_one_sentence, names)) == 1,
            "rarest word unsaid": min(map(wording.rarest_unsaid, names)),
            "detail said": wording.anywhere(titled(node) - titled(default)),
            "is default": default.stem is node.stem,
            "default found": default in self._found and default is not node,
            "residual": node.title.startswith("Other"),
        }

    def _rival_features(self, node: Node, rival: Node) -> Features:
        wording, found = self._wording, self._reported[rival]
        nearby, detail = wording.around(found.evidence), titled(node) - titled(rival)
        return {
            "1": 1,
            "its log-odds": _log_odds(found.score),
            "its detail said nearby": wording.share(titled(rival) - titled(node), nearby),
            "only adds detail": titled(rival) < titled(node),
            "some own detail unsaid nearby": bool(detail - nearby),
            "sure, and own detail unsaid nearby": found.score * (1 - wording.share(detail, nearby)),
            "own detail said": wording.anywhere(detail),
            "own detail said nearby": wording.share(detail, nearby),
            "rarest word unsaid nearby": min(wording.rarest_unsaid(name, nearby) for name in wording.names(node.stem)),
        }

    def _relation(self, node: Node, rival: Node) -> str:
        if {node.side, rival.side} == {"left", "right"}:
            return "opposite"
        if node.stem is rival.stem:
            return "mistimed"
        if is_vaguer(node, rival) or rival.code == self._sheet.successor(node.code):
            return "sharper"
        return "vaguer" if is_vaguer(rival, node) else "degree" if differ_in_degree(node, rival) else "other"

    def _missing(self, node: Node) -> Disagreement:
        """An assigned code that the coder did not report is often the right code for this one's words."""
        found, share, others = self._reported[node], self._wording.share, self._unreported
        features = _groups(node) | {
            "log-odds": _log_odds(found.score),
            "principal": [node.code] == self._principal,
            "stay": self._profile.is_stay,
            "unreported in its category": any(other.category is node.category for other in others),
            "unreported in its block": any(other.block is node.block for other in others),
            "title in an unreported one": max((share(titled(node), titled(n)) for n in others), default=0),
        }
        return Disagreement(problem_with("missing", node, found), features)


def _groups(node: Node) -> Features:
    return dict.fromkeys(sorted(node.groups & _GROUPS), 1)


def _are_kin(node: Node, other: Node) -> bool:
    return other is not node and other.category is node.category


def _are_alike(node: Node, other: Node) -> bool:
    """Whether two codes may stand for one condition. A category such as M21 holds many."""
    if "several conditions" in node.groups:
        return other.code[:5] == node.code[:5] or is_vaguer(node, other) or is_vaguer(other, node)
    return other.category is node.category or (other.block is node.block and differ_in_degree(node, other))


def _best(codes: Iterable[Code]) -> float:
    return max((code.score for code in codes), default=0)


def _log_odds(score: float) -> float:
    """Bounded, since an LLM's score may be 1."""
    return math.log((score + 0.01) / (1.01 - score))
