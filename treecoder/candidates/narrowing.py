"""Longer terms that a sentence says only with a shorter match's help: "asthma ... exacerbation"."""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from treecoder.candidates.matching import Match
from treecoder.candidates.terms import NO_NODE, Term, TermTable
from treecoder.ontology import Node, Ontology, titles
from treecoder.text.forms import stem
from treecoder.text.words import NEGATION, normaliser

_REGIONS = frozenset(map(stem, ("thoracic", "thoracolumbar", "lumbosacral")))
VAGUE = frozenset(map(stem, ("disease", "site", "part", "organism", "type", "stage")))


@cache
def required(node: Node) -> frozenset[str]:
    """The concepts that a note must say to earn this node's title."""
    return normaliser().concepts(titles.essential(node.title))


@cache
def _granted(node: Node) -> frozenset[str]:
    """What a match need not say again. Of a title's "thoracic, thoracolumbar and lumbosacral", no one is granted."""
    whole = required(node)
    return whole - _REGIONS if len(whole & _REGIONS) > 1 else whole


@cache
def expressed(node: Node) -> frozenset[str]:
    """All that the titles from the category down to `node` say."""
    return frozenset[str]().union(*(required(step) for step in node.path if step.category))


class Narrower:
    def __init__(self, ontology: Ontology, table: TermTable) -> None:
        self._ontology = ontology
        self._table = table
        self._family = cache(self._terms_under)

    def narrower(self, matches: list[Match]) -> Iterator[Match]:
        """The more specific relatives of a sentence's matches, other than those found by their own words."""
        known = {(match.node, match.positions) for match in matches if match.share == 1}
        for match in matches:
            # A tumour's site is no missing detail of a plainer term: `tumours` has already paired it.
            is_said = match.tight or (match.close and "malignancy" not in self._ontology.at(match.node).groups)
            for refined in (
                self._refinements(match) if is_said and match.node != NO_NODE and not match.term.rank else ()
            ):
                if (refined.node, refined.positions) not in known:
                    known.add((refined.node, refined.positions))
                    yield refined

    def _refinements(self, match: Match) -> Iterator[Match]:
        sentence, node = match.sentence, self._ontology.at(match.node)
        offered: dict[str, tuple[int, int]] = {}
        denied = {after for word, after in pairwise(match.term.concepts) if word == NEGATION}  # "without aura"
        given = _granted(node) | required(node).intersection(match.term.concepts)
        sayable = (given | sentence.sayable) - denied
        for id, concepts in self._family(node.parent if _is_other(node) else node.category):
            if not sayable.issuperset(concepts):
                continue
            term, added = self._table.term(id), set(concepts) - given
            if added and term.node != node.index and self._narrows(node, term):
                offered = offered or _offered(match)
                climbs, extra = zip(*(offered[concept] for concept in added), strict=True)
                # A word of the match itself may add a broader site, never be replaced by one: a foot is not a leg.
                if any(at in match.positions and sentence.words[at].concept not in term.concepts for at in extra):
                    continue
                grown = match.positions.union(extra)
                if grown > match.positions and (refined := sentence.measure(term, grown)):
                    refined.refined = 1 + max(climbs)
                    yield refined

    def _terms_under(self, family: Node) -> list[tuple[int, tuple[str, ...]]]:
        """Only ids and concepts are kept: whole terms, for every category met, would take hundreds of megabytes."""
        terms = ((id, self._table.term(id)) for id in self._table.below(family))
        return [(id, tuple(map(sys.intern, term.concepts))) for id, term in terms if not term.assumed]

    def _narrows(self, node: Node, term: Term) -> bool:
        """Whether the term's code still says all that `node` does. An "other" code narrows only to another."""
        relative = self._ontology.at(term.node)
        if _is_other(node) and not titles.is_residual(relative.title):
            return False
        return required(node) - VAGUE <= expressed(relative).union(term.concepts)


def _offered(match: Match) -> dict[str, tuple[int, int]]:
    """For each concept on offer: how many steps broader it is than the word that gives it, and where that word is."""
    sentence = match.sentence
    offered = {concept: (0, sentence.nearest(places, match.first)) for concept, places in sentence.where.items()}
    for _, position in sorted(offered.values(), key=lambda offer: abs(offer[1] - match.first)):
        for concept, steps in normaliser().broader(sentence.words[position].concept).items():
            offered.setdefault(concept, (steps, position))
    return offered


def _is_other(node: Node) -> bool:
    return titles.is_residual(node.title) and node.kind != "category"
