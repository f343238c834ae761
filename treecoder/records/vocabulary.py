"""Tokens and their ancestors, so that a rare or unseen code is still understood."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

from treecoder.ontology import load_ontology

Hierarchy = Literal["flat", "spelling", "icd10cm"]
"""Where ancestors come from: nowhere, a code's prefixes (4280, 428, 42, 4), or the ICD-10-CM tree."""

CODE = re.compile(r"[A-Z]{0,2}\d[\dA-Z]*(?:\.[\dA-Z]*)?-*", re.IGNORECASE)
ROOT = ""
MAX_NODES = 50_000

_LONGEST_PREFIX = 7
_ICD10CM = re.compile(r"[A-Z]\d[\dA-Z]{1,5}")


@lru_cache(2**17)
def plain(token: str) -> str:
    """The form in which tokens are compared: `e11.9` is E119, and the padded `486-` is 486."""
    token = folded(token)
    return token.replace(".", "").rstrip("-") if CODE.fullmatch(token) else token


def spellings(lists: Iterable[Iterable[str]]) -> dict[str, str]:
    """Each plain token, commonest first, with the way the table most often writes it."""
    counts: Counter[str] = Counter()
    written: dict[str, str] = {}
    for token, count in Counter(chain.from_iterable(lists)).most_common():
        counts[plain(token)] += count
        written.setdefault(plain(token), token)
    return {key: written[key] for key, _ in counts.most_common()}


def indicators(lists: Iterable[Iterable[str]], index: dict[str, int]) -> csr_array:
    """A row for each list, with a one at the index of each of its tokens that has one."""
    found = [[index[token] for token in tokens if token in index] for tokens in lists]
    columns = np.fromiter(chain.from_iterable(found), np.int64)
    ends = np.cumsum([0, *map(len, found)])
    return csr_array((np.ones(len(columns), np.float32), columns, ends), (len(found), len(index)))


class Encoded(NamedTuple):
    """Lists of tokens as two sparse matrices. An occurrence is one token of one list, numbered in reading order."""

    members: csr_array
    """A row for each list, with a one for each of its occurrences."""
    occurrences: csr_array
    """A row for each occurrence, with a one for its token and for each ancestor."""

    def take(self, rows: NDArray[np.int64]) -> "Encoded":
        chosen = self.members[rows]
        members = csr_array((chosen.data, np.arange(chosen.nnz), chosen.indptr), (len(rows), chosen.nnz))
        return Encoded(members, self.occurrences[chosen.indices])


class Vocabulary(BaseModel):
    """The tokens and ancestors (together, nodes) that were seen often enough to learn."""

    hierarchy: Hierarchy
    nodes: list[str] = []

    @classmethod
    def fit(cls, lists: Iterable[Iterable[str]], at_least: int, flat: bool = False) -> Self:
        tokens = Counter(chain.from_iterable(lists))
        hierarchy = "flat" if flat else _hierarchy(tokens)
        nodes: Counter[str] = Counter()
        for token, count in tokens.items():
            for node in lineage(token, hierarchy):
                nodes[node] += count
        common = [node for node, count in nodes.most_common(MAX_NODES) if count >= at_least]
        return cls(hierarchy=hierarchy, nodes=common or [ROOT])

    @cached_property
    def index(self) -> dict[str, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    def unseen_share(self, lists: Iterable[Iterable[str]]) -> float:
        """The share of tokens that were not learnt themselves, so that only their ancestors count."""
        tokens = Counter(chain.from_iterable(lists))
        unseen = sum(count for token, count in tokens.items() if lineage(token, self.hierarchy)[0] not in self.index)
        return unseen / max(tokens.total(), 1)

    def encode(self, lists: Sequence[Sequence[str]]) -> Encoded:
        distinct: dict[str, int] = {}
        order = np.array([distinct.setdefault(token, len(distinct)) for token in chain.from_iterable(lists)], np.int64)
        ends = np.cumsum([0, *map(len, lists)])
        members = csr_array((np.ones(len(order), np.float32), np.arange(len(order)), ends), (len(lists), len(order)))
        return Encoded(members, indicators((lineage(token, self.hierarchy) for token in distinct), self.index)[order])


def lineage(token: str, hierarchy: Hierarchy) -> list[str]:
    """A token, then its ancestors up to the root that all tokens share."""
    if hierarchy == "flat":
        return [folded(token).removesuffix(".0"), ROOT]
    key = plain(token)
    if not CODE.fullmatch(key):
        return [key, ROOT]
    if hierarchy == "icd10cm" and (node := load_ontology().nearest(key)):
        return [*dict.fromkeys([key, *(plain(above.code) for above in reversed(node.path))]), ROOT]
    return [key, *(key[:length] for length in range(min(len(key) - 1, _LONGEST_PREFIX), 0, -1)), ROOT]


def folded(token: str) -> str:
    """Without differences of letter case, spacing, Unicode form or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", token).upper().split()).rstrip(".") or token


def _hierarchy(tokens: Counter[str]) -> Hierarchy:
    """Judged on the whole list, since the V and E codes of ICD-9-CM are also spelt like ICD-10-CM codes."""
    most = 0.9 * tokens.total()
    shaped = Counter({token: count for token, count in tokens.items() if _ICD10CM.fullmatch(plain(token))})
    if shaped.total() > most and sum(n for token, n in shaped.items() if load_ontology().nearest(token)) > most:
        return "icd10cm"
    return "spelling"
