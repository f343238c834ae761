"""How well a matrix of scores, records by codes, agrees with the true codes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from treecoder.evaluation.metrics import score_sets
from treecoder.records.vocabulary import indicators

TOP = 5

Scores = NDArray[np.float32]


class Metrics(BaseModel):
    accuracy: float
    """The share of records whose codes are exactly right."""
    top5: float
    """The share of true codes that are among their record's five best."""
    micro_precision: float
    micro_recall: float
    micro_f1: float
    auroc: float | None
    """The mean over codes, leaving out any that all records have or all lack."""
    ranking_loss: float | None
    """The share of pairs of a true and a false code that are in the wrong order, averaged over records."""


def best(scores: Scores, count: int) -> list[list[int]]:
    """Each row's highest columns, best first."""
    top = np.argpartition(-scores, min(count, scores.shape[1]) - 1)[:, :count]
    ranked: list[list[int]] = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1).tolist()
    return ranked


def chosen(scores: Scores, threshold: float | None) -> list[list[int]]:
    """The columns that reach the threshold, best first. Without a threshold, the best one."""
    if threshold is None:
        return best(scores, 1)
    counts = (scores >= threshold).sum(axis=1)
    return [row[:count] for row, count in zip(best(scores, max(counts.max(), 1)), counts, strict=True)]


def measure(scores: Scores, codes: Sequence[str], gold: Sequence[Sequence[str]], threshold: float | None) -> Metrics:
    """A true code that has no column is a miss; only AUROC and ranking loss leave it out."""
    predicted, top = (
        [{codes[i] for i in row} for row in rows] for rows in (chosen(scores, threshold), best(scores, TOP))
    )
    sets = score_sets(gold, predicted)
    truth = indicators(gold, {code: column for column, code in enumerate(codes)}).astype(bool).toarray()
    wrong_by_code = _misordered(scores.T, truth.T)
    return Metrics(
        accuracy=sum(set(true) == guess for true, guess in zip(gold, predicted, strict=True)) / len(gold),
        top5=score_sets(gold, top).micro_recall,
        micro_precision=sets.micro_precision,
        micro_recall=sets.micro_recall,
        micro_f1=sets.micro_f1,
        auroc=None if wrong_by_code is None else 1 - wrong_by_code,
        ranking_loss=_misordered(scores, truth),
    )


def _misordered(scores: Scores, truth: NDArray[np.bool_]) -> float | None:
    """The mean over rows of the chance that a false entry outranks a true one. A tie counts half."""
    shares = []
    for row, true in zip(scores, truth, strict=True):
        if true.any() and not true.all():
            false = np.sort(row[~true])
            below = false.searchsorted(row[true], "left") + false.searchsorted(row[true], "right")
            shares.append(1 - below.mean() / (2 * len(false)))
    return float(np.mean(shares)) if shares else None
