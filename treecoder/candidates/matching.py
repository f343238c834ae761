"""Finds terms among one sentence's words, and measures how closely each is said."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise

from msgspec.structs import replace

from treecoder.candidates.terms import Source, Term, TermTable
from treecoder.text import Document
from treecoder.text.forms import Connector, stem
from treecoder.text.words import LEFT_AND_RIGHT, NEGATION, SPINAL_LEVELS, Word, normaliser

# Words that qualify a condition without making it another one.
_QUALIFIERS = """
    left right bilateral acute subacute chronic mild moderate severe slight marked significant intense large small giant
    massive extensive minimal partial complete total persistent recurrent progressive intermittent new old early late
    advanced known prior previous possible probable likely suspected multiple upper lower middle proximal distal
    anterior posterior medial lateral localized generalized located type very also now currently still essential
    primary symptomatic stable controlled worsening present noted great index ring little feature
"""
FILLERS = frozenset(map(stem, _QUALIFIERS.split()))
_INCIDENTAL = FILLERS.union(SPINAL_LEVELS)
BOTH = stem("bilateral")
# No phrase reaches across these: "CAD s/p CABG" is no disease of the graft.
_HEDGES = "after may might could would should if rule likely possible probable suspected unrelated"
_BARRIERS = frozenset({NEGATION, *map(stem, _HEDGES.split())})

_WIDEST = 14
"""The most words that a match may span."""
_MARGIN = 30
"""In characters: room for the joining words at each end of a sentence."""
_MOST_PARTIAL = 24
"""The most terms, for each sentence, that are matched although said only in part."""
_LEAST_SHARE = 0.38
"""The least `share` of such a term."""


class Cover(IntEnum):
    """Whether a better match holds all of a match's words."""

    NONE = 0
    LOOSE = 1
    FIRM = 2
    """The better match is tight, so this one cannot be exact."""


class Remote(IntEnum):
    """How far a tumour's site is from the kind of tumour that it was paired with."""

    NO = 0
    PAST_A_NEARER = 1
    """Another site or kind in the sentence is nearer."""
    OTHER_SENTENCE = 2


@dataclass(slots=True)
class Match:
    """Where the words of one term stand in a sentence."""

    sentence: "WordSequence"
    term: Term
    positions: frozenset[int]
    """The indexes of the matched words in the sentence, from `first` to `last`."""
    first: int
    last: int
    node: int
    """The index of the code that it leads to, or `NO_NODE`."""
    share: float = 1.0
    """The share of the term that was said, with rare concepts weighing more."""
    gap: int = 0
    """How many words between the matched ones the term does not account for."""
    connector: Connector = Connector.NONE
    """The loosest connector that it spans."""
    coordinated: bool = False
    """Whether it skips over an item of a list, as "fractures ... fibula" does in "fractures of the tibia and fibula".
    """
    tight: bool = True
    """Whether the whole term is said in one phrase, with no gap."""
    refined: int = 0
    """0 unless `Narrower` made it from a plainer match. Then 1, plus a step for each broader site that it needed."""
    covered: Cover = Cover.NONE
    extends: bool = False
    """Whether it covers a `literal` match, and so inherits that match's least score."""
    borrowed: float = 0.0
    """The share of its words that also belong to other tight matches."""
    remote: Remote = Remote.NO
    similarity: float = 0.0
    """The cosine between phrase and term, if the encoder found it. Otherwise 0."""

    @property
    def splits_word(self) -> bool:
        """Whether it takes only part of a compound or of a short form: the "kidney injury" in "AKI"."""
        parts = self.sentence.parts
        left_out = (
            at for position in self.positions & parts.keys() for at in parts[position] if at not in self.positions
        )
        return not all(self.sentence.explained(at, self.term) for at in left_out)

    @property
    def close(self) -> bool:
        """Whether it is tight, or wholly said in one phrase with a gap of at most two words."""
        is_near = self.share == 1 and 0 < self.gap <= 2 and self.connector < Connector.AND
        return self.tight or (is_near and not self._joins_two_phrases)

    @property
    def _joins_two_phrases(self) -> bool:
        """Whether its two ends belong to different phrases: "*restless* sleep with sore *legs*"."""
        if self.gap < 2 or not self.term.connector < Connector.WITH <= self.connector:
            return False
        gap = [at for at in range(self.first, self.last) if at not in self.positions]
        return not (self.sentence.connector_beside(gap[0], -1) or self.sentence.connector_beside(gap[-1], 1))

    @property
    def is_fragment(self) -> bool:
        """Whether it joins part of a compound or short form to other words, which makes a phrase that nobody said."""
        return self.span[0] != self.sentence.words[self.last].start and self.splits_word

    @property
    def exact(self) -> bool:
        """Whether a coder could cite these words for this code, with no better reading of them at hand."""
        if self.similarity or self.share < 1 or self.is_fragment:
            return False
        if self.covered == Cover.FIRM or self.term.rank or self.term.assumed or self.remote:
            return False
        return self.tight or (self.close and not self.borrowed)

    @property
    def literal(self) -> bool:
        """Whether it is a tight match of a plain term, in the term's own words or their synonyms."""
        words = (self.sentence.words[position] for position in self.positions)
        said = all(word.sense in self.term.senses or word.concept == BOTH for word in words)
        return said and self.tight and not (self.term.residual or self.term.narrowed)

    @property
    def wording(self) -> str:
        """Its concepts, sorted. Fitted weights keep their counts under this."""
        return " ".join(sorted({self.sentence.words[position].concept for position in self.positions}))

    @property
    def span(self) -> tuple[int, int]:
        words = self.sentence.words
        return words[self.first].start, words[self.last].end


class WordSequence:
    """A sentence's words, indexed for matching."""

    def __init__(self, words: list[Word], implied: frozenset[str] = frozenset()) -> None:
        """`implied` concepts go without saying, as "allergy" does under the heading Allergies."""
        self.words = words
        self.implied = implied
        self.claimed: set[int] = set()
        """The positions of the words in tight matches. `OverlapResolver` fills it."""
        self.where: dict[str, list[int]] = defaultdict(list)
        """The positions of each concept."""
        self.parts: dict[int, list[int]] = defaultdict(list)
        """For each part of a compound or short form, the positions of the parts next to it."""
        for position, word in enumerate(words):
            self.where[word.concept].append(position)
            if position and words[position - 1].start == word.start:
                self.parts[position].append(position - 1)
                self.parts[position - 1].append(position)
        for position in self.where.get(BOTH, ()):  # "both legs" earns the codes that exist only for one side
            for side in sorted(LEFT_AND_RIGHT):
                self.where[side].append(position)
        self.distance = list(accumulate((_step(*pair) for pair in pairwise(words)), initial=0.0))
        """Each word's distance from the first, by `_step`."""

    @cached_property
    def sayable(self) -> set[str]:
        """The sentence's concepts, and the broader sites that they lie in."""
        return set(self.where).union(*(normaliser().broader(word.concept) for word in self.words))

    def matches(self, table: TermTable, partial: bool) -> list[Match]:
        concepts = [*self.where, *self.implied.difference(self.where)]
        nearly = table.nearly_said(concepts, _LEAST_SHARE, _MOST_PARTIAL) if partial else []
        terms = map(table.term, table.said(concepts) + nearly)
        return [match for term in terms for match in self._place(term, table)]

    def _place(self, term: Term, table: TermTable) -> list[Match]:
        """The matches of one term: one for each place where its words stand close together."""
        places = [
            self.where[concept] for concept in term.concepts if concept in self.where and concept not in self.implied
        ]
        if not places:
            return []
        share = 1.0 if len(places) == len(term.concepts) else table.share(term, self.implied.union(self.where))
        found: list[Match] = []
        # Anchor on each use of the most repeated word too: "pain in the right knee and the left knee".
        anchors = min(places, key=len) + max(places, key=len) if share == 1 else min(places, key=len)[:3]
        for positions in dict.fromkeys(frozenset(self.nearest(each, anchor) for each in places) for anchor in anchors):
            match = self.measure(term, positions)
            if match and (share == 1 or match.tight) and not any(each.positions < match.positions for each in found):
                match.share, match.tight = share, match.tight and share == 1
                found.append(match)
        return found

    def extent(self, document: Document) -> tuple[int, int]:
        """Its start and end in the note, including the joining words at each end of the sentence."""
        start, end = self.words[0].start, self.words[-1].end
        whole = document.sentences[document.sentence_at(start)]
        return max(whole.start, start - _MARGIN), min(whole.end, end + _MARGIN)

    def literal_match(self, positions: frozenset[int], node: int) -> Match:
        """An exact match of these words to `node`, for a code that a pattern or a rule found and no term did."""
        words = [self.words[at] for at in sorted(positions)]
        senses, forms = frozenset(word.sense for word in words), frozenset(word.form for word in words)
        term = Term(Source.LEXICON, tuple(word.concept for word in words), senses, forms, entry=node, node=node)
        return Match(self, term, positions, min(positions), max(positions), node)

    def nearest(self, options: list[int], anchor: int) -> int:
        if len(options) == 1:
            return options[0]
        return min(options, key=lambda position: abs(self.distance[position] - self.distance[anchor]))

    def measure(self, term: Term, positions: frozenset[int]) -> Match | None:
        """The match of `term` on these words, unless they are too far apart or a negation parts them."""
        first, last = min(positions), max(positions)
        if last - first > _WIDEST:
            return None
        # A compound can say a concept twice ("pyelonephritis": kidney pelvis, kidney), and both belong to the match.
        starts = {self.words[position].start for position in positions}
        positions = positions.union(
            at for concept in term.concepts for at in self.where.get(concept, ()) if self.words[at].start in starts
        )
        first, last = min(positions), max(positions)
        match = Match(self, term, positions, first, last, term.node)
        if (
            term.cause
            and self.words[first].connector != Connector.BECAUSE
            and self.connector_beside(last, 1) != Connector.CAUSES
        ):
            return None
        if first == last:
            match.tight = self.words[first].sense in term.senses  # alone, "depressed" is not "depression"
            return match
        for position in range(first + 1, last + 1):
            word = self.words[position]
            match.connector = max(match.connector, word.connector)
            if position not in positions:
                if word.concept in _BARRIERS or (position + 1 in positions and self._contradicts(position, term)):
                    return None
                match.gap += not self.explained(position, term)
        in_list = Connector.AND <= match.connector <= Connector.COMMA
        has_parallel = match.gap <= 3 and (last - first >= len(positions) or match.connector == Connector.COMMA)
        match.coordinated = (
            in_list and has_parallel and (self._is_lone_item(match, first, 1) or self._is_lone_item(match, last, -1))
        )
        match.tight = not match.gap and (
            match.connector < Connector.AND or (in_list and term.connector == Connector.AND)
        )
        may_qualify = (
            self.words[last].concept in FILLERS or term.connector < Connector.WITH <= match.connector < Connector.AND
        )
        if match.connector and may_qualify and self.unexplained_beside(match, 1):
            match.tight = False  # in "heart failure with right pleural effusion", "right" is about something else
        return match

    def _contradicts(self, position: int, term: Term) -> bool:
        """Whether the word here names the opposite side from the term's, outside a pair such as "left and right"."""
        concept = self.words[position].concept
        if concept not in LEFT_AND_RIGHT or concept in term.concepts or LEFT_AND_RIGHT.isdisjoint(term.concepts):
            return False
        return LEFT_AND_RIGHT.isdisjoint(self.words[beside].concept for beside in (position - 1, position + 1))

    def explained(self, position: int, term: Term) -> bool:
        """Whether the term accounts for the word here, or the word only qualifies a condition."""
        concept = self.words[position].concept
        return concept in _INCIDENTAL or concept in term.optional or concept in term.concepts

    def _is_lone_item(self, match: Match, end: int, inward: int) -> bool:
        """Whether the list item at one end of a match says nothing that the match does not."""
        for step in (inward, -inward):
            position = end
            while self.connector_beside(position, step) < (Connector.AND if step == inward else Connector.OF):
                position += step
                if position not in match.positions and not self.explained(position, match.term):
                    return False
        return True

    def connector_beside(self, position: int, step: int) -> Connector:
        """The connector between a word and the next in that direction."""
        later = position + (step > 0)
        return self.words[later].connector if 0 < later < len(self.words) else Connector.BREAK

    def unexplained_beside(self, match: Match, step: int) -> Word | None:
        """The word that adjoins a match on one side, if the term does not account for it."""
        end = match.last if step > 0 else match.first
        if self.connector_beside(end, step) > Connector.NONE or self.explained(end + step, match.term):
            return None
        return self.words[end + step]


def joined(words: Iterable[Word]) -> WordSequence:
    """Words from different places, read as one phrase."""
    return WordSequence([replace(word, connector=Connector.NONE) for word in words])


def longest(matches: list[Match], source: Source) -> list[Match]:
    """The tight matches from one source that are no part of another."""
    found = [match for match in matches if match.term.source == source and match.tight and not match.term.rank]
    return [match for match in found if not any(other.positions > match.positions for other in found)]


def _step(before: Word, word: Word) -> float:
    """The distance between neighbouring words: least within a compound, and more across a list's items or a break."""
    if word.start == before.start:
        return 0.25
    return 1 + 2 * (word.connector >= Connector.AND) + 3 * (word.connector == Connector.BREAK)
