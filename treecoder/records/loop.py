"""The training loop that the coding and forecasting networks share."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

N = TypeVar("N", bound=nn.Module)
Rows = NDArray[np.int64]

_STEPS_BETWEEN_AVERAGES = 5


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def batches(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def descend(
    network: N, loss: Callable[[Rows], Tensor], count: int, size: int, rate: float, decay: float
) -> Iterator[N]:
    """Train on `count` rows in shuffled batches of `size`, without end.

    After each epoch it yields a running average of the weights, which predicts better than the last ones.
    """
    average = copy.deepcopy(network).eval().requires_grad_(False)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    network.train().requires_grad_(True)
    while True:
        for stretch in batches(torch.randperm(count).numpy(), size * _STEPS_BETWEEN_AVERAGES):
            for rows in batches(stretch, size):
                optimiser.zero_grad()
                loss(rows).backward()
                optimiser.step()
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), len(stretch) / count)
        yield average
