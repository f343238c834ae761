"""Fitted trees are stored as plain numbers, so that coding a note needs no scikit-learn."""

import msgspec
import numpy as np

from treecoder.fitting import learners
from treecoder.judges.builtin.trees import Trees, matrix


def test_stored_trees_give_the_log_odds_that_were_fitted(monkeypatch):
    fitted, fit = [], learners.HistGradientBoostingClassifier.fit
    monkeypatch.setattr(
        learners.HistGradientBoostingClassifier, "fit", lambda *args, **kw: fitted.append(fit(*args, **kw)) or fitted[0]
    )
    random = np.random.default_rng(0)
    table, unseen = random.integers(0, 9, (2, 600, 5)).astype(np.float32)
    right = table[:, 0] * table[:, 1] + 4 * random.normal(size=600) > 3 * table[:, 2]
    trees = learners.fit_trees(table, right, np.ones(600), {}, 30)
    stored = msgspec.json.decode(msgspec.json.encode(trees), type=Trees)
    expected = fitted[0].decision_function(unseen)
    assert expected.std() > 1 and np.allclose(stored.log_odds(unseen), expected, atol=0.005)


def test_a_missing_feature_is_zero_and_an_unknown_one_is_passed_over():
    assert matrix([{"b": 2, "new": 7}, {"a": 1}], {"a": 0, "b": 1}).tolist() == [[0, 2], [1, 0]]
