"""A labelled note, and the training targets that its gold gives for each candidate and code."""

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
    """What the decision should learn of one code in one note."""

    is_right: bool
    is_settled: bool
    """False if the gold leaves the code to the coder. `is_right` is then a guess at what coders tend to do."""
    is_principal: bool


@dataclass
class Example:
    case: Case
    labels: Sequence[Label]
    weight: float = 1.0
    is_exhaustive: bool = True
    """Whether the labeller judged every code, so that a label that is not required is known to be optional."""

    @property
    def has_principal(self) -> bool:
        return self.case.profile.follows_guidelines and any(label.principal for label in self.labels)

    @cached_property
    def placed(self) -> list[Candidate]:
        """The note's candidates, each at the code that its own words name, before the descent."""
        return [each for candidate in filter(is_weighed, self.case.candidates) for each in by_own_words(candidate)]

    @cached_property
    def gold(self) -> list[tuple[Label, list[Node]]]:
        """The labels that have codes in the release, each with its billable nodes."""
        billable = (
            (label, list(filter(None, map(self.case.ontology.first_billable, label.codes)))) for label in self.labels
        )
        return [(label, nodes) for label, nodes in billable if nodes]

    def right_stems(self, candidate: Candidate) -> set[Node]:
        """The gold codes, without 7th characters, to which this candidate should descend.

        They are those of its category. If several labels have one, those whose evidence overlaps the mention win.
        """
        mention, category = candidate.mention, candidate.node.category
        alike = [(label, nodes) for label, nodes in self.gold if any(node.category is category for node in nodes)]
        if len(alike) > 1:
            own = mention.document.evidence(mention.start, mention.end)
            cited = [each for each in alike if (span := each[0].span) and span[0] < own.end and own.start < span[1]]
            alike = cited or alike
        return {node.stem for _, nodes in alike for node in nodes if node.category is category}

    def targets(self, reading: Reading) -> list[Target]:
        """A target for each code in the reading.

        The gold shows what is left after the guidelines, so a code is also right if they turn it into a gold code, as
        they turn hypertension into I12.9.
        """
        # If a code is in several labels, a required one wins, and then a principal one.
        by_rank = sorted(self.gold, key=lambda pair: (pair[0].required, pair[0].principal))
        labels = {node.code: label for label, nodes in by_rank for node in nodes}
        passed = {node for node, found in reading.codes.items() if any(each not in reading.refused for each in found)}
        sheet = Worksheet(self.case.ontology, self.case.document, is_stay=self.case.profile.is_stay)
        if self.case.profile.follows_guidelines:
            likely = (node for node in reading.codes if node in passed or node.code in labels)
            apply_rules(sheet, (replace(each) for node in likely for each in reading.codes[node]))
        targets = []
        for node in reading.codes:
            successor = sheet.successor(node.code) or ""
            label = labels.get(node.code) or labels.get(successor)
            # A code that only leads to a gold code is not needed if that code was found directly too.
            is_needed = node.code in labels or self.case.ontology.get(successor) not in reading.codes
            if label and not label.required and self.is_exhaustive and not self.case.profile.is_stay:
                targets.append(Target(False, False, label.principal))  # a visit's claim leaves optional codes out
            elif label and not (label.required and is_needed):
                targets.append(Target(node in passed, False, label.principal))
            else:
                targets.append(Target(bool(label), True, bool(label and label.principal)))
        return targets

    def counted(self, reached: Sequence[Candidate]) -> Counted:
        """What this note adds to the priors, given its candidates after the descent."""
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
    """Micro-F1 against labels with alternatives. A code that is in no label is false, and an optional one is free."""
    hits = errors = 0
    for example, codes in zip(examples, results, strict=True):
        reported = {code.code for code in codes}
        found = [not reported.isdisjoint(label.codes) for label, _ in example.gold if label.required]
        hits += sum(found)
        errors += found.count(False) + len(reported.difference(*(label.codes for label in example.labels)))
    return 2 * hits / max(2 * hits + errors, 1)
