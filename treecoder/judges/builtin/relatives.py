"""The features of the descent: the other codes of a mention's category, and what the note says for each.

Stored weights know each feature by its name.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from treecoder.candidates.narrowing import VAGUE, expressed
from treecoder.guidelines.worksheet import words_of
from treecoder.judges.builtin.reading import EXACT
from treecoder.judges.builtin.trees import Row
from treecoder.ontology import Node, titles
from treecoder.ontology.specificity import fork, is_vaguer
from treecoder.questions import Candidate
from treecoder.text import CONCLUSIONS, Document, Mention
from treecoder.text.forms import Connector
from treecoder.text.forms import stem as stem_of
from treecoder.text.words import SIDES, Word, normaliser

_CONCEPTS = {side: concept for concept, side in SIDES.items()}
_CONCLUDING = ("diagnoses", "assessment", "procedures", "complaint")
_LISTS = {*CONCLUSIONS, "past", "problems", "body"}
_REPORTS = ("operative", "radiology", "pathology")
_FINGERS = frozenset(map(stem_of, ("index", "middle", "ring", "little")))
_MOST_RELATIVES = 16


class Relative(msgspec.Struct, frozen=True, gc=False):
    """Another code of the category, as seen from the one that a term names."""

    node: Node
    added: frozenset[str]
    """The concepts that its title has and the named code's lacks."""
    lost: frozenset[str]
    """The concepts that the named code's title has and its own lacks."""
    side: str | None
    """The side that it adds."""


class Stretch(NamedTuple):
    """What some of a note's sentences say."""

    said: Counter[str]
    """For each concept, the number of sentences that say it."""
    concluded: set[str]
    """The concepts said in the diagnoses, the assessment, the procedures or the complaint."""
    sides: Counter[str]
    sides_at: dict[str, Counter[str]]
    """For each concept, the sides said just before it: "the left knee"."""


class Category(NamedTuple):
    """What the note says about one category."""

    said: set[str]
    """The concepts of the sentences that name one of its codes."""
    named: Counter[Node]
    """How many candidates name each code."""
    items: Stretch
    """Those of its sentences that are items in a list of diagnoses."""


@lru_cache(maxsize=4096)
def _relatives(stem: Node) -> list[Relative]:
    own = expressed(stem) - VAGUE
    return [
        Relative(
            node,
            _interned(expressed(node).difference(own, VAGUE, SIDES)),
            _interned(own.difference(expressed(node), SIDES)),
            None if stem.side else node.side,
        )
        for node in (stem.category or stem).stems()
        if not stem.side or node.side == stem.side
    ]


@lru_cache(maxsize=1 << 14)
def _interned(concepts: frozenset[str]) -> frozenset[str]:
    """One shared copy of each set. Most are equal to another, and the copies would slow every garbage collection."""
    return concepts


def _said(words: Iterable[Word]) -> set[str]:
    """The concepts of these words, and of the sites that they lie in."""
    concepts = {word.concept for word in words}
    return concepts.union(*map(normaliser().broader, concepts))


class Context:
    """What a note says at each distance from a mention: in its phrase, its sentence, its problem, and anywhere."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates = [each for each in candidates if each.exact and each.mention.status != "negated"]
        self._offers: dict[Node, dict[Relative, Row]] = {}

    @cached_property
    def _document(self) -> Document:
        return self._candidates[0].mention.document

    @cached_property
    def _sentences(self) -> list[set[str]]:
        """The concepts of each sentence, without those that it denies."""
        said = []
        for index, words in enumerate(self._document.words):
            denials = [scope for scope in self._document.scopes(index) if scope.kind in ("negated", "excluded")]
            said.append(
                _said(w for w in words if not any(s.covers(w.start, w.end) for s in denials))
                if denials
                else _said(words)
            )
        return said

    @cached_property
    def _items(self) -> set[int]:
        """The sentences that list a diagnosis, whose details no other diagnosis may borrow.

        In "1. Gout. 2. Left knee osteoarthritis." the gout has no site. A report has no such sentences, since all of it
        is about one place in the body.
        """
        if self._document.kind in _REPORTS:
            return set()
        diagnoses = (each.mention for each in self._candidates if "symptom" not in each.node.groups)
        return {each.sentence_index for each in diagnoses if each.section in _LISTS and each.is_listed}

    @cached_property
    def _shared(self) -> Stretch:
        """The sentences from which any diagnosis may take details."""
        return self._stretch(index for index in range(len(self._sentences)) if index not in self._items)

    def _stretch(self, sentences: Iterable[int]) -> Stretch:
        stretch = Stretch(Counter(), set(), Counter(), defaultdict(Counter))
        for index in sentences:
            words = self._document.words[index]
            stretch.said.update(self._sentences[index])
            if self._document.sentences[index].section in _CONCLUDING:
                stretch.concluded.update(self._sentences[index])
            for at in (at for at, word in enumerate(words) if word.concept in SIDES):
                stretch.sides[SIDES[words[at].concept]] += 1
                for concept in _said(words[at + 1 : at + 4]):
                    stretch.sides_at[concept][SIDES[words[at].concept]] += 1
        return stretch

    @cached_property
    def _problems(self) -> dict[int, set[str]]:
        problems: dict[int, set[str]] = defaultdict(set)
        for index, sentence in enumerate(self._document.sentences):
            if index not in self._items or index == sentence.problem:
                problems[sentence.problem] |= self._sentences[index]
        return problems

    @cached_property
    def _claimed(self) -> set[str]:
        """The concepts that are part of some condition's name."""
        return {concept for candidate in self._candidates for concept in candidate.wording.split()}

    @cached_property
    def _complications(self) -> set[str]:
        """The concepts of the other conditions.

        Diabetes may not move to a code with one of these: that condition is scored by itself, and the guidelines then
        combine the two.
        """
        others = (each for each in self._candidates if "diabetes" not in each.node.groups and each.score >= EXACT)
        return {concept for candidate in others for concept in candidate.wording.split()}

    @cached_property
    def _problem_lengths(self) -> Counter[int]:
        return Counter(sentence.problem for sentence in self._document.sentences)

    @cached_property
    def _categories(self) -> dict[Node | None, Category]:
        grouped: dict[Node | None, list[Candidate]] = defaultdict(list)
        for candidate in self._candidates:
            grouped[candidate.node.category].append(candidate)
        categories = {}
        for category, candidates in grouped.items():
            sentences = {each.mention.sentence_index for each in candidates}
            said = set().union(*(self._sentences[index] for index in sentences))
            named = Counter(each.node for each in candidates)
            categories[category] = Category(said, named, self._stretch(sentences & self._items))
        return categories

    def offer(self, candidate: Candidate, moves: dict[str, dict[str, int]]) -> dict[Node, Row]:
        """The features of each code that the candidate may move to; empty if there is nothing to choose."""
        stem, mention = candidate.node, candidate.mention
        if not candidate.exact or mention.status in ("negated", "family"):
            return {}
        if stem not in self._offers:
            known = moves.get(stem.code, {})
            relatives = self._likeliest(stem, known)
            self._offers[stem] = {each: self._by_note(stem, each, known) for each in relatives if len(relatives) > 1}
        if not self._offers[stem]:
            return {}
        words = self._document.words[mention.sentence_index]
        own = {word.concept for word in words_of(mention)}
        index, following = mention.sentence_index, min(mention.sentence_index + 1, len(self._sentences) - 1)
        reaches = {
            "phrase": _said(_phrase(words, mention)),
            "sentence": self._sentences[index],
            "next sentence": set() if following in self._items else self._sentences[following],
            "problem": self._problems[mention.sentence.problem] | self._sentences[index],
        }
        shared: Row = {
            "relatives": len(self._offers[stem]),
            "rank": mention.rank,
            "plural": mention.words.endswith("s") and not mention.words.endswith(("is", "us", "ss")),
            "words": len(own),
            "problem length": self._problem_lengths[mention.sentence.problem],
            "heads problem": mention.heads_problem,
        }
        offer = {
            relative.node: row | shared | _support(relative, reaches, row) | {"lost own": len(relative.lost & own)}
            for relative, row in self._offers[stem].items()
            if not (row["named"] and relative.lost & own)  # two conditions of one category, each with its own words
        }
        for name in ("support", "side support"):
            most = max(row[name] for row in offer.values())
            for row in offer.values():
                row[f"{name} behind"] = most - row[name]
        return offer

    def _likeliest(self, stem: Node, known: dict[str, int]) -> list[Relative]:
        """The code itself, then the relatives that this note or the training notes support best."""
        own, named, items = self._categories[stem.category]
        said, sides = own.union(self._shared.said), self._shared.sides + items.sides
        supported = []
        for relative in _relatives(stem):
            node, added, lost, side = astuple(relative)
            if side and not sides[side] and not (side == "bilateral" and len(sides) > 1):
                continue
            is_said = said >= added if lost else 2 * len(said & added) >= len(added)
            # The training notes alone add a detail only if their coders gave it more often than not.
            is_usual = known.get(node.code, 0) > max(1, known.get(stem.code, 0) * (bool(added) and not said & added))
            if node not in named and not said >= added & _FINGERS:  # only the note can say which finger
                continue
            if "diabetes" in stem.groups and node is not stem and added & self._complications:
                continue
            if node is stem or node in named or is_usual or (is_said and len(lost) <= 2 * bool(added)):
                supported.append(relative)
        supported.sort(
            key=lambda each: (each.node is not stem, each.node not in named, len(each.lost), len(each.added - said))
        )
        return supported[:_MOST_RELATIVES]

    def _by_note(self, stem: Node, relative: Relative, known: dict[str, int]) -> Row:
        """The features that are the same wherever in the note the mention stands."""
        node, added, lost, side = astuple(relative)
        (said, named, items), shared, seen = self._categories[stem.category], self._shared, sum(known.values())
        row: Row = _kinship(stem, node) | {
            "added": len(added),
            "lost": len(lost),
            "note length": len(self._sentences),
            "seen": seen,
            "stays": (known.get(stem.code, 0) + 1) / (seen + 2),
            "moved": (known.get(node.code, 0) + 0.1) / (seen + 1),
            "named": named[node] - (node is stem),
            "twin named": sum(named.get(twin, 0) for twin in node.twins.values() if twin is not stem),
            "support": min(len(added), 3) / 10,
            "side support": 0,
        }
        if added:
            sited = (each in shared.sides_at or each in items.sides_at or normaliser().broader(each) for each in added)
            row["added is site"] = sum(map(bool, sited)) / len(added)
            row["added is claimed"] = len(added & self._claimed) / len(added)
            row["added often"] = (
                min(shared.said[each] + items.said[each] for each in added) / len(self._sentences) ** 0.5
            )
        if side:
            sides = shared.sides + items.sides
            sites = [by.sides_at[each] for by in (shared, items) for each in expressed(node) if each in by.sides_at]
            at_site = {each: sum(site[each] for site in sites) for each in SIDES.values()}
            row |= {
                "side share": sides[side] / sides.total(),
                "side said": sides[side],
                "side said at site": at_site[side],
            }
            row["side at site"] = at_site[side] / (sum(at_site.values()) + 0.5)
            row["both at site"] = side == "bilateral" and min(at_site["left"], at_site["right"])
            row["side support"] = 2 * row["side at site"] + row["side share"]
        asked = added.union(SIDES)
        in_note = {each for each in asked if each in shared.said or each in said}
        concluded = {each for each in asked if each in shared.concluded or each in items.concluded}
        return row | _support(relative, {"conclusions": concluded, "category": said, "note": in_note}, row)


@lru_cache(maxsize=1 << 13)
def _kinship(stem: Node, node: Node) -> Row:
    """The features that depend only on the two codes."""
    return {
        "from default": stem is (stem.category or stem).default.stem,
        "from unspecified": "nspecified" in stem.title,
        "from other": titles.is_residual(stem.title),
        "from sided": bool(stem.side),
        f"chapter {stem.chapter.code}": 1,
        "same": node is stem,
        "twin": node in stem.twins.values(),
        "narrows": is_vaguer(stem, node),
        "widens": is_vaguer(node, stem),
        "fork": 0 if node is stem else len(stem.path) - len(fork(stem, node)[0].path) + 1,
        "other": titles.is_residual(node.title),
        "unspecified": node.title.lower().count("unspecified"),
        "sided": bool(node.side) and not stem.side,
    }


def _support(relative: Relative, reaches: dict[str, set[str]], so_far: Row) -> Row:
    """How much of what the relative adds, and of its side, each stretch of the note says."""
    row: Row = {"support": so_far["support"], "side support": so_far["side support"]}
    for name, said in reaches.items():
        if relative.added:
            row[f"added in {name}"] = share = len(relative.added & said) / len(relative.added)
            row["support"] += share
        if relative.side and _CONCEPTS[relative.side] in said:
            row[f"side in {name}"] = share = 1 / len(said.intersection(SIDES))
            row["side support"] += share
    return row


def _phrase(words: list[Word], mention: Mention) -> list[Word]:
    """The words of the mention's own item, between commas or conjunctions."""
    cuts = [at for at, word in enumerate(words) if word.connector >= Connector.AND]
    first = max((at for at in cuts if words[at].start <= mention.start), default=0)
    return words[first : min((at for at in cuts if words[at].start >= mention.end), default=len(words))]
