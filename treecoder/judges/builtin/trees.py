"""Boosted trees over named features, stored as plain numbers and run with numpy alone."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Row = dict[str, float]


def matrix(rows: Sequence[Row], columns: Mapping[str, int]) -> NDArray[np.float32]:
    """The rows as an array.

    A missing feature is 0 and an unknown one is ignored, so old weights work with new features.
    """
    spare = len(columns)
    table = np.zeros((len(rows), spare + 1), np.float32)
    for line, row in zip(table, rows, strict=True):
        line[[columns.get(name, spare) for name in row]] = list(row.values())
    return table[:, :spare]


class Trees(msgspec.Struct, dict=True):
    """The nodes of all the trees, in parallel lists.

    A node's right child follows its left one, and a leaf is its own left child.
    """

    columns: dict[str, int]
    roots: list[int]
    features: list[int]
    limits: list[float]
    lefts: list[int]
    values: list[float]
    depth: int
    bias: float

    @cached_property
    def _arrays(self) -> list[NDArray[Any]]:
        return [np.array(each) for each in (self.roots, self.features, self.limits, self.lefts, self.values)]

    def log_odds(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        roots, features, limits, lefts, values = self._arrays
        nodes, lines = np.tile(roots, (len(table), 1)), np.arange(len(table))[:, None]
        for _ in range(self.depth):
            nodes = lefts[nodes] + (table[lines, features[nodes]] > limits[nodes])
        return np.asarray(values[nodes].sum(axis=1) + self.bias)
