"""Fold today's codes back to those that were current when the gold was coded."""

from collections.abc import Collection, Iterable

from treecoder.corpus.code_lists import Conversions
from treecoder.corpus.spelling import is_procedure
from treecoder.ontology import Ontology


class Folding:
    """Renames predicted codes. A stay's release is unknown, so the gold's `vocabulary` of codes stands in for it."""

    def __init__(self, vocabulary: Collection[str], ontology: Ontology, conversions: Conversions) -> None:
        self._vocabulary = vocabulary
        self._ontology = ontology
        self._conversions = conversions
        self.method = "conversions" if conversions else "ancestry"
        self._earlier: dict[str, list[str]] = {}

    def folds(self, codes: Iterable[str], gold: Collection[str]) -> dict[str, str]:
        """The diagnoses that `fold` renames, with their earlier names."""
        return {code: old for code in codes if not is_procedure(code) and (old := self.fold(code, gold)) != code}

    def fold(self, code: str, gold: Collection[str]) -> str:
        """The name of `code` in the edition of a note that has this gold."""
        if code in gold:
            return code
        if code not in self._earlier:
            self._earlier[code] = self._predecessors(code)
        earlier = self._earlier[code]
        # A false code is folded too. Otherwise a label set would cut it, and it would not count as an error.
        fallback = earlier[0] if earlier and code not in self._vocabulary else code
        return next((old for old in earlier if old in gold), fallback)

    def _predecessors(self, code: str) -> list[str]:
        """The codes in the gold's vocabulary that this one came from, nearest first."""
        lineage = [code]
        for current in lineage:
            for first, last in self._conversions.get(current, ()):
                spanned = [first] if first == last else sorted(old for old in self._vocabulary if first <= old <= last)
                lineage.extend(old for old in spanned if old not in lineage)
        ancestors = [code[:length] for length in range(len(code) - 1, 2, -1)]
        known = [old for old in (*lineage[1:], *ancestors) if old in self._vocabulary]
        # Where the gold uses both a code and its still valid source, mixing them up is an error like any other.
        return [old for old in known if code not in self._vocabulary or not self._ontology.is_billable(old)]
