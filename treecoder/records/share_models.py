"""Estimating a year's missing values: a naive guess for each area, which a network may scale up or down.

An area with history starts from its previous year, and a new area from its population. Since a network only gives a
positive factor, and shares are the values over their total, no share is negative and they sum to one.
"""

from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from treecoder.records.loop import Rows, descend, seeded
from treecoder.records.panel import Grid, Panel, shares

ModelName = Literal["last", "population", "linear", "network", "lstm"]

HIDDEN = 8
STEPS = 40
LEARNING_RATE = 0.05
WEIGHT_DECAY = 0.1

_USUAL_LOG_CHANGE, _LARGEST_LOG_CHANGE = 0.05, 0.5
_LARGEST_LOG_LEVEL = 5.0


class _Examples(NamedTuple):
    guess: Grid
    """The naive estimate, on any scale."""
    inputs: NDArray[np.float64]
    """Areas by years by features."""
    unit: float
    """Scales the network's output, so that an output of one is a typical change."""


class ShareNetwork(nn.Module):
    """Gives the logarithm of each area's factor in each year. It starts at zero, which is the naive guess."""

    def __init__(self, model: ModelName, features: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, HIDDEN, batch_first=True) if model == "lstm" else None
        self.hidden = nn.Sequential(nn.Linear(features, HIDDEN), nn.Tanh()) if model == "network" else nn.Identity()
        self.out = nn.Linear(features if model == "linear" else HIDDEN, 1, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        states = self.lstm(inputs)[0] if self.lstm else self.hidden(inputs)
        return self.out.forward(states)[..., 0]


def fill(panel: Panel, target: Grid, model: ModelName, new_model: ModelName, seed: int) -> Grid:
    """A copy of `target` with its empty cells estimated, a year at a time. The models see no value outside it.

    `new_model` estimates the areas that have had no value so far, and `model` the rest.
    """
    empty, seen = np.isnan(target) & panel.present, (~np.isnan(target)).cumsum(axis=1) > 0
    by_population = _new_area_examples(panel)
    for_new = _estimate(_fit(new_model, by_population, target, seed) if (empty & ~seen).any() else None, by_population)
    network = _fit(model, _history_examples(panel, target), target, seed) if (empty & seen).any() else None
    filled = target.copy()
    for year in np.flatnonzero(empty.any(axis=0)):
        if (wanted := empty[:, year] & seen[:, year]).any():
            guess = (
                by_population.guess if model == "population" else _estimate(network, _history_examples(panel, filled))
            )
            _put(filled[:, year], guess[:, year], wanted)
        _put(filled[:, year], for_new[:, year], empty[:, year] & ~seen[:, year])
    return filled


def _put(values: Grid, estimates: Grid, wanted: NDArray[np.bool_]) -> None:
    """Copy the wanted estimates into a year's values, rescaled to agree with the values that it already has."""
    both = (values > 0) & (estimates > 0)
    values[wanted] = estimates[wanted] * (values[both].sum() / estimates[both].sum() if both.any() else 1)


def _history_examples(panel: Panel, target: Grid) -> _Examples:
    """Last year's value as the guess. The features are each input's change since then, and the target's last change."""
    changes = [*map(_change, np.moveaxis(panel.numbers, 2, 0)), _previous(_change(target))]
    inputs = np.nan_to_num(np.stack(changes, axis=2)).clip(-_LARGEST_LOG_CHANGE, _LARGEST_LOG_CHANGE)
    return _Examples(_previous(target), inputs / _USUAL_LOG_CHANGE, _USUAL_LOG_CHANGE)


def _new_area_examples(panel: Panel) -> _Examples:
    """The population as the guess. The features are the logarithms of its size and of each other input per head."""
    population, *others = map(shares, np.moveaxis(panel.numbers, 2, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = np.log([population * panel.present.sum(axis=0), *(other / population for other in others)])
    inputs = np.nan_to_num(np.moveaxis(levels, 0, 2)).clip(-_LARGEST_LOG_LEVEL, _LARGEST_LOG_LEVEL)
    return _Examples(population, inputs, 1.0)


def _previous(values: Grid) -> Grid:
    return np.pad(values[:, :-1], ((0, 0), (1, 0)), constant_values=np.nan)


def _change(values: Grid) -> Grid:
    """The logarithm of each share over last year's, among the areas that have both."""
    before = _previous(values)
    both = (values > 0) & (before > 0)
    return np.log(shares(np.where(both, values, np.nan)) / shares(np.where(both, before, np.nan)))


def _fit(model: ModelName, examples: _Examples, target: Grid, seed: int) -> ShareNetwork | None:
    """None where the naive guess stands: for a naive model, or with nothing to learn from."""
    usable = (examples.guess > 0) & (target > 0)
    if model in ("last", "population") or not usable.any():
        return None
    years = np.flatnonzero(usable.any(axis=0)).tolist()
    guess, truth = (
        torch.from_numpy(np.nan_to_num(shares(np.where(usable, values, np.nan))[:, years])).float()
        for values in (examples.guess, target)
    )
    inputs = torch.from_numpy(examples.inputs[:, : years[-1] + 1]).float()
    with seeded(seed):
        network = ShareNetwork(model, inputs.shape[2])

        def loss(_: Rows) -> Tensor:  # shares tie the areas together, so the whole table is one batch
            factors = examples.unit * network.forward(inputs)[:, years]
            return ((guess.log() + factors).softmax(dim=0) - truth).abs().sum(dim=0).mean()

        return next(islice(descend(network, loss, 1, 1, LEARNING_RATE, WEIGHT_DECAY), STEPS - 1, None))


def _estimate(network: ShareNetwork | None, examples: _Examples) -> Grid:
    if network is None:
        return examples.guess
    factors = examples.unit * network.forward(torch.from_numpy(examples.inputs).float()).double().numpy()
    return np.asarray(examples.guess * np.exp(factors))
