"""The compiled table of every phrase that leads into the tree. It is mapped from disk, so it opens at once."""

import re
from collections.abc import Container, Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from treecoder.ontology import Node
from treecoder.text.forms import Connector
from treecoder.text.words import Word

NO_NODE = 0
"""The root's index, which stands for no code."""

_RARE = 10.5
_MEDICAL = re.compile(r"\w{3}(?:itis|sis|oma|ia|us|ism|pathy|cele|rhea|tic|ous|oid|omy|gy)$")


class Source(IntEnum):
    """Where a term comes from. Of two terms with the same words, the earlier source is trusted more."""

    LEXICON = 0
    TITLE = 1
    INCLUSION = 2
    INDEX = 3
    TUMOUR_KIND = 4
    TUMOUR_SITE = 5
    SUBSTANCE = 6


class Term(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A phrase that leads into the tree, as a set of concepts. See `Word` for concepts, senses and forms."""

    source: Source
    concepts: tuple[str, ...]
    """A note must say all of these."""
    senses: frozenset[str]
    forms: frozenset[str]
    optional: frozenset[str] = frozenset()
    """Concepts that may stand among the others without changing the meaning."""
    entry: int = NO_NODE
    """The index of the node that lists the term."""
    node: int = NO_NODE
    """The default code below `entry`, short of its 7th character. `NO_NODE` for a phrase such as "pain clinic"."""
    assumed: int = 0
    """How many concepts the title of `node` adds that the term does not say."""
    rank: int = 0
    """How many better terms have the same concepts."""
    residual: bool = False
    """Whether it is the name of an "other" code."""
    narrowed: bool = False
    """Whether it is one reading of a title's "and" or "or", or was reached through the index's "see"."""
    connector: int = Connector.NONE
    """The loosest `Connector` within it. If that is "and", a note may say it as a list: "nausea and vomiting"."""
    seventh: str = ""
    """The 7th character that the lexicon gives it."""
    cause: bool = False
    """Whether a note must name it as the cause of something: "due to E. coli", "lisinopril-induced"."""
    table_row: tuple[int, ...] = ()
    """Its row of the neoplasm or drug table: a site's node for each behaviour, or a substance's for each intent.

    For a kind of tumour, it holds only the index of that kind's behaviour.
    """

    @property
    def is_condition(self) -> bool:
        """False for a tumour's kind or site and for a substance, which have a code only once they are paired."""
        return self.source < Source.TUMOUR_KIND


class TermTable:
    """The terms that `write_terms` stored, by id."""

    def __init__(self, folder: Path) -> None:
        def mapped(name: str) -> NDArray[Any]:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        self.folder = folder
        self._ids: dict[str, int] = msgspec.msgpack.decode((folder / "concepts.msgpack").read_bytes())
        self._weights: list[float] = mapped("weights").tolist()
        self._starts: list[int] = mapped("starts").tolist()
        self._postings, self._shares = mapped("postings"), mapped("shares")
        self._filed_starts: list[int] = mapped("files").tolist()
        self._filed, self._concepts = mapped("filed"), mapped("concepts")
        self._totals, self._entries = mapped("totals"), mapped("entries")
        self._offsets, self._packed = mapped("offsets"), mapped("packed").data
        self._decoder = msgspec.msgpack.Decoder(Term)
        self.term = lru_cache(maxsize=1 << 12)(self._decode)

    def _decode(self, id: int) -> Term:
        return self._decoder.decode(self._packed[int(self._offsets[id]) : int(self._offsets[id + 1])])

    def weight(self, concept: str) -> float:
        """How rare a concept is among the terms; 0 if none has it."""
        id = self._ids.get(concept)
        return 0.0 if id is None else self._weights[id]

    def share(self, term: Term, said: Container[str]) -> float:
        """How much of a term's weight is among the concepts that were said."""
        weights = [(self.weight(concept), concept in said) for concept in term.concepts]
        return sum(weight for weight, is_said in weights if is_said) / sum(weight for weight, _ in weights)

    def promise(self, word: Word) -> float:
        """From 0 to 1, how clinical a word looks: many terms have it, or none does and it has a medical ending."""
        weight = self.weight(word.concept)
        return min(1.0, max(0.0, (_RARE - weight) / 4)) if weight else float(bool(_MEDICAL.search(word.form)))

    def below(self, node: Node) -> range:
        """The terms that enter the tree at this node or under it."""
        return range(*np.searchsorted(self._entries, (node.index, node.end)).tolist())

    def said(self, concepts: Sequence[str]) -> list[int]:
        """The ids of the terms whose concepts are all among these.

        Each term is filed under its rarest concept, so few are looked at.
        """
        ids = [id for id in map(self._ids.get, concepts) if id is not None]
        is_said = np.zeros(len(self._ids), np.bool_)
        is_said[ids] = True
        filed = np.concatenate([self._filed[:0], *(self._filed[slice(*self._filed_starts[id : id + 2])] for id in ids)])
        return sorted(filed[is_said[self._concepts[filed]].all(axis=1)].tolist())

    def nearly_said(self, concepts: Sequence[str], least_share: float, most: int) -> list[int]:
        """The ids of the terms that these concepts say most of, but not all."""
        runs = [slice(*self._starts[id : id + 2]) for id in map(self._ids.get, concepts) if id is not None]
        shares = np.zeros(len(self._totals), np.float32)
        for run in runs:
            shares[self._postings[run]] += self._shares[run]
        near = np.flatnonzero((shares >= least_share) & (shares <= 0.999))
        found: list[int] = near[np.argsort(-(shares[near] ** 3) * self._totals[near], kind="stable")[:most]].tolist()
        return found


def write_terms(folder: Path, terms: Sequence[Term]) -> None:
    """Store `terms`, which are sorted by entry, with an inverted index from each concept to its terms."""
    ids: dict[str, int] = {}
    concept_ids = np.array([ids.setdefault(concept, len(ids)) for term in terms for concept in term.concepts])
    term_ids = np.repeat(np.arange(len(terms), dtype=np.int32), [len(term.concepts) for term in terms])
    counts = np.bincount(concept_ids)
    weights = np.log1p(len(terms) / counts)
    totals = np.bincount(term_ids, weights[concept_ids])
    order = np.argsort(concept_ids, kind="stable")
    lengths = np.bincount(term_ids)  # a short term's row repeats its last concept
    rows = concept_ids[
        (lengths.cumsum() - lengths)[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
    ]
    rarest = rows[np.arange(len(rows)), counts[rows].argmin(axis=1)]
    packed = [msgspec.msgpack.encode(term) for term in terms]
    arrays: dict[str, NDArray[np.generic]] = {
        "weights": weights,
        "starts": np.concatenate([[0], counts.cumsum()]),
        "concepts": rows.astype(np.int32),
        "filed": np.argsort(rarest, kind="stable"),
        "files": np.concatenate([[0], np.bincount(rarest, minlength=len(ids)).cumsum()]),
        "postings": term_ids[order],
        "shares": (weights[concept_ids] / totals[term_ids])[order].astype(np.float32),
        "totals": totals.astype(np.float32),
        "entries": np.array([term.entry for term in terms]),
        "offsets": np.cumsum([0, *map(len, packed)]),
        "packed": np.frombuffer(b"".join(packed), np.uint8),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    (folder / "concepts.msgpack").write_bytes(msgspec.msgpack.encode(ids))
