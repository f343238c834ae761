"""Which codes count in an evaluation, and how they are grouped and averaged.

Only ICD-10-CM codes are looked up in a release, so no score depends on tables that the user has added.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from treecoder.corpus import Gold
from treecoder.corpus.spelling import is_procedure, shortened
from treecoder.errors import SettingsError
from treecoder.evaluation.metrics import Macro
from treecoder.evaluation.protocols import PROTOCOLS, WITH_LABELS, label_set
from treecoder.ontology import Ontology

_PCS_LEVELS = {"chapter": 1, "block": 2, "category": 4}
"""How many characters of an ICD-10-PCS code make its group at each level."""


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
        self.gold, self.protocol, self.ontology = gold, protocol, ontology
        self.uses_release = gold.system == "icd10" and gold.kind != "procedures"
        self._kept, macro = PROTOCOLS[protocol].codes, PROTOCOLS[protocol].macro
        if self._kept != "labels" and labels:
            raise SettingsError(f"Protocol {protocol} takes no label set. These do: {', '.join(WITH_LABELS)}.")
        gold.spelling.check(Counter(labels or ()), "The label set", most=0.5)
        self.labels = {shortened(code, gold.characters) for code in labels or () if gold.takes(code)}
        """The label set. Empty under a protocol that has none."""
        if self._kept == "labels" and not labels:
            self.labels = label_set(protocol, gold, train)
        spelling = gold.spelling.of("procedures" if gold.kind == "procedures" else "diagnoses")
        self.without = tuple(sorted(map(spelling.spell, without)))
        self.levels = list(_PCS_LEVELS) if gold.system == "icd10" else ["category"]
        self.why_cut = cache(self._why_cut)
        self.oddity = cache(self._oddity)
        self.group_of = cache(self._group_of)
        self._heading = cache(self._heading_of)
        self.macro: Macro = sum(not self.why_cut(code) for code in self.labels) if macro == "labels" else macro
        self.subset_macro: Macro = "gold" if macro == "labels" else macro
        """For a level, a band or a kind, to which the size of the whole label set does not apply."""

    def is_icd10cm(self, code: str) -> bool:
        return self.gold.system == "icd10" and not is_procedure(code)

    def _why_cut(self, code: str) -> str | None:
        """Why a code does not count, or None if it does."""
        if not self.gold.takes(code):
            return "procedure codes" if is_procedure(code) else "diagnosis codes"
        if code.startswith(self.without) and is_procedure(code) == (self.gold.kind == "procedures"):
            return "codes left out by prefix"
        is_kept = self._kept == "all" or (code in self.labels if self._kept == "labels" else self._is_billable(code))
        return None if is_kept else "codes cut by protocol"

    def _oddity(self, code: str) -> str | None:
        """Why a code of the scored kind is not billable, or None if it is."""
        if not self.gold.takes(code) or self._is_billable(code):
            return None
        is_known = is_procedure(code) or code in self.ontology
        return "split or incomplete codes" if is_known else "retired or unknown codes"

    def _is_billable(self, code: str) -> bool:
        if self.is_icd10cm(code):
            return self.ontology.is_billable(code)
        return self.gold.system == "icd9" or len(code) == (self.gold.characters or 7)

    def _group_of(self, level: str, code: str) -> str:
        """The code's chapter, block or category."""
        if self.gold.system == "icd9":
            return code.partition(".")[0]
        if is_procedure(code):
            return f"PCS {code[: _PCS_LEVELS[level]]}"
        return self._heading(level, code[:3])

    def _heading_of(self, level: str, category: str) -> str:
        """A category that the release lacks is a group of its own at every level."""
        node = self.ontology.get(category)
        return getattr(node, level).code if node and node.category else category
