"""From a document to its candidates: match terms in each sentence, resolve overlaps, and score what is left."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from treecoder.candidates import drugs, operations, tumours
from treecoder.candidates.laterality import own_sides
from treecoder.candidates.matching import Match, WordSequence, longest
from treecoder.candidates.meanings import Meanings
from treecoder.candidates.measures import measured
from treecoder.candidates.narrowing import Narrower
from treecoder.candidates.overlap import OverlapResolver
from treecoder.candidates.problems import with_bodies
from treecoder.candidates.scoring import by_node, describe, scored
from treecoder.candidates.sites import Placer
from treecoder.candidates.store import load_terms, locate_terms
from treecoder.candidates.terms import Source, TermTable
from treecoder.ontology import Ontology
from treecoder.questions import Candidate
from treecoder.text import Document, Mention
from treecoder.text.forms import stem
from treecoder.text.words import Word

_LONGEST_SENTENCE = 60
_IMPLIED = {"allergies": frozenset({stem("allergy")})}
"""The concepts that a section's heading supplies: "penicillin" under Allergies is a penicillin allergy."""


class Finder:
    """Finds candidates in one release. Nothing is compiled or downloaded until it is first used."""

    def __init__(self, ontology: Ontology, index: str | None) -> None:
        self._ontology, self._index = ontology, index
        self._overlaps = OverlapResolver(ontology)
        self.fingerprint = locate_terms(ontology, index)[0].name

    def prepare(self, by_meaning: bool) -> None:
        """Load all that `candidates` will need, so that anything missing fails before the first note."""
        _ = self._meanings if by_meaning else self._table

    def candidates(self, document: Document, *, partial: bool = False, by_meaning: bool = False) -> list[Candidate]:
        """The note's exact candidates.

        `partial` adds those whose term is said only in part, and `by_meaning` those that the encoder finds. The two
        triple the time, and leave the exact candidates unchanged.
        """
        sentences = [
            WordSequence(piece, _IMPLIED.get(sentence.section, frozenset()))
            for sentence, words in zip(document.sentences, document.words, strict=True)
            for piece in _pieces(words)
        ]
        matches = self._matches(sentences, document, partial)
        if by_meaning:
            matches += self._meanings.matches(sentences, matches, document.text)
        matches += measured(sentences, document, self._ontology)
        # Many partial matches have one span. They share its mention, so that its cues are read once.
        mention_at = cache(lambda start, end, sides: Mention(document, start, end, sides))
        candidates = scored([self._candidate(match, mention_at) for match in matches if partial or match.exact])
        return [each for found in by_node(candidates).values() for each in found]

    @cached_property
    def _table(self) -> TermTable:
        return load_terms(self._ontology, self._index)

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self._table)

    @cached_property
    def _narrower(self) -> Narrower:
        return Narrower(self._ontology, self._table)

    def _matches(self, sentences: Sequence[WordSequence], document: Document, partial: bool) -> list[Match]:
        matches: list[Match] = []
        unplaced_kinds: list[Match] = []
        all_sites: list[Match] = []
        substances: list[list[Match]] = []
        for sentence in sentences:
            found = sentence.matches(self._table, partial)
            kinds, sites = longest(found, Source.TUMOUR_KIND), longest(found, Source.TUMOUR_SITE)
            if taken := drugs.substances(found, document):
                substances.append(taken)
            found = [each for each in found if each.term.is_condition and not _ends_on_next_history(each, document)]
            spread = tumours.Spread(kinds, sites, found, document.lower, self._ontology)
            pairs = list(spread.pairs())
            found = [*filter(spread.allows, found), *pairs]
            resolved = self._overlaps.resolve([*found, *filter(spread.allows, self._narrower.narrower(found))])
            matches += (match for match in resolved if partial or match.tight or match.exact)
            all_sites += sites
            unplaced_kinds += (
                kind for kind in kinds if not any(p.tight and p.positions > kind.positions for p in pairs)
            )
        matches = with_bodies(matches, document, self._table, self._narrower, self._ontology)
        titles = operations.titles(sentences, document)
        matches = Placer(self._ontology, self._table, self._narrower).placed(matches, sentences, titles, document)
        matches = operations.with_reasons(matches, titles, document, self._ontology)
        matches = drugs.with_effects(matches, substances, document, self._ontology)
        return [*matches, *tumours.remote_pairs(unplaced_kinds, all_sites)] if partial else matches

    def _candidate(self, match: Match, mention_at: Callable[[int, int, frozenset[str]], Mention]) -> Candidate:
        named = self._ontology.at(match.node)
        sides = own_sides(match) if named.twins and not named.side else {}
        match.first, match.last = min([match.first, *sides.values()]), max([match.last, *sides.values()])
        named = next((child for child in named.children if child.code[-1] == match.term.seventh), named)
        mention = mention_at(*match.span, frozenset(sides))
        features = describe(match, self._table, sided=bool(sides))
        return Candidate(mention, named, 0.0, match.exact, match.wording, features, named)


def _ends_on_next_history(match: Match, document: Document) -> bool:
    """Whether a match ends on a "history" that belongs to the next phrase: "embolism on a history of cancer"."""
    return match.last > match.first and document.lower.startswith("history of", match.sentence.words[match.last].start)


def _pieces(words: list[Word]) -> Iterator[list[Word]]:
    """A sentence's words. A very long one is cut at its loosest connectors, since matching is quadratic in length."""
    start = 0
    while len(words) - start > _LONGEST_SENTENCE:
        cuts = range(start + _LONGEST_SENTENCE, start + _LONGEST_SENTENCE // 2, -1)
        cut = max(cuts, key=lambda position: words[position].connector)
        yield words[start:cut]
        start = cut
    if words:
        yield words[start:]
