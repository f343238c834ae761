"""Gives a condition the site that its phrase lacks: from the end of its list, a run of spinal levels, or the title."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from treecoder.candidates.matching import FILLERS, Match, WordSequence, joined
from treecoder.candidates.narrowing import Narrower
from treecoder.candidates.operations import LONGEST_TITLE, implied_sites, listed, senses
from treecoder.candidates.terms import TermTable
from treecoder.ontology import Node, Ontology
from treecoder.text import Document
from treecoder.text.forms import Connector, stem
from treecoder.text.words import SIDES, SPINAL_LEVELS, Word, normaliser

_DIAGNOSES = ("diagnoses", "admitting", "complaint")
_REQUESTS = ("complaint", "illness")
_LIMB = stem("limb")
_INCIDENTAL = FILLERS.union(map(stem, ("two", "three", "tiny", "diminutive", "dense", "residual", "few", "personal")))


class Placer:
    def __init__(self, ontology: Ontology, table: TermTable, narrower: Narrower) -> None:
        self._ontology, self._table, self._narrower = ontology, table, narrower

    def placed(
        self, matches: list[Match], sentences: Sequence[WordSequence], titles: list[WordSequence], document: Document
    ) -> list[Match]:
        """The note's matches, with each condition that lacks a site moved to the code for its site."""
        own: dict[WordSequence, list[Match]] = defaultdict(list)
        for match in matches:
            own[match.sentence].append(match)
        sections = _REQUESTS if document.kind == "radiology" else _DIAGNOSES
        for sentence in sentences:
            section = document.sentences[document.sentence_at(sentence.words[0].start)].section
            found, in_title = own[sentence], titles if section in sections else []
            found += list(self._other_levels(sentence, found))
            if in_title or section in (*_DIAGNOSES, "assessment"):
                for item, node in self._bare_items(sentence, in_title):
                    found[:] = [each for each in found if not each.positions <= item]
                    if not any(each.exact and each.positions > item for each in found):
                        found.append(sentence.literal_match(item, node.index))
        return [match for found in own.values() for match in found]

    def _bare_items(self, sentence: WordSequence, titles: list[WordSequence]) -> Iterator[tuple[frozenset[int], Node]]:
        """For each item of a list that names a condition without a site: its positions, and its code at the site."""
        words = sentence.words
        cuts = [at for at, word in enumerate(words) if not at or word.connector >= Connector.WITH]
        closing: list[Word] = []
        for start, end in reversed(list(pairwise([*cuts, len(words)]))):
            item = [at for at in range(start, end) if words[at].concept not in _INCIDENTAL]
            bare = [words[at] for at in item]
            if senses(bare) not in listed("needs a site"):
                closing = _closing_site(words[start:end]) or ([] if _sides(words[start:end]) else closing)
            elif node := (
                self._in_limb(bare, closing, _sides(words[start:end]) or _sides(closing))
                if closing
                else self._in_title(bare, titles, _sides(words))
            ):
                yield frozenset(item), node
            if words[start].connector not in (Connector.AND, Connector.COMMA):
                closing = []

    def _in_limb(self, bare: list[Word], closing: list[Word], sides: list[str]) -> Node | None:
        """The condition's code at the site that closes its list."""
        site = [word for word in closing if word.concept not in SIDES]
        return _on_side(self._at_any(bare, [site, site[-1:]]), sides)

    def _in_title(self, bare: list[Word], titles: list[WordSequence], own_sides: list[str]) -> Node | None:
        """The condition's code at a site in the titles. It takes their side too, if it has none of its own."""
        sides = {word.concept: word for title in titles for word in title.words if word.concept in SIDES}
        side = [*sides.values()] if len(sides) == 1 and not own_sides else []
        sited = self._at_any(bare, ([*side, *site] for site in _title_sites(titles))) if side else None
        return sited or _on_side(self._at_any(bare, _title_sites(titles)), _sides(side))

    def _at_any(self, bare: list[Word], sites: Iterable[list[Word]]) -> Node | None:
        """The code for the condition at the first of these sites for which a term matches exactly."""
        said = {word.concept for word in bare}
        for site in (site for site in sites if not said.issuperset(word.concept for word in site)):
            phrase = joined([*site, *bare])
            found = [each for each in phrase.matches(self._table, partial=False) if each.term.is_condition]
            for each in (*found, *self._narrower.narrower(found)):
                if each.node and each.exact and len(each.positions) == len(phrase.words):
                    return self._ontology.at(each.node)
        return None

    def _other_levels(self, sentence: WordSequence, found: list[Match]) -> Iterator[Match]:
        """A match at each spinal level of a run, such as "stenosis at L3-4, L4-5 and L5-S1"."""
        words = sentence.words
        if sentence.where.keys().isdisjoint(SPINAL_LEVELS):
            return
        runs: list[list[range]] = []
        for at in (at for at in range(len(words) - 2) if _is_level(words[at : at + 3])):
            if not runs or runs[-1][-1].stop != at:
                runs.append([])
            runs[-1].append(range(at, at + 3))
        known = {match.node for match in found if match.exact}
        for run in (run for run in runs if len(run) > 1):
            whole = set(range(run[0].start, run[-1].stop))
            for match in (each for each in found if each.exact and each.positions & whole and each.positions - whole):
                condition = sorted(match.positions - whole)
                for level in run:
                    sites = (words[level.start : level.stop], words[level.start : level.start + 1])
                    named = [words[at] for at in condition]
                    node = self._at_any(named, sites) or self._at_any(named[-1:], sites)
                    if node and node.index not in known:
                        known.add(node.index)
                        yield sentence.literal_match(frozenset([*condition, *level]), node.index)


def _on_side(node: Node | None, sides: list[str]) -> Node | None:
    twins = node.twins.items() if node and not node.side else ()
    return next((twin for side, twin in twins if side in sides), node)


def _is_level(words: list[Word]) -> bool:
    """A level such as L4-5 is read as three words: its region and its two ends."""
    return words[0].start == words[-1].start and words[-1].concept in SPINAL_LEVELS


def _in_a_limb(word: Word) -> bool:
    return word.concept == _LIMB or _LIMB in normaliser().broader(word.concept)


def _closing_site(item: list[Word]) -> list[Word]:
    """The side and the part of a limb that end a list: "bursitis, *right shoulder*", "and pain in the *left knee*"."""
    start = max((at for at, word in enumerate(item) if word.concept in SIDES), default=len(item))
    site = item[start:]
    is_set_off = site and (not start or (site[0].connector and item[0].connector == Connector.AND))
    is_site = all(_in_a_limb(word) or word.concept in FILLERS for word in site)
    return site if is_set_off and is_site and _in_a_limb(site[-1]) else []


def _sides(words: list[Word]) -> list[str]:
    return [SIDES[word.concept] for word in words if word.concept in SIDES]


def _title_sites(titles: list[WordSequence]) -> Iterator[list[Word]]:
    """What may be a site: each pair of words and each word of the titles, then the sites that they imply."""
    for title in titles:
        words = title.words[:LONGEST_TITLE]
        yield from (words[at : at + length] for length in (2, 1) for at in range(len(words)))
    for title in titles:
        yield from implied_sites(title)
