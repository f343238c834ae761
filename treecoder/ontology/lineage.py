"""Follows a code from one release to another, where it was split or moved."""

from functools import cache

from treecoder.ontology.tree import Node, Ontology
from treecoder.wordlists import read_rows


@cache
def _moves() -> list[tuple[str, str]]:
    return [(old, new) for old, listed in read_rows("ontology/changes/successors.txt") for new in listed.split()]


def successors(code: str, ontology: Ontology) -> list[Node]:
    """The code's own node, if it has one, then those that took over some of its meaning."""
    moved = (new + code.removeprefix(old) for old, new in _moves() if code.startswith(old))
    return list(filter(None, map(ontology.get, [code, *moved])))


def predecessor(code: str) -> str:
    """The older code on another branch that a code took its meaning from. Without one, the code itself."""
    return next((old + code.removeprefix(new) for old, new in _moves() if code.startswith(new)), code)


def counterparts(code: str, ontology: Ontology) -> list[Node]:
    """The billable codes that stand for a code of any release in this one.

    A billable code gives itself. An older one gives the codes that replaced it, the default first. A newer one gives
    the code that it came from. An unknown one gives none.
    """
    if own := ontology.first_billable(code):
        return [own]
    if later := [node for node in successors(code, ontology) if node.category]:
        return list(dict.fromkeys([later[0].default, *(leaf for node in later for leaf in node.leaves())]))
    node = ontology.nearest(predecessor(code))
    return [node] if node and node.billable else []
