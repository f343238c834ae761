"""Matches that a number makes, where words cannot."""

import re
from collections.abc import Callable, Iterator, Sequence

from treecoder.candidates.matching import Match, WordSequence
from treecoder.ontology import Ontology
from treecoder.text import Document

_UPPER_BANDS = {70: "Z68.45", 60: "Z68.44", 50: "Z68.43", 45: "Z68.42", 40: "Z68.41"}
_DATED = r"\b(?:(?:gestational|sonographic) age|ega|gw|iup|pregnancy|gestation)"
_DATED += r"\W{1,3}(?:(?:by \w+|is|of|at|about|approximately)\W{1,2}){0,3}"
_WEEKS = r"([1-4]?\d)(?:\.\d|(?:[ +-]| and )\d/[27])?[ -]?(?:weeks?|wks?)\b"
_OF_GESTATION = r"(?:['’]|,? (?:and )?\d days?)? (?:(?:of )?gestation|pregnant|along|by (?:dates|lmp))"
_VALUE = r"\W{0,3}(?:(?:score|is|was|of)\W{1,2}){0,2}(\d\d?)(?:\.\d+)?(?![\w%]|\.\d)"


def _adult_body_mass(value: int) -> str:
    """A child's is coded by percentile, which the titles of Z68.5 spell out."""
    return next(
        (code for least, code in _UPPER_BANDS.items() if value >= least), "Z68.1" if value < 20 else f"Z68.{value}"
    )


def _gestation(weeks: int) -> str:
    return "Z3A.01" if weeks < 8 else "Z3A.49" if weeks > 42 else f"Z3A.{weeks:02}"


_MEASURES: dict[str, Callable[[int], str]] = {
    rf"(?i)\b(?:bmi|body mass index){_VALUE}": _adult_body_mass,
    rf"(?i)\b(?:nihss|nih stroke scale){_VALUE}": "R29.7{:02}".format,
    rf"(?i){_DATED}{_WEEKS}(?! (?:ago|post))": _gestation,
    rf"(?i)(?<![\d/.-]){_WEEKS}{_OF_GESTATION}": _gestation,
}


def measured(sentences: Sequence[WordSequence], document: Document, ontology: Ontology) -> Iterator[Match]:
    text = document.text
    for pattern, code_for in _MEASURES.items():
        for sentence in sentences if re.search(pattern, text) else ():
            for found in re.compile(pattern).finditer(text, *sentence.extent(document)):
                places = [at for at, word in enumerate(sentence.words) if found.start() <= word.start < found.end()]
                if places and (node := ontology.get(code_for(int(found[1])))):
                    yield sentence.literal_match(frozenset(places), node.index)
