"""Precision, recall and F1 of sets of labels. Labels are any strings."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

Floats = NDArray[np.floating[Any]]
Macro = Literal["gold", "all"] | int
"""The labels that a macro mean covers: those in the gold, those in the gold or the predictions, or a whole label set.

A number is that set's size, and macro-F1 is then the harmonic mean of macro precision and recall, as in CAML.
"""


class Scores(BaseModel):
    micro_precision: float
    micro_recall: float
    micro_f1: float
    macro_precision: float
    macro_recall: float
    macro_f1: float


class LabelMatrices(NamedTuple):
    """Three matrices of notes by labels, which count how often a label is gold, predicted, or both."""

    labels: list[str]
    gold: csr_array
    predicted: csr_array
    hits: csr_array

    def scores(self, macro: Macro = "all") -> Scores:
        gold, predicted, hits = (m.sum(axis=0).astype(float) for m in (self.gold, self.predicted, self.hits))
        return Scores(**dict(zip(Scores.model_fields, measure(gold, predicted, hits, macro).tolist(), strict=True)))

    def exact_matches(self) -> Floats:
        """For each note, 1 if its predictions are its gold and 0 if not."""
        gold, predicted, hits = (m.sum(axis=1) for m in (self.gold, self.predicted, self.hits))
        return np.asarray((gold == hits) & (predicted == hits), float)

    def grouped(self, groups: Sequence[str]) -> "LabelMatrices":
        """The same notes with each label replaced by its group, which then counts once in a note."""
        names, columns = np.unique(groups, return_inverse=True)
        gold, predicted = (_matrix(columns[m.indices], m.indptr, len(names)) for m in (self.gold, self.predicted))
        return LabelMatrices(names.tolist(), gold, predicted, gold.minimum(predicted))

    def only(self, labels: Collection[str]) -> "LabelMatrices":
        kept = [index for index, label in enumerate(self.labels) if label in labels]
        return LabelMatrices(
            [self.labels[i] for i in kept], self.gold[:, kept], self.predicted[:, kept], self.hits[:, kept]
        )


def tally(
    gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]], repeats: bool = False
) -> LabelMatrices:
    """Compare two lists that hold each note's labels, in the same order. A label counts once, unless `repeats`."""
    columns: dict[str, int] = defaultdict(count().__next__)
    sides = [
        (np.fromiter(map(columns.__getitem__, chain.from_iterable(side)), np.int32), np.cumsum([0, *map(len, side)]))
        for side in (gold, predicted)
    ]
    truth, guesses = (_matrix(indices, starts, len(columns), repeats) for indices, starts in sides)
    return LabelMatrices(list(columns), truth, guesses, truth.minimum(guesses))


def score_sets(gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]], macro: Macro = "all") -> Scores:
    """Micro and macro scores of two lists that hold each note's labels, in the same order."""
    return tally(gold, predicted).scores(macro)


def measure(gold: Floats, predicted: Floats, hits: Floats, macro: Macro) -> Floats:
    """The fields of `Scores`, from counts for each label. A second axis of the counts, for resamples, is kept."""
    counted = macro if isinstance(macro, int) else ((gold if macro == "gold" else gold + predicted) > 0).sum(axis=0)
    micro = _ratios(*(counts.sum(axis=0, dtype=np.float64) for counts in (gold, predicted, hits)))
    precision, recall, f1 = (values.sum(axis=0) / np.maximum(counted, 1) for values in _ratios(gold, predicted, hits))
    if isinstance(macro, int):
        f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-30)
    return np.array([*micro, precision, recall, f1])


def _ratios(gold: Floats, predicted: Floats, hits: Floats) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1."""
    # Counts are whole numbers, so a floor of 1 changes only 0/0, to 0.
    return hits / np.maximum(predicted, 1), hits / np.maximum(gold, 1), 2 * hits / np.maximum(gold + predicted, 1)


def _matrix(indices: NDArray[Any], starts: NDArray[Any], width: int, repeats: bool = False) -> csr_array:
    matrix = csr_array((np.ones(len(indices), np.float32), indices, starts), (len(starts) - 1, width), copy=True)
    matrix.sum_duplicates()
    if not repeats:
        matrix.data[:] = 1
    return matrix
