"""Finds the score from which codes should be reported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_threshold(
    scores: NDArray[np.floating[Any]], right: NDArray[np.bool_], gold_count: int, tolerance: float = 0.0
) -> tuple[float, float]:
    """The lowest threshold whose micro-F1 is at least `1 - tolerance` times the best, and that F1.

    `right` says which of the `scores` belong to gold codes. `gold_count` also counts the gold codes that have no score.
    A score is reported if it reaches the threshold, which lies midway between two neighbouring scores, or at the lowest
    score. If no score is right, the threshold is 0.5.
    """
    ranked, hits = np.sort(scores, axis=None), np.sort(scores[right])
    if not len(hits):
        return 0.5, 0.0

    def f1(least: Any) -> Any:
        return 2 * (len(hits) - hits.searchsorted(least)) / (len(ranked) - ranked.searchsorted(least) + gold_count)

    enough = (1 - tolerance) * f1(hits).max()
    # There may be millions of scores. Reporting more than this many cannot reach that F1, so the rest are not tried.
    top = ranked[-int(2 * len(hits) / enough) :]
    last = top[f1(top) >= enough][0]
    below = ranked[max(ranked.searchsorted(last) - 1, 0)]
    midway = (last + below) / 2  # between adjacent floats this can round down to `below`
    return float(midway if midway > below else last), float(f1(last))
