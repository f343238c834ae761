"""Records as the sparse matrices that the networks read."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array, hstack

from treecoder.records.table import Records
from treecoder.records.vocabulary import Encoded, Vocabulary, indicators, plain

OTHER = ""
"""The class of every code that is too rare to learn."""

_KNOTS = 12
_SEEN_AT_LEAST = 3


class Inputs(NamedTuple):
    context: csr_array
    """Numbers and categories, which condition the GRU."""
    bag: csr_array
    """The context, each list as a bag of tokens, and each list's first token."""
    lists: list[Encoded]
    listed: list[csr_array]
    """For each list, which of the codes to predict already appear in it."""

    def take(self, rows: NDArray[np.int64]) -> "Inputs":
        lists = [tokens.take(rows) for tokens in self.lists]
        return Inputs(self.context[rows], self.bag[rows], lists, [codes[rows] for codes in self.listed])


class Features(BaseModel):
    """What was learnt about each input from the training table."""

    knots: dict[str, list[float]]
    categories: dict[str, Vocabulary]
    lists: dict[str, Vocabulary]

    @classmethod
    def fit(cls, records: Records) -> Self:
        return cls(
            knots={name: _quantiles(values) for name, values in records.numbers.items()},
            categories={
                name: Vocabulary.fit(rows, _SEEN_AT_LEAST, flat=True) for name, rows in records.categories.items()
            },
            lists={name: Vocabulary.fit(rows, _SEEN_AT_LEAST) for name, rows in records.lists.items()},
        )

    def unseen(self, records: Records) -> dict[str, float]:
        """For each category and list, the share of its values that were not learnt."""
        values = records.categories | records.lists
        return {name: known.unseen_share(values[name]) for name, known in (self.categories | self.lists).items()}

    def encode(self, records: Records, codes: dict[str, int]) -> Inputs:
        context = [csr_array(np.ones((len(records), 1), np.float32))]
        context += [_piecewise(records.numbers[name], knots) for name, knots in self.knots.items()]
        context += [_counts(known.encode(records.categories[name])) for name, known in self.categories.items()]
        lists = [known.encode(records.lists[name]) for name, known in self.lists.items()]
        firsts = [_counts(known.encode([row[:1] for row in records.lists[name]])) for name, known in self.lists.items()]
        listed = [indicators((map(plain, row) for row in records.lists[name]), codes) for name in self.lists]
        return Inputs(hstack(context, "csr"), hstack([*context, *map(_counts, lists), *firsts], "csr"), lists, listed)


def outputs(codes: Iterable[str]) -> dict[str, int]:
    """Each plain code's column in the output. The last is `OTHER`, without which rare codes would inflate the rest."""
    return {code: column for column, code in enumerate([*codes, OTHER])}


def _counts(tokens: Encoded) -> csr_array:
    """The square root of each node's count in each list. Plain counts would be dominated by common ancestors."""
    return (tokens.members @ tokens.occurrences).sqrt()


def _quantiles(values: NDArray[np.float64]) -> list[float]:
    present = values[~np.isnan(values)]
    return np.unique(np.quantile(present, np.linspace(0, 1, _KNOTS))).tolist() if len(present) else [0.0]


def _piecewise(values: NDArray[np.float64], knots: list[float]) -> csr_array:
    """Piecewise-linear encoding: a value splits a weight of one between its two nearest knots. A blank is all zeros."""
    position = np.interp(values, knots, np.arange(len(knots)))
    shares = np.maximum(1 - abs(position[:, None] - np.arange(len(knots))), 0)
    return csr_array(np.nan_to_num(shares).astype(np.float32))
