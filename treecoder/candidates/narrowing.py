"""Extends a match to a more specific code of its category, when its sentence has the words that this code adds.

"Asthma with an exacerbation" need not repeat the rest of that code's title.
"""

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
    """The concepts that a match of this node has already established.

    A title that lists several regions ("thoracic, thoracolumbar and lumbosacral") establishes none of them.
    """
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
        """Matches for the more specific codes that one sentence's matches extend to, other than those it has."""
        known = {(match.node, match.positions) for match in matches if match.share == 1}
        for match in matches:
            # A cancer must be said tightly, since `tumours` has already paired it with its site.
            is_said = match.tight or (match.close and "malignancy" not in self._ontology.at(match.node).groups)
            if not is_said or match.node == NO_NODE or match.term.rank:
                continue
            for refined in self._refinements(match):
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
                # A matched word may add its broader site, but never turn into it: a foot is not a leg.
                if any(at in match.positions and sentence.words[at].concept not in term.concepts for at in extra):
                    continue
                grown = match.positions.union(extra)
                if grown > match.positions and (refined := sentence.measure(term, grown)):
                    refined.refined = 1 + max(climbs)
                    yield refined

    def _terms_under(self, family: Node) -> list[tuple[int, tuple[str, ...]]]:
        """The id and concepts of each term below a node. Caching whole terms would take hundreds of megabytes."""
        terms = ((id, self._table.term(id)) for id in self._table.below(family))
        return [(id, tuple(map(sys.intern, term.concepts))) for id, term in terms if not term.assumed]

    def _narrows(self, node: Node, term: Term) -> bool:
        """Whether the term's code still says all that `node` does. An "other" code narrows only to another."""
        relative = self._ontology.at(term.node)
        if _is_other(node) and not titles.is_residual(relative.title):
            return False
        return required(node) - VAGUE <= expressed(relative).union(term.concepts)


def _offered(match: Match) -> dict[str, tuple[int, int]]:
    """For each concept that the sentence gives: how many steps broader it is than its word, and where that is."""
    sentence = match.sentence
    offered = {concept: (0, sentence.nearest(places, match.first)) for concept, places in sentence.where.items()}
    for _, position in sorted(offered.values(), key=lambda offer: abs(offer[1] - match.first)):
        for concept, steps in normaliser().broader(sentence.words[position].concept).items():
            offered.setdefault(concept, (steps, position))
    return offered


def _is_other(node: Node) -> bool:
    return titles.is_residual(node.title) and node.kind != "category"
