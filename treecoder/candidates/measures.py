"""Matches for the codes that a number picks: body mass index, stroke scale and weeks of gestation."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from treecoder.candidates.matching import Match, WordSequence
from treecoder.ontology import Ontology
from treecoder.ontology.code_tables import gestation_code
from treecoder.ontology.lineage import counterparts
from treecoder.text import Document

_UPPER_BANDS = {70: "Z68.45", 60: "Z68.44", 50: "Z68.43", 45: "Z68.42", 40: "Z68.41"}
_VALUE = r"\W{0,3}(?:(?:score|is|was|of)\W{1,2}){0,2}(\d\d?(?:\.\d+)?)(?![\w%]|\.\d)"


def _adult_body_mass(value: float) -> str:
    """The Z68 code for an adult's BMI. A child's goes by percentile, and the titles of Z68.5 match that as words."""
    if value < 20:
        return "Z68.18" if value < 18.5 else "Z68.19"
    return next((code for least, code in _UPPER_BANDS.items() if value >= least), f"Z68.{int(value)}")


_MEASURES: dict[str, Callable[[float], str]] = {
    rf"\b(?:bmi|body mass index){_VALUE}": _adult_body_mass,
    rf"\b(?:nihss|nih stroke scale){_VALUE}": lambda score: f"R29.7{int(score):02}",
}


def measured(sentences: Sequence[WordSequence], document: Document, ontology: Ontology) -> Iterator[Match]:
    stated = [
        (found.span(), code_for(float(found[1])))
        for pattern, code_for in _MEASURES.items()
        for found in re.finditer(pattern, document.lower)
    ]
    weeks, span, *_ = document.gestation
    if weeks and span and document.gestation.shows_pregnancy:
        stated.append((span, gestation_code(weeks)))
    starts = [sentence.words[0].start for sentence in sentences]
    for (start, end), code in stated:
        sentence = sentences[max(0, bisect_left(starts, end) - 1)]
        places = [at for at, word in enumerate(sentence.words) if start <= word.start < end]
        if places and (nodes := counterparts(code, ontology)):
            yield sentence.literal_match(frozenset(places), nodes[0].index)
