"""Which codes count in an evaluation, and how they group. Only ICD-10-CM is looked up, so no added table is needed."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from treecoder.corpus import Gold
from treecoder.corpus.spelling import is_procedure, shortened
from treecoder.errors import SettingsError
from treecoder.evaluation.protocols import PROTOCOLS, WITH_LABELS, label_set
from treecoder.ontology import Ontology

_PCS_LEVELS = {"chapter": 1, "block": 2, "category": 4}


class Scope:
    def __init__(
        self,
        gold: Gold,
        protocol: str,
        ontology: Ontology,
        train: Mapping[str, Collection[str]] | None,
        labels: Collection[str] | None,
        without: Iterable[str],
    ) -> None:
        self._gold, self._ontology, self._kept = gold, ontology, PROTOCOLS[protocol].codes
        if self._kept != "labels" and labels:
            raise SettingsError(f"Protocol {protocol} takes no label set. These do: {', '.join(WITH_LABELS)}.")
        gold.spelling.check(Counter(labels or ()), "The label set", most=0.5)
        self.labels = {shortened(code, gold.characters) for code in labels or () if gold.takes(code)}
        if self._kept == "labels" and not labels:
            self.labels = label_set(protocol, gold, train)
        spelling = gold.spelling.of("procedures" if gold.kind == "procedures" else "diagnoses")
        self.without = tuple(sorted(map(spelling.spell, without)))
        self.levels = list(_PCS_LEVELS) if gold.system == "icd10" else ["category"]
        self.why_cut = cache(self._reason_to_cut)
        self.group_of = cache(self._group)

    def is_looked_up(self, code: str) -> bool:
        return self._gold.system == "icd10" and not is_procedure(code)

    def oddity(self, code: str) -> str | None:
        if not self._gold.takes(code) or self._is_billable(code):
            return None
        is_known = is_procedure(code) or code in self._ontology
        return "split or incomplete codes" if is_known else "retired or unknown codes"

    def _is_billable(self, code: str) -> bool:
        if self.is_looked_up(code):
            return self._ontology.is_billable(code)
        return self._gold.system == "icd9" or len(code) == (self._gold.characters or 7)

    def _reason_to_cut(self, code: str) -> str | None:
        if not self._gold.takes(code):
            return "procedure codes" if is_procedure(code) else "diagnosis codes"
        if code.startswith(self.without) and is_procedure(code) == (self._gold.kind == "procedures"):
            return "codes left out by prefix"
        is_kept = {"all": True, "billable": self._is_billable(code), "labels": code in self.labels}[self._kept]
        return None if is_kept else "codes cut by protocol"

    def _group(self, level: str, code: str) -> str:
        if self._gold.system == "icd9":
            return code.partition(".")[0]
        if is_procedure(code):
            return f"PCS {code[: _PCS_LEVELS[level]]}"
        node = self._ontology.get(code[:3])
        return getattr(node, level).code if node and node.category else code[:3]
