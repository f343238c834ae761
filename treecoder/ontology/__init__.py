"""One release of a code system as an immutable tree."""

from treecoder.ontology.releases import BUNDLED, load_ontology, release_in_force
from treecoder.ontology.tree import Instruction, Node, Ontology, normalise_code

__all__ = ["BUNDLED", "Instruction", "Node", "Ontology", "load_ontology", "normalise_code", "release_in_force"]
