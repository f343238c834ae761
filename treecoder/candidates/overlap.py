"""Overlap resolution. Matches compete for a sentence's words: "chest pain" covers "pain"."""

from collections import defaultdict
from functools import cache

from treecoder.candidates.matching import FILLERS, Cover, Match
from treecoder.candidates.narrowing import expressed
from treecoder.candidates.terms import NO_NODE, Source
from treecoder.ontology import Node, Ontology
from treecoder.ontology.references import CodeSet, references
from treecoder.text.forms import Connector, stem
from treecoder.text.words import SPINAL_LEVELS, normaliser

_IN_ANY_TITLE = frozenset(map(stem, ("acute", "chronic", "disease", "inflammation")))
_SITES = frozenset(map(stem, ("eye", "ear", "breast", "limb")))
"""The sites that lexicon/broader.txt puts in no broader site."""
_ADJECTIVES = ("ous", "otic", "agic", "emic", "bleeding", "ated", "ured", "osed")
"""Endings of words that name a condition alone, but only qualify one after a comma: "appendicitis, gangrenous"."""


class OverlapResolver:
    def __init__(self, ontology: Ontology) -> None:
        self._at = ontology.at

    def resolve(self, matches: list[Match]) -> list[Match]:
        """Mark which of one sentence's matches cover which, and give those that lead to a code."""
        tight = [match for match in matches if match.tight]
        for match in tight:
            match.sentence.claimed |= match.positions
        claims: dict[int, list[Match]] = defaultdict(list)
        for match in (match for match in matches if match.share == 1):
            if match.coordinated and not match.tight:
                match.tight = match.coordinated = _shares_a_head(match, tight)
            elif inner := self._inner_phrase(match, tight):
                match.positions |= inner.positions
                match.tight, match.gap = True, 0
            for position in match.positions:
                claims[position].append(match)
        leading = [match for match in matches if match.node != NO_NODE]
        for match in sorted(leading, key=lambda match: -len(match.positions)):  # longest first: a loser covers nothing
            self._weigh(match, claims[match.first] + claims[match.last])
        return leading

    def _weigh(self, match: Match, rivals: list[Match]) -> None:
        """Set `covered` and `borrowed` from the rivals that share the match's words."""
        taken: set[int] = set()
        for other in rivals:
            if other.positions > match.positions or (other.positions == match.positions and _outranks(other, match)):
                if other.node != match.node and not self._spares(other, match):
                    firmly = other.tight and not (
                        other.is_fragment or other.term.assumed or (other.refined and other.term.rank)
                    )
                    match.covered = max(match.covered, Cover.FIRM if firmly else Cover.LOOSE)
                    other.extends |= firmly and match.literal
            elif other.tight and not other.positions <= match.positions:
                taken |= other.positions & match.positions
                if match.first < other.first <= match.last < other.last and _reaches_into(match, other):
                    match.covered, match.tight = Cover.FIRM, False
                elif self._adds_only_a_site(match, other):
                    match.covered = Cover.FIRM
        match.borrowed = len(taken) / len(match.positions)

    def _adds_only_a_site(self, match: Match, other: Match) -> bool:
        """Whether the match is only the other's last word plus a site: "tailor's *bunion, right foot*"."""
        is_rival = other.node and other.node != match.node and other.connector != Connector.AND
        if not (is_rival and other.first < match.first <= other.last and other.exact):
            return False
        node, named = self._at(match.node), self._at(other.node)
        if not named.twins or node.block is not named.block or "injury" in node.groups:
            return False
        words = match.sentence.words
        says_where = all(_says_where(words[at].concept) for at in match.positions - other.positions)
        return says_where and not all(_says_where(words[at].concept) for at in other.positions - match.positions)

    def _inner_phrase(self, match: Match, tight: list[Match]) -> Match | None:
        """A plainer match that fills this one's gap, as "ankle fracture" does in "*bimalleolar* ankle *fracture*"."""
        if (
            not (match.node and match.gap and match.close)
            or match.refined
            or match.term.residual
            or match.connector > Connector.OF
        ):
            return None
        span, outer = set(range(match.first, match.last + 1)), self._at(match.node)
        if any(other.positions == span for other in tight):  # a term says it all
            return None
        for other in tight:
            if other.node and span - match.positions < other.positions < span:
                inner = self._at(other.node)
                added = {match.sentence.words[at].concept for at in match.positions - other.positions} - _IN_ANY_TITLE
                if (inner.block is outer.block or "sign or symptom" in inner.groups) and added & expressed(outer):
                    return other
        return None

    def _spares(self, longer: Match, match: Match) -> bool:
        """Whether the shorter match is coded too, as the kidney disease is in "anemia of chronic kidney disease"."""
        whole, part = self._at(longer.node), self._at(match.node)
        if longer.node == NO_NODE or whole.category is part.category or match.splits_word:
            return False
        if "derived history" in whole.groups or part.code in _partners(whole):
            return True
        # One half of "X with Y" stands if the code does not express it. But "pain with urination" is just dysuria.
        if longer.connector < Connector.WITH or match.connector == longer.connector:
            return False
        if longer.connector == Connector.COMMA and not longer.gap and longer.term.connector < Connector.WITH:
            return False  # one name, turned round: "stroke, hemorrhagic"
        whole = next((child for child in whole.children if child.code[-1] == longer.term.seventh), whole)
        unexpressed = (expressed(whole) - _IN_ANY_TITLE).isdisjoint(match.term.concepts)
        return unexpressed and ("medicinal effect" in whole.groups or "sign or symptom" not in part.groups)


def _says_where(concept: str) -> bool:
    return concept in FILLERS or concept in _SITES or bool(normaliser().broader(concept))


def _reaches_into(match: Match, other: Match) -> bool:
    """Whether the match's last word belongs to the next phrase: "cancer with *brain* metastases"."""
    if other.term.connector < Connector.WITH <= other.connector < Connector.AND:
        return False  # it is the other that reaches back: "disc herniation, *C5-6*, with stenosis"
    if match.connector >= Connector.WITH and (match.term.connector < Connector.WITH or other.first == match.last):
        return True
    sentence = match.sentence
    own = (sentence.words[at].concept for at in match.positions - other.positions)
    return (
        sentence.connector_beside(match.last, 1) == Connector.NONE
        and _IN_ANY_TITLE.issuperset(own)
        and not other.term.rank
    )


def _shares_a_head(match: Match, tight: list[Match]) -> bool:
    """Whether a match across a list is one phrase with a shared word, as in "*tibial* and fibular *fractures*".

    It is not if each end names a condition by itself, as in "cough, headache".
    """
    words, inside = match.sentence.words, range(match.first + 1, match.last + 1)
    if not match.gap and match.connector == Connector.COMMA:  # qualifiers, as in "depression, recurrent, severe"
        is_adjective = words[match.last].form.endswith(_ADJECTIVES) and match.sentence.connector_beside(match.last, 1)
        named = (at for at in inside if words[at].connector == Connector.COMMA and at in match.sentence.claimed)
        return bool(is_adjective) or words[match.last].concept in SPINAL_LEVELS or not any(named)
    at_ends = [[other for other in tight if end in other.positions] for end in (match.first, match.last)]
    between = set(inside) - match.positions
    parallel = not match.gap or any(other.positions & between for others in at_ends for other in others)
    return (
        parallel
        and not all(at_ends)
        and any(word.connector == Connector.AND for word in words[inside.start : inside.stop + 4])
    )


@cache
def _partners(node: Node) -> CodeSet:
    """The codes that the tabular list says to report along with this one."""
    notes = (note for note in node.instructions() if note.kind in ("code_first", "use_additional", "code_also"))
    return CodeSet(" ".join(term for note in notes for term in references(note.text).terms))


def _outranks(other: Match, match: Match) -> bool:
    """Whether `other` is the better of two matches on the same words, as when the note spells it as its term does."""
    if other.node == match.node or other.term.rank or not other.tight:
        return False
    forms = {match.sentence.words[position].form for position in match.positions}
    if match.share < 1 or match.term.rank or other.node == NO_NODE:
        return True

    def preference(each: Match) -> tuple[int, ...]:
        implied = each.sentence.implied.intersection(each.term.concepts)
        return (
            not (each.term.cause or implied),
            each.refined > 1,
            not forms <= each.term.forms,
            each.refined,
            each.term.source != Source.LEXICON,
        )

    return preference(other) < preference(match)
