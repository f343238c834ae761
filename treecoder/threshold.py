"""The score at which to part what is reported from what is not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_threshold(
    scores: NDArray[np.floating[Any]], right: NDArray[np.bool_], gold_count: int, tolerance: float = 0.0
) -> tuple[float, float]:
    """The lowest threshold whose micro-F1 is within the share `tolerance` (under 1) of the best, and that F1.

    A score counts if it reaches the threshold, which lies midway between two neighbouring scores, or at the lowest.
    `gold_count` includes the codes that have no score. If no score is right, the threshold is a half.
    """
    ranked, hits = np.sort(scores, axis=None), np.sort(scores[right])
    if not len(hits):
        return 0.5, 0.0

    def f1(least: Any) -> Any:
        return 2 * (len(hits) - hits.searchsorted(least)) / (len(ranked) - ranked.searchsorted(least) + gold_count)

    enough = (1 - tolerance) * f1(hits).max()
    top = ranked[-int(2 * len(hits) / enough) :]  # reporting more cannot be enough, and there may be millions
    last = top[f1(top) >= enough][0]
    below = ranked[max(ranked.searchsorted(last) - 1, 0)]
    midway = (last + below) / 2  # between adjacent floats, it can round down
    return float(midway if midway > below else last), float(f1(last))
