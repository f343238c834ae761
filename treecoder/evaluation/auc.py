"""The area under the ROC curve, from rankings that may leave out most labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from treecoder.evaluation.metrics import Floats


def areas(
    gold: Sequence[Collection[str]], scores: Iterable[Mapping[str, float]], labels: Collection[str]
) -> tuple[float | None, float | None]:
    """Micro and macro AUC over `labels`, which must include every gold label.

    Labels that a note gives no score tie below its scored ones. The macro mean skips a label that is in no note's gold
    or in every note's.
    """
    columns = {label: column for column, label in enumerate(labels)}
    cell = np.dtype([("column", np.int32), ("score", np.float32), ("right", np.bool_)])
    listed = (
        ((columns[label], score, label in truth) for label, score in scored.items() if label in columns)
        for truth, scored in zip(map(set, gold), scores, strict=True)
    )
    cells = np.fromiter(chain.from_iterable(listed), cell)
    in_gold = np.fromiter(map(columns.__getitem__, chain.from_iterable(map(set, gold))), np.int32)
    positives = np.bincount(in_gold, minlength=len(columns)).astype(float)
    negatives = len(gold) - positives
    pooled = np.zeros(len(cells), np.int32), positives.sum(keepdims=True), negatives.sum(keepdims=True)
    return _mean_area(cells, *pooled), _mean_area(cells, cells["column"], positives, negatives)


def _mean_area(
    cells: NDArray[np.void], groups: NDArray[np.int32], positives: Floats, negatives: Floats
) -> float | None:
    """The mean over groups of the share of (gold, other) pairs in which the gold scores higher. A tie counts a half.

    `cells` are the scored pairs of note and label, and `groups` has each one's group. `positives` and `negatives` count
    all of a group's pairs, scored or not.
    """
    right = cells["right"]
    distinct, ranks = np.unique(cells["score"], return_inverse=True)
    # A key orders cells by group and then by score, so one sorted array serves all groups.
    floors = groups.astype(np.int64) * len(distinct)
    wrong, keys = np.sort((floors + ranks)[~right]), (floors + ranks)[right]
    beaten = (wrong.searchsorted(keys) + wrong.searchsorted(keys, "right")) / 2 - wrong.searchsorted(floors[right])
    scored_right, scored_wrong = (np.bincount(groups[side], minlength=len(positives)) for side in (right, ~right))
    wins = np.bincount(groups[right], beaten, len(positives))
    # Against an unscored negative, a scored positive wins and an unscored one ties.
    wins = wins + (negatives - scored_wrong) * (scored_right + (positives - scored_right) / 2)
    pairs = positives * negatives
    return float(np.mean(wins[pairs > 0] / pairs[pairs > 0])) if pairs.any() else None
