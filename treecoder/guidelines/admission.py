"""Appendix I: whether each diagnosis of a stay was present on admission."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from treecoder.guidelines.worksheet import concepts, sentences
from treecoder.ontology import Node
from treecoder.ontology.code_tables import group
from treecoder.questions import Case, Verdict
from treecoder.result import PresentOnAdmission
from treecoder.text import Mention
from treecoder.text.encounter import Encounter
from treecoder.text.poa import statements
from treecoder.text.timeline import phase

WEIGHTS = Path(__file__).with_name("onset.json")

_SUBSEQUENT_OR_SEQUELA = "DEFGHJKMNPQRS"
_WHY = {
    "N": "Arose after admission.",
    "U": "The record does not tell whether it was present on admission.",
    "W": "The provider cannot tell whether it was present on admission.",
}
_CUES = ("sets in", "acquired here", "after admission", "after an operation", "at arrival")
_KINDS = frozenset(
    {"episode", "symptom", "injury", "drug effect", "external cause", "delivery", "postpartum", "cancer"}
)
_TITLE_WORDS = ("acute", "chronic", "exacerbation", "postprocedural", "complication", "following")
_COMBINING = re.compile(r" with |Acute on chronic|Acute and chronic")
_COMPANIONS = frozenset({"organism", "external cause"})
_MOST_MENTIONS = 40


def is_exempt(node: Node) -> bool:
    is_later = node.kind == "extension" and node.code[-1] in _SUBSEQUENT_OR_SEQUELA
    return node.code in group("later" if is_later else "first", "poa-exempt")


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_text(encoding="utf-8")))


class Onsets:
    """What one record tells of when its reported conditions began."""

    def __init__(self, case: Case, verdicts: Sequence[Verdict], reported: list[Verdict], first: list[Verdict]) -> None:
        """`first` holds the likeliest principal diagnosis, if there is one."""
        self._reported, self._first, self._is_read = reported, first, case.model_weight == 1
        self._document = case.document
        self._record = {f"beside {name}" for name in case.document.sections & {"illness", "admitting"}}
        self._own: defaultdict[Node, list[Mention]] = defaultdict(list)
        self._kin: defaultdict[Node | None, list[Mention]] = defaultdict(list)
        for verdict in verdicts:
            self._own[verdict.node] += verdict.mentions
        for candidate in case.candidates:
            if candidate.exact:
                self._kin[candidate.node.category].append(candidate.mention)
        self._mentions = {entry: self._sorted_mentions(entry) for entry in reported}

    def mark(self) -> None:
        """Set `poa` on each reported verdict. An organism or a cause goes with the condition that it is told with."""
        asked = [entry for entry in self._reported if not is_exempt(entry.node)]
        conditions = [entry for entry in asked if not _is_companion(entry)]
        stated = self._stated([entry for entry in self._reported if not _is_companion(entry)])
        for entry in conditions:
            entry.poa = stated.get(entry) or self._indicator(entry)
        for entry in filter(_is_companion, asked):
            told_with = {each.poa for each in conditions if sentences(each) & sentences(entry)}
            entry.poa = told_with.pop() if len(told_with) == 1 else self._indicator(entry)
        for entry in asked:
            if entry.poa in _WHY:
                entry.explain("flagged", _WHY[entry.poa], "Appendix I")

    def _stated(self, entries: Sequence[Verdict]) -> dict[Verdict, PresentOnAdmission]:
        """The provider's last word on each. In an encounter, that is the most authoritative document's."""
        named: defaultdict[Mention, list[Verdict]] = defaultdict(list)
        for entry in entries:
            for mention in self._mentions[entry][0]:
                named[mention].append(entry)
        document = self._document
        said = list(statements(document, sorted(named, key=lambda mention: (mention.start, mention.end))))
        if isinstance(document, Encounter):
            said = [each for each in said if document.part_at(each.start).role != "staff"]
            said.sort(key=lambda each: document.authority[document.part_at(each.start)])
        return {entry: each.indicator for each in said for mention in each.about for entry in named[mention]}

    def _indicator(self, entry: Verdict) -> PresentOnAdmission:
        """Where the provider does not say, a fitted model weighs the traits."""
        if self._is_read and entry in self._first and "obstetric" not in entry.node.groups:
            return "Y"  # a capable model found that it occasioned the admission
        traits = {"", *self.traits(entry)}
        if "says acquired here" in traits and not traits & {"principal", "own on arrival"}:  # else in another hospital
            return "N"
        return "N" if math.fsum(_weights().get(trait, 0) for trait in traits) > 0 else "Y"

    def _sorted_mentions(self, entry: Verdict) -> tuple[list[Mention], list[Mention]]:
        """Those of the code itself, and the others of its category: COPD may be old and its exacerbation new."""
        node = entry.node
        alike = _in_order([*entry.mentions, *self._kin[node.category]])
        detail = concepts(node.title) - concepts((node.category or node).default.title)
        own = _in_order(self._own[node] or entry.mentions) or alike  # some strategies quote nothing
        if _is_combination(node) and (most := max((len(detail & each.concepts) for each in alike), default=0)):
            own = [each for each in alike if len(detail & each.concepts) == most]
        return own, [each for each in alike if not any(map(each.overlaps, own))]

    def traits(self, entry: Verdict) -> Iterator[str]:
        node, (own, kin) = entry.node, self._mentions[entry]
        kind = "combination" if _is_combination(node) else _kind(node)
        yield from (f"{kind} in a stay for {_kind(first.node)}" for first in self._first)
        yield from (f"group {name}" for name in node.groups & _KINDS)
        yield from (f"title {word}" for word in _TITLE_WORDS if word in node.title.lower())
        yield from (f"code {step.code}" for step in node.path[:4])
        if entry in self._first:
            yield "principal"
        seen = set()
        for whose, mentions in (("own", own), ("kin", kin)):
            for mention in mentions:
                when = phase(mention)
                if mention.status in ("negated", "family") or "hypothetical" in mention.cues:
                    yield f"denied {when}"
                    continue
                if whose == "own" or kind != "combination":
                    seen.add(when)
                yield from (f"{whose} {when}", f"{kind} {whose} {when}")
                if when not in ("before", "on arrival"):
                    yield from (f"says {cue}" for cue in _CUES if mention.says(cue))
                    yield from (f"word {word}" for word in mention.concepts if when != "listed")
        if not seen & {"before", "on arrival"}:
            yield from (f"{kind} new {each}" for each in {"", *seen, *self._record})


def _kind(node: Node) -> str:
    return "episode" if "episode" in node.groups else "lasting"


def _is_combination(node: Node) -> bool:
    """Such a code is present on admission only if all its parts are."""
    return bool(_COMBINING.search(node.title))


def _is_companion(entry: Verdict) -> bool:
    return bool(entry.node.groups & _COMPANIONS) or "Adverse effect" in entry.node.title


def _in_order(mentions: Sequence[Mention]) -> list[Mention]:
    """The first and last of very many tell enough."""
    ordered = sorted(set(mentions), key=lambda mention: (mention.start, mention.end))
    return ordered[:_MOST_MENTIONS] + ordered[_MOST_MENTIONS:][-_MOST_MENTIONS:]
