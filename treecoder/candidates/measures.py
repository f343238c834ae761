"""Matches that a number makes, where words cannot."""

import re
from collections.abc import Callable, Iterator, Sequence

from treecoder.candidates.matching import Match, WordSequence
from treecoder.candidates.terms import Source, Term
from treecoder.ontology import Ontology

_UPPER_BANDS = {70: "Z68.45", 60: "Z68.44", 50: "Z68.43", 45: "Z68.42", 40: "Z68.41"}
_VALUE = r"\W{0,3}(?:(?:score|is|was|of)\W{1,2}){0,2}(\d\d?)(?:\.\d+)?(?![\w%]|\.\d)"


def _adult_body_mass(value: int) -> str:
    """A child's is coded by percentile, which the titles of Z68.5 spell out."""
    return next(
        (code for least, code in _UPPER_BANDS.items() if value >= least), "Z68.1" if value < 20 else f"Z68.{value}"
    )


_MEASURES: dict[str, Callable[[int], str]] = {
    rf"(?i)\b(?:bmi|body mass index){_VALUE}": _adult_body_mass,
    rf"(?i)\b(?:nihss|nih stroke scale){_VALUE}": "R29.7{:02}".format,
}


def measured(sentences: Sequence[WordSequence], text: str, ontology: Ontology) -> Iterator[Match]:
    for pattern, code_for in _MEASURES.items():
        for sentence in sentences if re.search(pattern, text) else ():
            for found in re.compile(pattern).finditer(text, sentence.words[0].start, sentence.words[-1].end):
                places = [at for at, word in enumerate(sentence.words) if found.start() <= word.start < found.end()]
                if places and (node := ontology.get(code_for(int(found[1])))):
                    said = frozenset(sentence.words[at].sense for at in places)
                    term = Term(Source.LEXICON, tuple(sorted(said)), said, said, entry=node.index, node=node.index)
                    yield Match(sentence, term, frozenset(places), places[0], places[-1], node.index)
