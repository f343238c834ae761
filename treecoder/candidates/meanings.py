"""Matches by meaning: the encoder's nearest terms for the clinical phrases that no term matches by its words."""

from collections.abc import Iterator, Sequence

from treecoder.candidates.embedding import Neighbours
from treecoder.candidates.matching import Match, WordSequence
from treecoder.candidates.store import vectors_of
from treecoder.candidates.terms import TermTable
from treecoder.text.forms import Connector
from treecoder.text.words import NEGATION

_NEIGHBOURS = 8
_LEAST_COSINE = 0.6
_WORDS_FOR_A_PHRASE = 5
"""Encoding is the slowest step, so a note gets one phrase encoded for this many of its words."""
_LONGEST_PHRASE = 4


class Meanings:
    def __init__(self, table: TermTable) -> None:
        self._table = table
        self._neighbours = Neighbours(vectors_of(table))

    def matches(self, sentences: Sequence[WordSequence], found: Sequence[Match], text: str) -> list[Match]:
        """Matches for the phrases that look most clinical, among those that `found` leaves unexplained."""
        explained = {(match.sentence, at) for match in found if match.tight for at in match.positions}
        phrases: dict[str, tuple[float, WordSequence, range]] = {}
        for sentence in sentences:
            for places in _noun_phrases(sentence):
                left = [sentence.words[at] for at in places if (sentence, at) not in explained]
                promise = sum(self._table.promise(word) for word in left) / len(places) ** 0.5
                if promise > 0.3:
                    wording = text[sentence.words[places[0]].start : sentence.words[places[-1]].end]
                    phrases.setdefault(" ".join(wording.lower().split()), (promise, sentence, places))
        most = 1 + sum(len(sentence.words) for sentence in sentences) // _WORDS_FOR_A_PHRASE
        chosen = sorted(phrases, key=lambda wording: -phrases[wording][0])[:most]
        return [
            match
            for wording, nearest in zip(chosen, self._neighbours.nearest(chosen, _NEIGHBOURS), strict=True)
            for match in self._as_matches(*phrases[wording][1:], nearest)
        ]

    def _as_matches(self, sentence: WordSequence, places: range, nearest: list[tuple[int, float]]) -> Iterator[Match]:
        for id, cosine in nearest:
            if cosine >= _LEAST_COSINE:
                term = self._table.term(id)
                match = Match(sentence, term, frozenset(places), places[0], places[-1], term.node, tight=False)
                match.share = self._table.share(term, {sentence.words[at].concept for at in places})
                match.similarity = cosine
                yield match


def _noun_phrases(sentence: WordSequence) -> Iterator[range]:
    """Runs of words with nothing between them, and pairs of runs joined by "of" or "in"."""
    run: list[int] = []
    before: list[int] = []
    for at, word in enumerate([*sentence.words, None]):
        skipped = word is None or word.concept == NEGATION or word.form[0].isdigit()
        if run and (skipped or sentence.words[at].connector > Connector.NONE):
            yield range(run[-_LONGEST_PHRASE:][0], at)
            if len(run) > _LONGEST_PHRASE:
                yield range(run[0], run[_LONGEST_PHRASE - 1])
            if before and before[-1] + 1 == run[0] and sentence.words[run[0]].connector == Connector.OF:
                yield range(before[-2:][0], run[:3][-1] + 1)
            before, run = run, []
        if not skipped:
            run.append(at)
