"""Finds the code that a model describes."""

from functools import lru_cache

from treecoder.ontology import Node, Ontology
from treecoder.text.quotes import fold


def by_title(ontology: Ontology, description: str) -> Node | None:
    """The billable code with this title, whatever its case and punctuation."""
    return _titles(ontology).get(fold(description))


@lru_cache(maxsize=2)
def _titles(ontology: Ontology) -> dict[str, Node]:
    return {fold(node.title): node for node in ontology.root.leaves()}
