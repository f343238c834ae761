"""Measures of each note's ranked labels: average precision, R-precision and precision at k."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from treecoder.evaluation.metrics import Floats


class GoldRanks:
    """The ranks at which gold labels stand in each note's ranking, from which every measure here follows."""

    def __init__(self, gold: Sequence[Collection[str]], ranked: Sequence[Sequence[str]]) -> None:
        is_gold = (map(truth.__contains__, ranking) for truth, ranking in zip(gold, ranked, strict=True))
        hits = np.flatnonzero(np.fromiter(chain.from_iterable(is_gold), np.bool_))
        starts = np.cumsum([0, *map(len, ranked)])
        self._notes = starts.searchsorted(hits, "right") - 1
        """The note of each hit, in ascending order."""
        self._ranks = hits - starts[self._notes] + 1
        self._gold_sizes = np.array([len(truth) or np.nan for truth in gold], float)
        """NaN for a note with no gold, which therefore has no average precision or R-precision."""

    def average_precisions(self) -> Floats:
        """Each note's average precision, as trec_eval defines it: a gold label that is not ranked adds 0."""
        hits_so_far = np.arange(len(self._notes)) - self._notes.searchsorted(self._notes) + 1
        return self._per_gold_label(hits_so_far / self._ranks)

    def r_precisions(self) -> Floats:
        """Each note's precision in as many places as it has gold labels."""
        return self._per_gold_label((self._ranks <= self._gold_sizes[self._notes]).astype(float))

    def precision_at(self, k: int) -> float:
        """The share of all notes' first k places that hold a gold label. An empty place counts as wrong."""
        return int((self._ranks <= k).sum()) / (k * max(len(self._gold_sizes), 1))

    def _per_gold_label(self, values: Floats) -> Floats:
        """For each note, the sum of its hits' values over the number of its gold labels."""
        return np.asarray(np.bincount(self._notes, values, len(self._gold_sizes)) / self._gold_sizes)
