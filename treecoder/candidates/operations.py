"""What the title of an operation or an imaging study tells: its site, and at times its reason."""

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

_OPENING, _MOST_TITLES, _LONGEST_TITLE = 2, 4, 14
_NARRATIVE = re.compile(r"\b(?:was|were|is|patient)\b")


def senses(words: Iterable[Word]) -> frozenset[str]:
    """Not their concepts, by which "sterile" is "sterilization"."""
    return frozenset(word.sense for word in words)


@cache
def listed(kind: str) -> dict[frozenset[str], str]:
    """The phrases in one kind of row of operations.txt, each with the rest of its row's name."""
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
        return is_placed and len(sentence.words) <= _LONGEST_TITLE and not _NARRATIVE.search(document.lower, start, end)

    is_report = document.kind in ("operative", "radiology") or document.sentences[0].section == "procedures"
    found = (sentence for at, sentence in enumerate(sentences if is_report else ()) if is_title(at, sentence))
    return list(islice(found, _MOST_TITLES))


def implied_sites(title: WordSequence) -> Iterator[list[Word]]:
    said = senses(title.words)
    return (normaliser().term_words(site) for name, site in listed("at ").items() if name <= said)


def with_reasons(
    matches: list[Match], named: list[WordSequence], document: Document, ontology: Ontology
) -> list[Match]:
    """In a title, "tubal ligation" is the reason for the encounter and no status."""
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
