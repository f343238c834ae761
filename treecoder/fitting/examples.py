"""A labelled note, and what it says of each candidate and code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from treecoder.candidates.scoring import by_node
from treecoder.corpus import Label
from treecoder.fitting.priors import Counted
from treecoder.guidelines.apply import apply_rules
from treecoder.guidelines.worksheet import Worksheet
from treecoder.judges.builtin.decision import is_weighed
from treecoder.judges.builtin.descent import by_own_words
from treecoder.judges.builtin.priors import phrases_in
from treecoder.judges.builtin.reading import Reading, read
from treecoder.ontology import Node
from treecoder.questions import Candidate, Case
from treecoder.result import Code


class Target(NamedTuple):
    is_right: bool
    is_settled: bool
    """If not, the gold leaves the code to the coder, and what coders tend to do stands in for `is_right`."""
    is_principal: bool


@dataclass
class Example:
    case: Case
    labels: Sequence[Label]
    weight: float = 1.0
    is_exhaustive: bool = True
    """Whether every code was judged, so that one which is not required is known to be optional."""

    @property
    def has_principal(self) -> bool:
        return self.case.profile.follows_guidelines and any(label.principal for label in self.labels)

    @cached_property
    def placed(self) -> list[Candidate]:
        return [each for candidate in filter(is_weighed, self.case.candidates) for each in by_own_words(candidate)]

    @cached_property
    def gold(self) -> list[tuple[Label, list[Node]]]:
        billable = (
            (label, list(filter(None, map(self.case.ontology.first_billable, label.codes)))) for label in self.labels
        )
        return [(label, nodes) for label, nodes in billable if nodes]

    def right_stems(self, candidate: Candidate) -> set[Node]:
        """The gold of the candidate's category: that of the label on its very words, if there is one."""
        mention, category = candidate.mention, candidate.node.category
        alike = [(label, nodes) for label, nodes in self.gold if any(node.category is category for node in nodes)]
        if len(alike) > 1:
            own = mention.document.evidence(mention.start, mention.end)
            alike = [
                each for each in alike if (span := each[0].span) and span[0] < own.end and own.start < span[1]
            ] or alike
        return {node.stem for _, nodes in alike for node in nodes if node.category is category}

    def targets(self, reading: Reading) -> list[Target]:
        """The gold shows what is left after the guidelines, so hypertension was right if it became a gold I12.9."""
        labels = {
            node.code: label for label, nodes in sorted(self.gold, key=lambda each: each[0][1:3]) for node in nodes
        }
        passed = {node for node, found in reading.codes.items() if any(each not in reading.refused for each in found)}
        sheet = Worksheet(self.case.ontology, self.case.document, is_stay=self.case.profile.is_stay)
        if self.case.profile.follows_guidelines:
            likely = (node for node in reading.codes if node in passed or node.code in labels)
            apply_rules(sheet, (replace(each) for node in likely for each in reading.codes[node]))
        targets = []
        for node in reading.codes:
            successor = sheet.successor(node.code) or ""
            label = labels.get(node.code) or labels.get(successor)
            is_needed = node.code in labels or self.case.ontology.get(successor) not in reading.codes
            if label and not label.required and self.is_exhaustive and not self.case.profile.is_stay:
                targets.append(Target(False, False, label.principal))  # a visit's claim leaves optional codes out
            elif label and not (label.required and is_needed):
                targets.append(Target(node in passed, False, label.principal))
            else:
                targets.append(Target(bool(label), True, bool(label and label.principal)))
        return targets

    def counted(self, reached: Sequence[Candidate]) -> Counted:
        reading = read(self.case, [each for found in by_node(reached).values() for each in found])
        candidates, document = reading.candidates, self.case.document
        phrases = [(phrase, document.evidence(start, end)) for phrase, start, end in phrases_in(self.case, candidates)]
        missed = {
            nodes[0]: list({phrase: None for phrase, at in phrases if span[0] <= at.start and at.end <= span[1]})
            for label, nodes in self.gold
            if label.required and not any(candidates[node][0].exact for node in nodes if node in candidates)
            for span in [label.span or (0, len(document.source))]
        }
        right = {
            node: each.is_right for node, each in zip(candidates, self.targets(reading), strict=True) if each.is_settled
        }
        allowed = {node for _, nodes in self.gold for node in nodes}
        return Counted(candidates, right, {phrase for phrase, _ in phrases}, missed, allowed)


def micro_f1(examples: Iterable[Example], results: Iterable[Sequence[Code]]) -> float:
    hits = errors = 0
    for example, codes in zip(examples, results, strict=True):
        reported = {code.code for code in codes}
        found = [not reported.isdisjoint(label.codes) for label, _ in example.gold if label.required]
        hits += sum(found)
        errors += found.count(False) + len(reported.difference(*(label.codes for label in example.labels)))
    return 2 * hits / max(2 * hits + errors, 1)
