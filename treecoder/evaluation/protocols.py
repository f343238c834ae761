"""The published ways to score, which differ in the codes that count and in what a macro mean covers."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Literal, NamedTuple

from treecoder.corpus import Gold
from treecoder.errors import InputError


class Protocol(NamedTuple):
    codes: Literal["all", "billable", "labels"]
    """The codes that are kept, in gold and predictions alike. A label set includes procedures."""
    macro: Literal["gold", "all", "labels"]
    """The codes that a macro mean covers: the gold's, those and the predicted ones, or the whole label set."""
    least: int = 1
    """The fewest notes of the corpus that put a code in the label set."""
    top: int | None = None
    """The label set is this many of the corpus's commonest codes."""


PROTOCOLS = {
    "strict": Protocol("all", macro="all"),
    "boyle": Protocol("billable", macro="gold"),
    "codiesp": Protocol("all", macro="gold"),
    "edin": Protocol("labels", macro="gold", least=10),
    "caml": Protocol("labels", macro="labels"),
    "caml-50": Protocol("labels", macro="labels", top=50),
}
WITH_LABELS = [name for name, protocol in PROTOCOLS.items() if protocol.codes == "labels"]


def label_set(protocol: str, gold: Gold, train: Mapping[str, Collection[str]] | None = None) -> set[str]:
    """The protocol's codes, counted over the whole corpus: the gold, the notes outside its split, and `train`."""
    corpus = {**(train or {}), **gold.outside, **gold.codes}
    counts = Counter(chain.from_iterable(map(set, corpus.values())))
    least, top = PROTOCOLS[protocol].least, PROTOCOLS[protocol].top
    commonest = sorted((code for code in counts if counts[code] >= least), key=lambda code: (-counts[code], code))
    if not commonest:
        raise InputError(
            f"Protocol {protocol} keeps the codes of {least} or more notes, and there are none. "
            "Give the whole corpus as the gold, with --split-file, or a label set with --labels."
        )
    return set(commonest[:top])


def within_label_set(protocol: str, gold: Gold) -> dict[str, list[str]]:
    """Each note's gold codes that are in the protocol's label set, for training a model."""
    labels = label_set(protocol, gold)
    return {id: [code for code in codes if code in labels] for id, codes in gold.codes.items()}
