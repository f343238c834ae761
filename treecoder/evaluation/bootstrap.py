"""Intervals and paired tests from resampling the notes."""

from collections.abc import Iterator, Sequence

import numpy as np

from treecoder.evaluation.metrics import Floats, LabelMatrices, Macro, measure

SEED = 0
_BATCH = 32


def resample(tally: LabelMatrices, by_note: Sequence[Floats], macro: Macro, resamples: int) -> Floats:
    """A row for each field of `Scores`, then for the mean of each measure in `by_note`; a column for each resample.

    A mean skips NaNs. Every call draws the same notes, so two systems' samples are paired. A resample is a weight for
    each note, so one sparse product gives the counts of a whole batch.
    """
    by_label = [matrix.T.tocsr() for matrix in (tally.gold, tally.predicted, tally.hits)]
    for_means = [np.array([np.nan_to_num(values), ~np.isnan(values)], np.float32) for values in by_note]
    batches = []
    for weights in draws(tally.gold.shape[0], resamples):
        gold, predicted, hits = (matrix @ weights for matrix in by_label)
        means = [total / np.maximum(notes, 1) for total, notes in (pair @ weights for pair in for_means)]
        batches.append(np.vstack([measure(gold, predicted, hits, macro), *means]))
    return np.hstack(batches)


def draws(notes: int, resamples: int) -> Iterator[Floats]:
    """Batches of resamples. Each is a matrix of notes by resamples, which counts how often a note was drawn."""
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
