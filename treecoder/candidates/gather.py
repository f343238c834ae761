"""Gather the terms of a release: its titles and inclusion terms, the lexicon, and an alphabetic index if any."""

import gc
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

from treecoder.candidates import revisions
from treecoder.candidates.drugs import INTENTS
from treecoder.candidates.terms import NO_NODE, Source, Term
from treecoder.candidates.tumours import BEHAVIOURS
from treecoder.ontology import Node, Ontology, load_ontology, titles
from treecoder.ontology.code_tables import group
from treecoder.ontology.index import Index
from treecoder.text.forms import Connector
from treecoder.text.words import normaliser
from treecoder.wordlists import expand, read_rows

_CAUSE = re.compile(r"^(?:due to|caused by|secondary to) | (?:induced|related|associated)$")
_INITIALS = re.compile(r"[A-Z]{2,4}")  # "PIN" and "MIS" would match in any case; the lexicon's short forms do not
_LONGEST_TERM = 12
_MOST_PER_WORDING = 3
_FIRST_HALF, _SECOND_HALF = slice(13), slice(13, None)
"""Of the chapters, cut so that the lexicon and the first take as long as a new process and the second."""


class Gatherer:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._words = lru_cache(maxsize=256)(normaliser().term_words)
        self._concepts = cache(lambda text: frozenset([word.concept for word in self._words(text)]))
        self._assumed = cache(self._assumed_below)

    def terms(self, index: Index) -> list[tuple[Term, str]]:
        """Each term with its text, sorted by where it enters the tree."""
        with _second_process(self._ontology.release) as other_half:
            found = [*self._from_lexicon(), *self.from_tree(_FIRST_HALF)]
            found += other_half() or self.from_tree(_SECOND_HALF)
        # The index files everyday words too ("Urine", "Social"). Alone, a word counts only if nothing else has it.
        known = {concept for term, _ in found for concept in term.concepts}
        found += (
            (term, text)
            for term, text in self._from_index(index)
            if len(term.concepts) > 1 or term.behaviours or known.isdisjoint(term.concepts)
        )
        rivals: dict[object, list[tuple[Term, str]]] = defaultdict(list)
        for term, text in found:
            # One word that is left of "Effusion, other site" or "Cardiac, heart or myocardial failure" names nothing.
            remnant = term.source in (Source.TITLE, Source.INCLUSION) and (term.residual or term.narrowed)
            if remnant < len(term.concepts) <= _LONGEST_TERM:
                rivals[frozenset(term.concepts), term.cause, max(term.source, Source.INDEX)].append((term, text))
        return sorted((kept for alike in rivals.values() for kept in _ranked(alike)), key=lambda kept: kept[0].entry)

    def _from_lexicon(self) -> Iterator[tuple[Term, str]]:
        for phrase, entry in revisions.conditions(self._ontology, self._concepts):
            yield self._term(Source.LEXICON, phrase, entry, cause=bool(_CAUSE.search(phrase)))
        for behaviour, listed in read_rows("lexicon/neoplasm-kinds.txt"):
            for phrase in expand(listed):
                yield self._term(Source.TUMOUR_KIND, phrase, behaviours=(BEHAVIOURS.index(behaviour),))
        for listed, codes in read_rows("lexicon/neoplasm-sites.txt"):
            for phrase in expand(listed):
                yield self._site(phrase, revisions.site_codes(codes, self._ontology))
        for name, listed in read_rows("lexicon/*substances.txt"):
            stem, _, poison = name.partition(" ")
            nodes = [revisions.current(f"{stem}{at + 1}", self._ontology) for at in range(len(INTENTS))]
            by_intent = tuple(
                node.index if node and not (poison and at > 3) else NO_NODE for at, node in enumerate(nodes)
            )
            for phrase in expand(listed) if any(nodes) or stem == "-" else ():
                yield self._term(Source.SUBSTANCE, phrase, behaviours=by_intent)

    def from_tree(self, chapters: slice) -> Iterator[tuple[Term, str]]:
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
                    bared = " without " in text and " " not in whole.strip(" ,")  # "Incontinence without awareness"
                    yield self._term(source, whole, node, text, residual=residual, narrowed=bared)
                core = self._core(node) & self._concepts(whole) if narrower else frozenset()
                for wording in (each for each in narrower if core <= self._concepts(each)):
                    yield self._term(source, wording, node, text, residual=residual, narrowed=True)

    def _stems(self, node: Node) -> Iterator[Node]:
        """The categories and subcategories below a node."""
        for child in (
            node.children if not node.billable and self._ontology.at(node.index + 1).kind != "extension" else ()
        ):
            if child.category:
                yield child
            yield from self._stems(child)

    def _core(self, node: Node) -> frozenset[str]:
        """What every reading of the heading above says, and so no reading of this node may leave out."""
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
        return self._term(Source.TUMOUR_SITE, phrase, behaviours=defaults)

    def _term(
        self, source: Source, text: str, entry: Node | None = None, optional: str = "", **marks: Any
    ) -> tuple[Term, str]:
        words = self._words(text)
        concepts = tuple(dict.fromkeys(word.concept for word in words))
        if entry and entry.kind == "extension":
            marks["seventh"], entry = entry.code[-1], entry.parent
        if entry:
            node = entry.default.stem
            implied = self._concepts(titles.affirmed(optional)) | self._concepts(titles.affirmed(node.title))
            assumed = self._assumed(entry).difference(concepts)
            marks |= {
                "entry": entry.index,
                "node": node.index,
                "optional": implied.difference(concepts),
                "assumed": len(assumed),
                "connector": int(
                    max((word.connector for word in words if word.connector <= Connector.AND), default=Connector.NONE)
                ),
            }
        senses, forms = frozenset(word.sense for word in words), frozenset(word.form for word in words)
        return Term(source, concepts, senses, forms, **marks), text

    def _assumed_below(self, node: Node) -> frozenset[str]:
        """The concepts that the default code below a node takes for granted."""
        child = node.default_child
        if not child or child.kind == "extension":
            return frozenset()
        added = self._concepts(titles.committed(child.title)) - self._concepts(node.title)
        shared = added and added.intersection(*(self._concepts(titles.affirmed(each.title)) for each in node.children))
        return self._assumed(child) | (added - shared)


@contextmanager
def _second_process(release: str) -> Iterator[Callable[[], list[tuple[Term, str]]]]:
    """Starts gathering the second half of the tree, and gives a way to wait for it. If that fails, it has no terms.

    A fork is unsafe beside threads, and `multiprocessing` would run the user's script again.
    """
    script = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; from {__name__} import send; send(sys.argv[1])"
    if getattr(sys, "frozen", False) or not sys.executable or os.cpu_count() == 1:
        yield list
        return
    command = [sys.executable, "-c", script, release]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:

        def received() -> list[tuple[Term, str]]:
            packed, _ = child.communicate()
            return [] if child.returncode else msgpack.decode(packed, type=list[tuple[Term, str]])

        try:
            yield received
        finally:
            child.kill()


def send(release: str) -> None:
    """The second process's work."""
    gc.disable()
    sys.stdout.buffer.write(msgpack.encode(list(Gatherer(load_ontology(release)).from_tree(_SECOND_HALF))))
    sys.stdout.flush()
    os._exit(0)  # freeing a million objects would keep the first process waiting


def _ranked(rivals: list[tuple[Term, str]]) -> Iterator[tuple[Term, str]]:
    """Of the terms with the same concepts, one for each of the best few codes, ranked among those spelt like it."""
    if len(rivals) == 1:
        return iter(rivals)
    kept: dict[object, tuple[Term, str]] = {}
    for term, text in sorted(rivals, key=lambda rival: _doubt(rival[0])):
        first, first_text = kept.get((term.node, term.behaviours), (None, text))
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
            kept[term.node, term.behaviours] = merged, first_text
        elif not first and len(alike) < _MOST_PER_WORDING and all(other.node for other in alike):
            kept[term.node, term.behaviours] = replace(term, rank=len(alike)), text
    return iter(kept.values())


def _doubt(term: Term) -> tuple[int, ...]:
    return term.source != Source.LEXICON, term.narrowed, term.residual, term.assumed, term.source, -term.entry
