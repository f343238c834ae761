"""Fits scikit-learn's models, and turns them into plain numbers, so that coding needs no scikit-learn."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from treecoder.judges.builtin.trees import Row, Trees

Floats = NDArray[np.floating]
_DEPTH = 6
_LEAST_ROWS = 10
_NEVER = 1e30
"""A leaf's split limit. No feature passes it, so a row that has reached a leaf stays there."""


def fit_trees(table: Floats, right: Floats, weights: Floats, columns: dict[str, int], count: int) -> Trees:
    """`count` boosted trees that predict `right` from the rows of `table`."""
    learner = HistGradientBoostingClassifier(
        learning_rate=12 / count,
        max_iter=count,
        max_depth=_DEPTH,
        max_leaf_nodes=20,
        min_samples_leaf=10,
        l2_regularization=3,
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(table, right, sample_weight=weights)
    trees = Trees(columns, [], [], [], [], [], _DEPTH, round(float(learner._baseline_prediction.item()), 4))
    for [predictor] in learner._predictors:
        nodes, root, order = predictor.nodes, len(trees.values), [0]
        trees.roots.append(root)
        for position, node in enumerate(nodes[at] for at in order):  # breadth first, so that siblings are adjacent
            is_leaf = bool(node["is_leaf"])
            trees.features.append(int(node["feature_idx"]))
            trees.limits.append(_NEVER if is_leaf else round(float(node["num_threshold"]), 5))
            trees.lefts.append(root + (position if is_leaf else len(order)))
            trees.values.append(round(float(node["value"]), 4) if is_leaf else 0)
            order += () if is_leaf else (node["left"], node["right"])
    return trees


def fit_traits(
    traits: Sequence[set[str]], right: Floats, weights: Floats, folds: NDArray[np.int_]
) -> tuple[dict[str, float], Floats]:
    """A logistic regression on traits (binary features): its weights, and each row's out-of-fold score."""
    counter = CountVectorizer(analyzer=sorted, min_df=3, dtype=np.float32)
    table = counter.fit_transform([*each, ""] for each in traits)  # the empty trait is the intercept

    def fitted(rows: NDArray[np.bool_]) -> Floats:
        learner = LogisticRegression(C=0.15, solver="liblinear", fit_intercept=False, random_state=0)
        return np.asarray(learner.fit(table[rows], right[rows], sample_weight=weights[rows]).coef_[0])

    held_out = np.zeros(len(right))
    for fold in np.unique(folds):
        held_out[folds == fold] = table[folds == fold] @ fitted(folds != fold)
    named = zip(counter.get_feature_names_out(), fitted(folds >= 0).round(3).tolist(), strict=True)
    return {trait: weight for trait, weight in named if abs(weight) >= 0.02}, held_out


def columns_of(rows: Iterable[Row]) -> dict[str, int]:
    """A column number for each feature that is set in enough rows to learn from."""
    counts = Counter(name for row in rows for name, value in row.items() if value)
    return {name: at for at, name in enumerate(sorted(name for name, count in counts.items() if count >= _LEAST_ROWS))}
