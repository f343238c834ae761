"""The gold as it is scored: what each note requires, once the codes that do not count are cut."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

from treecoder.corpus import Gold, Label
from treecoder.evaluation import matching
from treecoder.evaluation.scope import Scope


class Truth:
    """Each list here has an item for every note, in the gold's order."""

    def __init__(self, gold: Gold, scope: Scope) -> None:
        self._gold, self._scope = gold, scope
        self.labels = [self._labels_of(id) for id in gold.codes] if gold.labels else []
        """Empty for gold without alternatives, which needs no matching and may run to millions of codes."""
        self.listed = list(map(matching.listed, self.labels) if self.labels else gold.codes.values())
        """Every code that the gold mentions, whether or not it counts."""
        self.vocabulary = set(chain.from_iterable(self.listed))
        self.required: Sequence[Collection[str]] = [matching.required(labels) for labels in self.labels] or [
            set(codes).difference(cut) for codes, cut in zip(self.listed, self.cuts(self.listed), strict=True)
        ]
        """The codes to be found."""
        self.principals = list(map(self._principal_codes, gold.codes)) if gold.labels or gold.is_ordered else []
        """The codes that are right in first place. Empty if the gold has no sequence."""

    def match(self, notes: Sequence[list[str]]) -> list[list[str]]:
        """Each note's reported codes, under the names by which `required` knows them."""
        return list(map(matching.match, self.labels, notes)) if self.labels else list(notes)

    def acceptable(self, notes: Sequence[list[str]]) -> Counter[str]:
        """The reported codes that are in a label, but in no required one."""
        found: Counter[str] = Counter()
        for labels, codes in zip(self.labels, notes, strict=False):
            found.update(code for code in codes if not matching.match(labels, [code]))
        return found

    def cuts(self, notes: Sequence[list[str]]) -> list[Collection[str]]:
        """Each note's codes that do not count. An alternative in a required label always counts."""
        cut = set(filter(self._scope.why_cut, set(chain.from_iterable(notes))))
        if not cut:
            return [()] * len(notes)
        if not self.labels:
            return [cut.intersection(codes) or () for codes in notes]
        spared = (matching.listed(label for label in labels if label.required) for labels in self.labels)
        return [cut.intersection(codes).difference(right) for codes, right in zip(notes, spared, strict=True)]

    def _labels_of(self, id: str) -> list[Label]:
        """A label whose best code is cut counts for nothing, whichever of its codes is reported."""
        return [
            Label(label.codes, required=False) if self._scope.why_cut(label.codes[0]) else label
            for label in self._gold.labels_of(id)
        ]

    def _principal_codes(self, id: str) -> list[str]:
        return matching.listed(label for label in self._labels_of(id) if label.principal)
