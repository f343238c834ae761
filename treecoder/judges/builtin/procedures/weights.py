"""The fitted models that ship for procedures."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import repeat

import msgspec
import numpy as np
from numpy.typing import NDArray

from treecoder.judges.builtin.trees import Row, Trees, matrix
from treecoder.judges.builtin.weights import SHIPPED, checksum


class Scorer(msgspec.Struct):
    """A sparse linear model over traits, and trees that take its score as one of their features."""

    traits: dict[str, float]
    trees: Trees

    def by_traits(self, traits: Sequence[str]) -> float:
        return self.traits.get("", 0) + math.fsum(map(self.traits.get, set(traits), repeat(0.0)))

    def log_odds(self, rows: Sequence[Row]) -> NDArray[np.float64]:
        return self.trees.log_odds(matrix(rows, self.trees.columns))


class ProcedureWeights(msgspec.Struct, omit_defaults=True):
    threshold: float
    categories: Scorer
    principal: Trees | None = None
    details: Scorer | None = None
    """Picks the last three characters.

    `mentions` uses the billing weights', since CodiEsp's codes mostly lack those.
    """


@cache
def shipped_weights(name: str) -> tuple[ProcedureWeights, str]:
    """The weights, with a checksum of their file."""
    content = (SHIPPED / f"procedures-{name}.json").read_bytes()
    return msgspec.json.decode(content, type=ProcedureWeights), checksum(content)
