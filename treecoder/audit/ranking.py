"""Which of an encounter's problems to look at first."""

from treecoder.audit.problems import Audit, Problem
from treecoder.grouper import Indicators, Stay
from treecoder.guidelines.conflicts import links
from treecoder.guidelines.principal import rank_codes
from treecoder.ontology import Ontology

_ON_SEQUENCE = ("II", "I.A.13", "I.C.21.c.15")
"""The guidelines that take the first place from a code, and leave it on the claim."""


class Regrouper:
    """One stay's MS-DRG as it was coded, and with any one problem corrected."""

    def __init__(
        self, assigned: list[str], stay: Stay, poa: Indicators, principal: list[str], ontology: Ontology
    ) -> None:
        """`principal` is the coder's ranking of the principal diagnoses, if it read a note."""
        self._assigned, self._stay, self._poa, self._ontology = assigned, stay, poa, ontology
        self._principal = principal[:1]
        self.drg = stay.drg(assigned, poa)

    def changed_by(self, problem: Problem) -> str | None:
        """The MS-DRG once this is corrected, if it is another."""
        indicator = self._poa.get(problem.code)
        poa = {**self._poa, problem.instead: indicator} if problem.instead and indicator else self._poa
        codes = list(dict.fromkeys(self._corrected(problem)))
        return drg if codes and (drg := self._stay.drg(codes, poa)) != self.drg else None

    def _corrected(self, problem: Problem) -> list[str]:
        """Empty if the remedy is not known."""
        assigned, code = self._assigned, problem.code
        if problem.kind == "missing":
            return [code, *assigned] if code in self._principal else [*assigned, code]
        if problem.instead:
            return [problem.instead if each == code else each for each in assigned]
        if problem.kind == "invalid":
            return []
        kept = [each for each in assigned if each != code or problem.guideline in _ON_SEQUENCE]
        if code != assigned[0]:
            return kept
        heirs = [heir for heir in self._heirs() if heir != code]
        return [heirs[0], *kept] if heirs else []

    def _heirs(self) -> list[str]:
        """What may take the first code's place: its underlying condition, the coder's choice, or another code."""
        nodes = list(filter(None, map(self._ontology.first_billable, self._assigned)))
        causes = [link.named for link in links(nodes, "code_first") if link.holder.code == self._assigned[0]]
        underlying, others = ([node.code for node in rank_codes(each, self._ontology)] for each in (causes, nodes))
        return underlying + self._principal + others


def ranked(audit: Audit, is_ordered: bool) -> list[Problem]:
    """What changes the DRG comes first, and then what concerns the principal diagnosis. The rest keep their order."""
    principal = audit.assigned[:1] if is_ordered else []
    return sorted(audit.problems, key=lambda problem: (not problem.drg, problem.code not in principal))
