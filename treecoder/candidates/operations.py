"""Reads the title of an operation or an imaging study, which gives a site and at times a reason."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from treecoder.candidates.matching import Match, WordSequence
from treecoder.candidates.revisions import current
from treecoder.ontology import Ontology
from treecoder.text import Document, Mention
from treecoder.text.words import Word, normaliser
from treecoder.wordlists import expand, read_rows

_OPENING, _MOST_TITLES = 2, 4
LONGEST_TITLE = 14
"""In words."""
_NARRATIVE = re.compile(r"\b(?:was|were|is|patient)\b")


def senses(words: Iterable[Word]) -> frozenset[str]:
    """The words before stemming. Stems would confuse "sterile" with "sterilization"."""
    return frozenset(word.sense for word in words)


@cache
def listed(kind: str) -> dict[frozenset[str], str]:
    """The phrases on the lines of operations.txt whose name starts with `kind`, each with the rest of that name."""
    rows = (
        (name.removeprefix(kind), row) for name, row in read_rows("lexicon/operations.txt") if name.startswith(kind)
    )
    return {senses(normaliser().term_words(phrase)): name.strip() for name, row in rows for phrase in expand(row)}


def titles(sentences: Sequence[WordSequence], document: Document) -> list[WordSequence]:
    """The sentences that name what was done."""

    def is_title(at: int, sentence: WordSequence) -> bool:
        start, end, section = document.sentences[document.sentence_at(sentence.words[0].start)][:3]
        if document.kind == "radiology":
            return at < _OPENING and section in ("exam", "body")
        is_placed = section == "procedures" or (not at and section == "body" and document.kind == "operative")
        return is_placed and len(sentence.words) <= LONGEST_TITLE and not _NARRATIVE.search(document.lower, start, end)

    if document.kind not in ("operative", "radiology") and document.sentences[0].section != "procedures":
        return []
    return list(islice((sentence for at, sentence in enumerate(sentences) if is_title(at, sentence)), _MOST_TITLES))


def implied_sites(title: WordSequence) -> Iterator[list[Word]]:
    """The sites that an operation implies without naming them, as operations.txt lists them."""
    said = senses(title.words)
    return (normaliser().term_words(site) for name, site in listed("at ").items() if name <= said)


def with_reasons(
    matches: list[Match], named: list[WordSequence], document: Document, ontology: Ontology
) -> list[Match]:
    """Add the diagnosis that each title implies.

    It replaces other matches on its words: as a title, "tubal ligation" is the reason for the encounter, not the
    patient's status.
    """
    if not named or document.kind == "radiology":
        return matches
    is_undiagnosed = document.sections.isdisjoint({"diagnoses", "admitting", "complaint", "assessment"})
    reasons = listed("always ") | (listed("for ") if is_undiagnosed else {})
    for title in named:
        said = list(filter(senses(title.words).issuperset, reasons))
        for name in (name for name in said if not any(name < other for other in said)):
            places = [[at for at, word in enumerate(title.words) if word.sense == sense] for sense in sorted(name)]
            positions = frozenset(title.nearest(each, min(places, key=len)[0]) for each in places)
            if not (node := current(reasons[name], ontology)):
                continue
            reason = title.literal_match(positions, node.index)
            if not Mention(document, *reason.span).cues:
                matches = [each for each in matches if each.sentence is not title or not each.positions <= positions]
                matches.append(reason)
    return matches
