"""A small fitted network, stored as plain numbers and run with numpy alone."""

from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from treecoder.candidates.algebra import product


class Network(msgspec.Struct, dict=True):
    """A network with one hidden layer."""

    hidden: list[list[float]]
    hidden_bias: list[float]
    output: list[float]
    bias: float

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.float64], ...]:
        return np.array(self.hidden), np.array(self.hidden_bias), np.array(self.output)

    def log_odds(self, rows: ArrayLike) -> NDArray[np.float64]:
        hidden, hidden_bias, output = self._arrays
        features = np.asarray(rows, np.float64).reshape(-1, len(hidden))
        return np.asarray(product(np.maximum(product(features, hidden) + hidden_bias, 0), output) + self.bias)


def probability(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def fit_network(
    rows: ArrayLike, labels: ArrayLike, weights: ArrayLike | None, decay: float, members: int = 3
) -> Network:
    """Fit a few seeded networks and join them into one that gives their mean log-odds."""
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    features = np.asarray(rows, np.float32)
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.25)
    hidden, hidden_bias, output, bias = [], [], [], 0.0
    for seed in range(members):
        member = MLPClassifier(
            (24,),
            alpha=decay,
            batch_size=min(256, len(features)),
            learning_rate_init=0.003,
            random_state=seed,
            max_iter=min(100, max(8, 400_000 // len(features))),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is stopped early on purpose
            member.fit((features - mean) / spread, labels, sample_weight=weights)
        hidden.append(member.coefs_[0] / spread[:, None])
        hidden_bias.append(member.intercepts_[0] - mean @ hidden[-1])
        output.append(member.coefs_[1][:, 0] / members)
        bias += float(member.intercepts_[1][0]) / members

    joined = (np.concatenate(parts, axis=-1).astype(float).round(4).tolist() for parts in (hidden, hidden_bias, output))
    return Network(*joined, bias=round(bias, 4))  # type: ignore[misc]
