"""Looks labels up in their code system's tree. ICD-9-CM and ICD-10-PCS give None unless their tables were added."""

from functools import cache

from treecoder.corpus.spelling import CodeSystem, is_procedure
from treecoder.errors import SetupError
from treecoder.ontology import Node, Ontology, load_ontology
from treecoder.ontology.pcs import load_procedures


class Trees:
    def __init__(self, system: CodeSystem) -> None:
        self._system = system
        self._tree = cache(self._load)

    def get(self, label: str) -> Node | None:
        tree = self._tree(is_procedure(label))
        return tree.get(label) if tree else None

    def nearest(self, label: str) -> Node | None:
        tree = self._tree(is_procedure(label))
        return tree.nearest(label) if tree else None

    def _load(self, of_procedures: bool) -> Ontology | None:
        if self._system == "icd10" and not of_procedures:
            return load_ontology()
        try:
            if self._system == "icd10":
                return load_procedures()
            return load_ontology("icd9-procedures-32" if of_procedures else "icd9-32")
        except SetupError:
            return None
