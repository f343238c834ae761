"""Gathers the terms of a release: its titles and inclusion terms, the lexicon, and an alphabetic index if any."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from msgspec.structs import replace

from treecoder.candidates import revisions
from treecoder.candidates.drugs import INTENTS
from treecoder.candidates.terms import NO_NODE, Source, Term
from treecoder.candidates.tumours import BEHAVIOURS
from treecoder.ontology import Node, Ontology, titles
from treecoder.ontology.code_tables import group
from treecoder.ontology.index import Index
from treecoder.text.forms import Connector
from treecoder.text.words import normaliser
from treecoder.wordlists import expand, read_rows

_CAUSE = re.compile(r"^(?:due to|caused by|secondary to) | (?:induced|related|associated)$")
_INITIALS = re.compile(r"[A-Z]{2,4}")
"""Titles such as "PIN" and "MIS" are left out, since a term matches in any case. The lexicon has such short forms."""
_LONGEST_TERM = 12
_MOST_PER_WORDING = 3
FIRST_HALF, SECOND_HALF = slice(13), slice(13, None)
"""The chapters that each of two processes gathers. The first also takes the lexicon, and they finish together."""

Gathered = list[tuple[Term, str]]
"""Terms, each with the text that it was made from."""


class Gatherer:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._words = lru_cache(maxsize=256)(normaliser().term_words)
        self._concepts = cache(lambda text: frozenset([word.concept for word in self._words(text)]))
        self._assumed = cache(self._assumed_below)

    def terms(self, index: Index, second_half: Callable[[], Gathered]) -> Gathered:
        """All the terms, sorted by where they enter the tree.

        `second_half` waits for another process's terms of those chapters. If it gives none, they are gathered here.
        """
        found = [*self._from_lexicon(), *self.from_tree(FIRST_HALF)]
        found += second_half() or self.from_tree(SECOND_HALF)
        # The index lists everyday words too ("Urine", "Social"), so one word counts only if no other term has it.
        known = {concept for term, _ in found for concept in term.concepts}
        found += (
            (term, text)
            for term, text in self._from_index(index)
            if len(term.concepts) > 1 or term.table_row or known.isdisjoint(term.concepts)
        )
        rivals: dict[object, Gathered] = defaultdict(list)
        for term, text in found:
            # "Effusion, other site" leaves one word, as can one reading of a title's "or". That is too little.
            is_remnant = term.source in (Source.TITLE, Source.INCLUSION) and (term.residual or term.narrowed)
            if (2 if is_remnant else 1) <= len(term.concepts) <= _LONGEST_TERM:
                rivals[frozenset(term.concepts), term.cause, max(term.source, Source.INDEX)].append((term, text))
        return sorted((kept for alike in rivals.values() for kept in _ranked(alike)), key=lambda kept: kept[0].entry)

    def _from_lexicon(self) -> Iterator[tuple[Term, str]]:
        for phrase, entry in revisions.conditions(self._ontology, self._concepts):
            yield self._term(Source.LEXICON, phrase, entry, cause=bool(_CAUSE.search(phrase)))
        for behaviour, listed in read_rows("lexicon/neoplasm-kinds.txt"):
            for phrase in expand(listed):
                yield self._term(Source.TUMOUR_KIND, phrase, table_row=(BEHAVIOURS.index(behaviour),))
        for listed, codes in read_rows("lexicon/neoplasm-sites.txt"):
            for phrase in expand(listed):
                yield self._site(phrase, revisions.site_codes(codes, self._ontology))
        for name, listed in read_rows("lexicon/*substances.txt"):
            yield from self._substances(name, listed)

    def _substances(self, name: str, listed: str) -> Iterator[tuple[Term, str]]:
        """The terms on one line of substances.txt. A poison has no code for an adverse effect or underdosing."""
        stem, _, poison = name.partition(" ")
        nodes = [revisions.current(f"{stem}{at + 1}", self._ontology) for at in range(len(INTENTS))]
        coded = INTENTS.index("adverse effect") if poison else len(INTENTS)
        by_intent = tuple(node.index if node and at < coded else NO_NODE for at, node in enumerate(nodes))
        if any(nodes) or stem == "-":
            yield from (self._term(Source.SUBSTANCE, phrase, table_row=by_intent) for phrase in expand(listed))

    def from_tree(self, chapters: slice) -> Iterator[tuple[Term, str]]:
        """The terms that these chapters' titles and inclusion terms give."""
        no_terms, lists_of_things = group("no terms"), group("list of things")
        for node in chain.from_iterable(map(self._stems, self._ontology.root.children[chapters])):
            if node.code in no_terms:
                continue
            named = [(Source.INCLUSION, text) for text in node.terms]
            if not (node.side and None in node.twins) and not node.is_manifestation:
                named.append((Source.TITLE, node.title))
            for source, text in named:
                essential = titles.essential(text)
                is_thing = source == Source.INCLUSION and " " not in essential and node.code in lists_of_things
                if is_thing or _INITIALS.fullmatch(essential) or not titles.is_name(text):
                    continue
                residual = titles.is_residual(text)
                whole, *narrower = titles.wordings(text)
                # A heading's "and" means "or": "Atrial fibrillation and flutter" is no one condition.
                if node.default.stem is node or not narrower:
                    is_one_word = " without " in text and " " not in whole.strip(" ,")  # "Incontinence without ..."
                    yield self._term(source, whole, node, text, residual=residual, narrowed=is_one_word)
                core = self._core(node) & self._concepts(whole) if narrower else frozenset()
                for wording in (each for each in narrower if core <= self._concepts(each)):
                    yield self._term(source, wording, node, text, residual=residual, narrowed=True)

    def _stems(self, node: Node) -> Iterator[Node]:
        """The categories and subcategories below a node."""
        if node.billable or self._ontology.at(node.index + 1).kind == "extension":
            return
        for child in node.children:
            if child.category:
                yield child
            yield from self._stems(child)

    def _core(self, node: Node) -> frozenset[str]:
        """The concepts that all readings of the parent's title share. No reading of this node may leave them out."""
        heading = node.parent.title if node.parent and node.parent.category else ""
        return frozenset.intersection(*map(self._concepts, titles.wordings(heading)))

    def _from_index(self, index: Index) -> Iterator[tuple[Term, str]]:
        for line in index.lines:
            for code in line.codes:
                if entry := self._ontology.nearest(code):
                    residual = " NEC" in line.phrase or "specified" in line.phrase.split()
                    phrase = titles.essential(line.phrase).replace(",", "")
                    yield self._term(
                        Source.INDEX, phrase, entry, line.optional, residual=residual, narrowed=line.borrowed
                    )
        for line in index.sites:
            term, text = self._site(titles.essential(line.phrase), line.codes)
            yield replace(term, residual=True), text

    def _site(self, phrase: str, codes: list[str]) -> tuple[Term, str]:
        nodes = [self._ontology.nearest(code) for code in codes]
        defaults = tuple(node.default.stem.index if node else NO_NODE for node in nodes)
        return self._term(Source.TUMOUR_SITE, phrase, table_row=defaults)

    def _term(
        self, source: Source, text: str, entry: Node | None = None, optional: str = "", **fields: Any
    ) -> tuple[Term, str]:
        """The term for a phrase. The words of the text `optional` may stand among its own."""
        words = self._words(text)
        concepts = tuple(dict.fromkeys(word.concept for word in words))
        if entry and entry.kind == "extension":
            fields["seventh"], entry = entry.code[-1], entry.parent
        if entry:
            node = entry.default.stem
            implied = self._concepts(titles.affirmed(optional)) | self._concepts(titles.affirmed(node.title))
            assumed = self._assumed(entry).difference(concepts)
            fields |= {
                "entry": entry.index,
                "node": node.index,
                "optional": implied.difference(concepts),
                "assumed": len(assumed),
                "connector": int(
                    max((word.connector for word in words if word.connector <= Connector.AND), default=Connector.NONE)
                ),
            }
        senses, forms = frozenset(word.sense for word in words), frozenset(word.form for word in words)
        return Term(source, concepts, senses, forms, **fields), text

    def _assumed_below(self, node: Node) -> frozenset[str]:
        """The concepts that the default code below a node takes for granted."""
        child = node.default_child
        if not child or child.kind == "extension":
            return frozenset()
        added = self._concepts(titles.committed(child.title)) - self._concepts(node.title)
        shared = added and added.intersection(*(self._concepts(titles.affirmed(each.title)) for each in node.children))
        return self._assumed(child) | (added - shared)


def _ranked(rivals: Gathered) -> Iterator[tuple[Term, str]]:
    """Of the terms with the same concepts, keep one for each of the best few codes.

    A term's `rank` counts the better terms that a note's spelling cannot tell it from. Terms for one code are merged.
    """
    if len(rivals) == 1:
        return iter(rivals)
    kept: dict[object, tuple[Term, str]] = {}
    for term, text in sorted(rivals, key=lambda rival: _preference(rival[0])):
        first, first_text = kept.get((term.node, term.table_row), (None, text))
        weak = term.residual or term.narrowed
        alike = [other for other, _ in kept.values() if other is not first and (weak or term.forms <= other.forms)]
        # A phrase listed under two codes earns both, as does an index line with a manifestation code.
        paired = term.source == Source.INDEX and any(kept_text == text for _, kept_text in kept.values())
        if term.source == Source.LEXICON or paired:
            alike = [other for other in alike if other.source != term.source]
        if first and (first.rank or not alike):
            merged = replace(
                first,
                senses=first.senses | term.senses,
                forms=first.forms | term.forms,
                optional=first.optional | term.optional,
                connector=max(first.connector, term.connector),
            )
            kept[term.node, term.table_row] = merged, first_text
        elif not first and len(alike) < _MOST_PER_WORDING and all(other.node for other in alike):
            kept[term.node, term.table_row] = replace(term, rank=len(alike)), text
    return iter(kept.values())


def _preference(term: Term) -> tuple[int, ...]:
    """Sorts the most trusted term first: the lexicon's, then whole and plain ones, then the deeper in the tree."""
    return term.source != Source.LEXICON, term.narrowed, term.residual, term.assumed, term.source, -term.entry
