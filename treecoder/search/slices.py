"""Picks the part of the tree that a judge is shown for one condition."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, islice

from treecoder.ontology import Node
from treecoder.ontology.pcs import OPERATION, Procedure
from treecoder.ontology.specificity import fork

_MOST_BELOW = 24
"""A heading with more codes than this shows its children alone."""


@lru_cache(maxsize=4096)
def slice_around(anchors: tuple[Node, ...], *, billable_only: bool) -> tuple[Node, ...]:
    """The options for one question, in tabular order: the anchors, and the siblings at each level in doubt.

    The category is an option too, so that the judge can go back up. `billable_only` is for the last round, which
    cannot open a heading: it puts each heading's default code in its place.
    """
    first = anchors[0]
    shown = {*anchors, *(_around_procedure(first) if isinstance(first, Procedure) else _around_diagnoses(anchors))}
    seventh = next((anchor.code[7:] for anchor in anchors if anchor.kind == "extension"), "")
    options = {with_seventh(node, seventh) if node not in anchors else node for node in shown}
    if billable_only:
        options = {with_seventh(node.default.stem, seventh).default if node.children else node for node in options}
    return tuple(sorted(options, key=lambda node: node.index))


def _around_diagnoses(anchors: tuple[Node, ...]) -> Iterator[Node]:
    """The first anchor's category and neighbours, the siblings wherever two anchors' paths fork, and each side."""
    first = anchors[0]
    yield from (first.category or first, *(_beside(first) if first.billable else _below(first)))
    for one, other in combinations(anchors, 2):
        if one.category is other.category and one not in other and other not in one:
            yield from fork(one, other)[0].path[-2].children
    for anchor in anchors:
        yield from anchor.stem.twins.values()


def _around_procedure(first: Procedure) -> Iterator[Node]:
    """The codes of its category, its other sides, and its table, from which the judge can pick another body part."""
    yield from (*first.path[OPERATION : OPERATION + 1], *first.twins.values(), *_below(first.category or first))
    yield from _beside(first) if first.billable else _below(first)


def _beside(code: Node) -> tuple[Node, ...]:
    stem = code.stem
    return () if stem is code.category else stem.path[-2].children


def _below(heading: Node) -> Iterator[Node]:
    leaves = list(islice(heading.leaves(), _MOST_BELOW + 1))
    yield from leaves if len(leaves) <= _MOST_BELOW else heading.children


def with_seventh(node: Node, seventh: str) -> Node:
    """The node's child with this 7th character, or else the node.

    Options share the anchor's, which is seldom in doubt.
    """
    return next((child for child in node.children if child.kind == "extension" and child.code[7:] == seventh), node)
