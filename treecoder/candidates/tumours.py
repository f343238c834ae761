"""Neoplasms are coded by behaviour and site, which a note names apart: pair each site with its kind of tumour."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from treecoder.candidates.matching import Match
from treecoder.candidates.terms import NO_NODE, Source
from treecoder.text.forms import Connector, stem

BEHAVIOURS = ("malignant", "secondary", "in situ", "benign", "uncertain", "unspecified")
_MALIGNANT, _SECONDARY, _UNSPECIFIED = (BEHAVIOURS.index(name) for name in ("malignant", "secondary", "unspecified"))
_SPREAD = stem("metastasis")
_MOST_REMOTE_SITES = 3


def is_tumour_word(match: Match) -> bool:
    return match.term.source >= Source.TUMOUR_KIND


def kinds_and_sites(matches: list[Match]) -> tuple[list[Match], list[Match]]:
    """The longest kinds and sites among a sentence's matches."""

    def longest(source: Source) -> list[Match]:
        found = [match for match in matches if match.term.source == source and match.tight and not match.term.rank]
        return [match for match in found if not any(other.positions > match.positions for other in found)]

    return longest(Source.TUMOUR_KIND), longest(Source.TUMOUR_SITE)


def pair(kinds: list[Match], sites: list[Match]) -> Iterator[Match]:
    for site in sites:
        usable = [kind for kind in kinds if not kind.positions & site.positions]
        nearest = min(usable, key=lambda kind: _apart(kind, site), default=None)
        for kind in usable:
            behaviour = kind.term.behaviours[0]
            if kind is nearest and behaviour == _MALIGNANT and _is_destination(kind, site):
                behaviour = _SECONDARY
            between = [
                other for other in sites if min(kind.first, site.first) < other.first < max(kind.first, site.first)
            ]
            passed = frozenset(position for other in between for position in other.positions)
            term = msgspec.structs.replace(
                site.term,
                concepts=kind.term.concepts + site.term.concepts,
                senses=kind.term.senses | site.term.senses,
                forms=kind.term.forms | site.term.forms,
                optional=frozenset(concept for other in kinds for concept in other.term.concepts),
                node=site.term.behaviours[behaviour],
            )
            match = site.sentence.measure(term, kind.positions | site.positions)
            if match and match.node != NO_NODE:
                if behaviour == _SECONDARY and match.connector < Connector.BREAK and match.gap <= len(passed):
                    match.tight = True  # "metastases to liver, lung and bone"
                match.remote = int(kind is not nearest or (bool(passed) and behaviour != _SECONDARY))
                match.tight &= not match.remote
                yield match


def remote_pairs(kinds: list[Match], sites: list[Match]) -> Iterator[Match]:
    """For kinds with no site beside them ("biopsy showed adenocarcinoma"), the sites that the note speaks of most."""
    counts = Counter(site.term.behaviours for site in sites)
    first_kinds = {kind.term.behaviours[0]: kind for kind in reversed(kinds)}
    for behaviour, kind in first_kinds.items():
        if behaviour not in (_SECONDARY, _UNSPECIFIED):
            for codes, count in counts.most_common(_MOST_REMOTE_SITES):
                if codes[behaviour] != NO_NODE:
                    yield replace(kind, node=codes[behaviour], remote=2, tight=False, share=count / len(sites))


def _apart(kind: Match, site: Match) -> float:
    sentence = site.sentence
    before = kind.last < site.first
    left, right = (kind.last, site.first) if before else (site.last, kind.first)
    connectors = [word.connector for word in sentence.words[left + 1 : right + 1]]
    if not before and kind.term.behaviours[0] == _SECONDARY and sentence.connector_beside(kind.last, 1) == Connector.TO:
        return math.inf  # "pancreas metastatic to liver" looks forward only
    # In "metastatic breast cancer" the site belongs to the noun after it, and any kind beats the bare word "tumor".
    return right - left + sum(connectors) / 2 + 0.1 * before + 0.2 * (kind.term.behaviours[0] == _UNSPECIFIED)


def _is_destination(kind: Match, site: Match) -> bool:
    """Whether this is where a cancer has spread: the liver, in "metastatic colon cancer to the liver"."""
    sentence = site.sentence
    spread = any(kind.first - 3 <= position < kind.first for position in sentence.where.get(_SPREAD, ()))
    return spread and site.first > kind.last and sentence.words[kind.last + 1].connector == Connector.TO
