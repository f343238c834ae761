"""Pairs each kind of tumour with its site, since neoplasms are coded by behaviour and site."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from treecoder.candidates.matching import Match, Remote
from treecoder.candidates.terms import NO_NODE, Source
from treecoder.ontology import Ontology
from treecoder.text.forms import Connector, stem

BEHAVIOURS = ("malignant", "secondary", "in situ", "benign", "uncertain", "unspecified")
_MALIGNANT, _SECONDARY, _UNSPECIFIED = (BEHAVIOURS.index(name) for name in ("malignant", "secondary", "unspecified"))
_METASTASIS = stem("metastasis")
_MOST_REMOTE_SITES = 3
_SECONDARIES, _UNSITED = ("C77", "C78", "C79"), "C79.9"
_LEAD_IN, _FURTHEST = 40, 14
_QUALIFIED = (
    r"(?:(?:the|an?|his|her|known|presumed|left|right|both|bilateral|multiple|two|three|one|four|of|\d[\d/]*) ){0,4}"
)
_FROM = re.compile(rf"\b(?:from|(?:arising|originating) in) {_QUALIFIED}$")
_PRIMARY_AT = re.compile(rf"(?<!unknown )\bprimary (?:(?:site|tumor|is|in) ){{0,3}}{_QUALIFIED}$")
_IS_PRIMARY = re.compile(r" (?:primary|origin)\b")
_UNKNOWN_PRIMARY = re.compile(
    r"(?:unknown|occult) (?:primary|origin)|primary (?:site |is )*(?:unknown|not (?:known|found|identified))"
)
_TO = re.compile(
    r"\b(?:metast\w+|mets|spread|disease|cancer|\w+oma),? "
    rf"(?:to|in|into|involving|(?P<of>of)) {_QUALIFIED}$"
)
_LISTED = re.compile(rf"(?:,|,? and|,? as well as) (?:to )?{_QUALIFIED}")


class Spread:
    """One sentence's tumours. If it tells of metastases, each site is the primary or a secondary."""

    def __init__(
        self, kinds: list[Match], sites: list[Match], others: list[Match], lower: str, ontology: Ontology
    ) -> None:
        self._kinds, self._sites, self._ontology = kinds, sites if kinds else [], ontology
        self._roles: dict[int, int] = {}
        """The behaviour of each site whose role the sentence settles, by the position of the site's first word."""
        if not self._sites:
            return
        sentence = sites[0].sentence
        self._spread = [
            *sentence.where.get(_METASTASIS, ()),
            *(at for at in sentence.where.get("spread", ()) if sentence.connector_beside(at, 1) == Connector.TO),
            *(kind.first for kind in kinds if _behaviour(kind) == _SECONDARY),
        ]
        if not self._spread:
            return
        # "Renal cell carcinoma" names its own primary.
        named = [
            each for each in others if each.tight and each.term.source == Source.LEXICON and self._is_primary(each)
        ]
        origins = [
            site for site in sites if self._is_origin(site, lower) or any(n.positions > site.positions for n in named)
        ]
        has_origin = bool(origins or _UNKNOWN_PRIMARY.search(lower, sentence.words[0].start, sentence.words[-1].end))
        organs = {self._organ(site) for site in origins}
        before = None
        for site in sorted(sites, key=lambda site: site.first):
            if any(site is origin for origin in origins):
                self._roles[site.first] = _MALIGNANT
            elif self._organ(site) not in organs and self._is_destination(site, before, lower, has_origin):
                self._roles[site.first] = _SECONDARY
            before = site

    def pairs(self) -> Iterator[Match]:
        """A match for each site with the nearest kinds of tumour."""
        for site in self._sites:
            usable = (kind for kind in self._kinds if abs(kind.first - site.first) <= _FURTHEST)
            nearest = sorted((k for k in usable if not k.positions & site.positions), key=lambda k: _apart(k, site))
            role = self._roles.get(site.first)
            for kind in nearest[: 2 if role is None else 1]:
                if match := self._pair(kind, site, _behaviour(kind) if role is None else role):
                    if role is None:
                        if kind is not nearest[0]:
                            match.remote = Remote.PAST_A_NEARER
                        match.tight &= not match.remote
                    else:
                        match.tight, match.remote = True, Remote.NO
                    yield match

    def allows(self, match: Match) -> bool:
        """Whether a match agrees with the sites' roles.

        A term is a set of words, so "carcinoma to the liver" would otherwise match a primary cancer of the liver.
        """
        if not self._roles:
            return True
        code = self._ontology.at(match.node).code
        if code == _UNSITED:
            return _SECONDARY not in self._roles.values()
        role = _MALIGNANT if self._is_primary(match) else _SECONDARY if code.startswith(_SECONDARIES) else None
        settled = {self._roles[at] for at in match.positions if at in self._roles}
        return role is None or settled <= {role}

    def _pair(self, kind: Match, site: Match, behaviour: int) -> Match | None:
        first, last = sorted((kind.first, site.first))
        passed = frozenset(at for other in self._sites if first < other.first < last for at in other.positions)
        term = msgspec.structs.replace(
            site.term,
            concepts=kind.term.concepts + site.term.concepts,
            senses=kind.term.senses | site.term.senses,
            forms=kind.term.forms | site.term.forms,
            optional=frozenset(concept for other in self._kinds for concept in other.term.concepts),
            node=site.term.table_row[behaviour],
        )
        match = site.sentence.measure(term, kind.positions | site.positions)
        if not match or match.node == NO_NODE:
            return None
        if behaviour == _SECONDARY and match.connector < Connector.BREAK and match.gap <= len(passed):
            match.tight = True  # "metastases to liver, lung and bone"
        match.remote = Remote.PAST_A_NEARER if passed and behaviour != _SECONDARY else Remote.NO
        return match

    def _is_primary(self, match: Match) -> bool:
        node = self._ontology.at(match.node)
        return "malignancy" in node.groups and not node.code.startswith((*_SECONDARIES, "C80"))

    def _organ(self, site: Match) -> str:
        return self._ontology.at(site.term.table_row[_MALIGNANT]).code[:3]

    def _is_origin(self, site: Match, lower: str) -> bool:
        """Whether the sentence names this site as the primary."""
        start, end = site.span
        if _FROM.search(lower, max(0, start - _LEAD_IN), start) and min(self._spread) < site.first:
            return True
        if self._noun_after(site) == _MALIGNANT:  # "breast cancer with metastasis"
            return True
        return bool(_PRIMARY_AT.search(lower, max(0, start - _LEAD_IN), start) or _IS_PRIMARY.match(lower, end))

    def _noun_after(self, site: Match) -> int | None:
        """The behaviour of the tumour word that this site qualifies."""
        adjoins = site.sentence.connector_beside(site.last, 1) == Connector.NONE
        return next((_behaviour(kind) for kind in self._kinds if adjoins and kind.first == site.last + 1), None)

    def _is_destination(self, site: Match, before: Match | None, lower: str, has_origin: bool) -> bool:
        """Whether the tumour has spread to this site, as to the liver in "metastatic colon cancer to the liver"."""
        start = site.span[0]
        if self._noun_after(site) is not None:
            return False
        if before and self._roles.get(before.first) == _SECONDARY and _LISTED.fullmatch(lower, before.span[1], start):
            return True
        led = _TO.search(lower, max(0, start - 2 * _LEAD_IN), start)
        return bool(led and min(self._spread) < site.first and (has_origin or not led["of"]))


def _behaviour(kind: Match) -> int:
    return kind.term.table_row[0]


def remote_pairs(kinds: list[Match], sites: list[Match]) -> Iterator[Match]:
    """Pair each kind with no site beside it ("biopsy showed adenocarcinoma") with the note's commonest sites."""
    counts = Counter(site.term.table_row for site in sites)
    first_kinds = {_behaviour(kind): kind for kind in reversed(kinds)}
    for behaviour, kind in first_kinds.items():
        if behaviour not in (_SECONDARY, _UNSPECIFIED):
            for codes, count in counts.most_common(_MOST_REMOTE_SITES):
                if codes[behaviour] != NO_NODE:
                    share = count / len(sites)
                    yield replace(kind, node=codes[behaviour], remote=Remote.OTHER_SENTENCE, tight=False, share=share)


def _apart(kind: Match, site: Match) -> float:
    """How loosely a kind of tumour and a site are tied: the words and connectors between them."""
    sentence = site.sentence
    before = kind.last < site.first
    left, right = (kind.last, site.first) if before else (site.last, kind.first)
    connectors = [word.connector for word in sentence.words[left + 1 : right + 1]]
    if not before and _behaviour(kind) == _SECONDARY and sentence.connector_beside(kind.last, 1) == Connector.TO:
        return math.inf  # "pancreas metastatic to liver" looks forward only
    # In "metastatic breast cancer" the site belongs to the noun after it, and any kind beats the bare word "tumor".
    return right - left + sum(connectors) / 2 + 0.1 * before + 0.2 * (_behaviour(kind) == _UNSPECIFIED)
