"""What a code of one release is in another."""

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
    """The code outside its own line that a newer code took its meaning from, or else itself."""
    return next((old + code.removeprefix(new) for old, new in _moves() if code.startswith(new)), code)


def counterparts(code: str, ontology: Ontology) -> list[Node]:
    """The billable codes that share out an older code's meaning, the plainest first, or the one that a newer code had.

    A billable code is its own, and an unknown one has none.
    """
    if own := ontology.first_billable(code):
        return [own]
    if later := [node for node in successors(code, ontology) if node.category]:
        return list(dict.fromkeys([later[0].default, *(leaf for node in later for leaf in node.leaves())]))
    node = ontology.nearest(predecessor(code))
    return [node] if node and node.billable else []
