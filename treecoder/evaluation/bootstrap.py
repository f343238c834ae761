"""Intervals and paired tests from resampling the notes."""

from collections.abc import Iterator

import numpy as np

from treecoder.evaluation.metrics import Floats, LabelMatrices, Macro, measure

SEED = 0
_BATCH = 32


def resample(tally: LabelMatrices, precisions: Floats, macro: Macro, resamples: int) -> Floats:
    """The fields of `Scores`, then MAP, for each resample. Every call draws the same notes, so systems are paired.

    A resample is a weight for each note, so one sparse product gives the counts of a whole batch of them.
    """
    by_label = [matrix.T.tocsr() for matrix in (tally.gold, tally.predicted, tally.hits)]
    for_map = np.array([np.nan_to_num(precisions), ~np.isnan(precisions)], np.float32)
    batches = []
    for weights in draws(len(precisions), resamples):
        gold, predicted, hits = (matrix @ weights for matrix in by_label)
        total, notes = for_map @ weights
        batches.append(np.vstack([measure(gold, predicted, hits, macro), total / np.maximum(notes, 1)]))
    return np.hstack(batches)


def draws(notes: int, resamples: int) -> Iterator[Floats]:
    """Batches of notes by resamples: how often each note was drawn."""
    random = np.random.default_rng(SEED)
    for start in range(0, resamples, _BATCH):
        counts = np.empty((min(_BATCH, resamples - start), notes), np.float32)
        for row in counts:
            row[:] = np.bincount(random.integers(notes, size=notes), minlength=notes)
        yield np.ascontiguousarray(counts.T)


def interval(estimate: float, samples: Floats) -> tuple[float, float]:
    """The central 95% of the samples, moved so that their mean is the estimate.

    A resample lacks a third of the rarest codes, which shifts every macro score: the plain percentile interval can
    miss the estimate altogether.
    """
    low, high = estimate + np.percentile(samples - samples.mean(), [2.5, 97.5])
    return float(low), float(high)


def p_value(difference: float, samples: Floats) -> float:
    """Two-sided: how often the resampled difference strays as far from its mean as the real one is from zero."""
    extreme = np.abs(samples - samples.mean()) >= abs(difference) - 1e-9
    return float((extreme.sum() + 1) / (len(samples) + 1))
