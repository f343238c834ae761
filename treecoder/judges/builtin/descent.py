"""Which child fits this mention? Its term and its side say, then a model of what the rest of the note adds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec

from treecoder.candidates.narrowing import VAGUE, expressed, required
from treecoder.judges.builtin.trees import Row, Trees, matrix
from treecoder.ontology import Node, titles
from treecoder.ontology.specificity import fork, is_vaguer
from treecoder.questions import Candidate
from treecoder.text import Document, Mention
from treecoder.text.forms import Connector
from treecoder.text.words import SIDES, Word, normaliser

_ENCOUNTERS = ("sequela", "subsequent", "nonunion", "malunion", "delayed", "open")
_MOST_RELATIVES = 24
_MARGIN = 0.1
"""To add a detail that the note does not mean is worse than to leave one out."""


class Relative(NamedTuple):
    """Another code of the category, as seen from the one that a term names."""

    node: Node
    added: frozenset[str]
    lost: frozenset[str]


class Descent(msgspec.Struct):
    trees: Trees
    moves: dict[str, dict[str, int]]
    """For each code that a term named in the training notes, how often each code was the right one."""

    def choose(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Each candidate, placed by its own words, at the relative that its note best supports."""
        context = Context(candidates)
        offers = [context.offer(candidate, self.moves) for candidate in candidates]
        rows = [row for offer in offers for row in offer.values()]
        odds = iter(self.trees.log_odds(matrix(rows, self.trees.columns)).tolist() if rows else ())
        chosen = []
        for candidate, offer in zip(candidates, offers, strict=True):
            weights = {node: 1 / (1 + math.exp(-next(odds))) for node in offer} or {candidate.node: 1.0}
            best = max(weights, key=lambda node: weights[node] + _MARGIN * (node is candidate.node))
            chosen.append(candidate._replace(node=best, detail=weights[best]))
        return chosen


def by_own_words(candidate: Candidate) -> list[Candidate]:
    """The candidate at the code that its term names, short of a 7th character, on each side that its phrase gives."""
    stem, sides = (candidate.named or candidate.node.default).stem, set(candidate.mention.sides)
    if "bilateral" in sides or len(sides) == 2:
        sides = {"bilateral"} if "bilateral" in stem.twins else {"left", "right"}
    twins = [twin for side, twin in stem.twins.items() if side in sides and not stem.side]
    return [candidate._replace(node=node) for node in twins or [stem]]


def with_seventh(candidate: Candidate) -> Candidate:
    """The 7th character that the mention's surroundings call for, or else the one that the lexicon lists."""
    stem, mention = candidate.node, candidate.mention
    if stem.billable:
        return candidate
    listed = candidate.named.code[7:] if candidate.named else ""
    added = {child: child.title.removeprefix(stem.title) for child in stem.children}
    if "encounter" in added[stem.children[0]]:
        cues = [cue for cue in _ENCOUNTERS if mention.says(cue)]
        fit = {child: sum(cue in words for cue in cues) for child, words in added.items()}
    else:
        fit = {child: _fit(required(child) - required(stem) - VAGUE, mention) for child in added}
    best = max(fit, key=lambda child: (max(fit[child], 0), child.code[-1] == listed, fit[child], child is stem.default))
    return candidate._replace(node=best)


def _fit(added: frozenset[str], mention: Mention) -> int:
    """How much of what a child adds to its parent is said; -1 if any of it is not."""
    return len(added) + 2 * any(SIDES.get(each) == "bilateral" for each in added) if added <= mention.concepts else -1


@lru_cache(maxsize=4096)
def _relatives(stem: Node) -> list[Relative]:
    own, stems = expressed(stem) - VAGUE, {leaf.stem: None for leaf in (stem.category or stem).leaves()}
    return [
        Relative(node, expressed(node).difference(own, VAGUE, SIDES), own.difference(expressed(node), SIDES))
        for node in stems
        if not stem.side or node.side == stem.side
    ]


def _said(words: Iterable[Word]) -> set[str]:
    """The concepts of these words, and of the sites that they lie in."""
    concepts = {word.concept for word in words}
    return concepts.union(*map(normaliser().broader, concepts))


class Context:
    """What a note says, ever further from a mention: in its phrase, its sentence, its problem, and anywhere."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates = [each for each in candidates if each.exact and each.mention.status != "negated"]
        self._relatives: dict[Node, list[Relative]] = {}

    @cached_property
    def _document(self) -> Document:
        return self._candidates[0].mention.document

    @cached_property
    def _sentences(self) -> list[set[str]]:
        """Without the words that a denial reaches."""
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
    def _note(self) -> Counter[str]:
        return Counter(concept for said in self._sentences for concept in said)

    @cached_property
    def _problems(self) -> dict[int, set[str]]:
        problems: dict[int, set[str]] = defaultdict(set)
        for sentence, said in zip(self._document.sentences, self._sentences, strict=True):
            problems[sentence.problem] |= said
        return problems

    @cached_property
    def _claimed(self) -> set[str]:
        """The concepts that are part of some condition's name."""
        return {concept for candidate in self._candidates for concept in candidate.wording.split()}

    @cached_property
    def _conclusions(self) -> set[str]:
        sentences = zip(self._document.sentences, self._sentences, strict=True)
        return set().union(
            *(
                said
                for sentence, said in sentences
                if sentence.section in ("diagnoses", "assessment", "procedures", "complaint")
            )
        )

    @cached_property
    def _problem_lengths(self) -> Counter[int]:
        return Counter(sentence.problem for sentence in self._document.sentences)

    @cached_property
    def _categories(self) -> dict[Node | None, tuple[set[str], Counter[Node]]]:
        """For each category, what the sentences that name it say, and the codes that their terms name."""
        categories: dict[Node | None, tuple[set[str], Counter[Node]]] = defaultdict(lambda: (set(), Counter()))
        for candidate in self._candidates:
            said, named = categories[candidate.node.category]
            said |= self._sentences[candidate.mention.sentence_index]
            named[candidate.node] += 1
        return categories

    @cached_property
    def _sides(self) -> dict[str, Counter[str]]:
        """For each concept, the sides said just before it: "the left knee"."""
        sides: dict[str, Counter[str]] = defaultdict(Counter)
        for words in self._document.words:
            for at in (at for at, word in enumerate(words) if word.concept in SIDES):
                for concept in _said(words[at + 1 : at + 4]):
                    sides[concept][SIDES[words[at].concept]] += 1
        return sides

    def offer(self, candidate: Candidate, moves: dict[str, dict[str, int]]) -> dict[Node, Row]:
        """The features of each code that the candidate may move to; empty if there is nothing to choose."""
        stem, mention = candidate.node, candidate.mention
        if not candidate.exact or mention.status in ("negated", "family"):
            return {}
        known = moves.get(stem.code, {})
        if stem not in self._relatives:
            self._relatives[stem] = sorted(self._supported(stem, known), key=lambda each: len(each.lost))[
                :_MOST_RELATIVES
            ]
        relatives = self._relatives[stem]
        if len(relatives) < 2:
            return {}
        words = self._document.words[mention.sentence_index]
        own = {word.concept for word in words if mention.start <= word.start < mention.end}
        reaches = {
            "phrase": _said(_phrase(words, mention)),
            "sentence": self._sentences[mention.sentence_index],
            "next sentence": self._sentences[mention.sentence_index : mention.sentence_index + 2][-1],
            "problem": self._problems[mention.sentence.problem],
            "conclusions": self._conclusions,
            "category": self._categories[stem.category][0],
        }
        shared = {
            "relatives": len(relatives),
            "seen": sum(known.values()),
            "stays": (known.get(stem.code, 0) + 1) / (sum(known.values()) + 2),
            "from default": stem is (stem.category or stem).default.stem,
            "from unspecified": "nspecified" in stem.title,
            "from other": titles.is_residual(stem.title),
            "from sided": bool(stem.side),
            "rank": mention.rank,
            "plural": mention.words.endswith("s") and not mention.words.endswith(("is", "us", "ss")),
            "words": len(own),
            "problem length": self._problem_lengths[mention.sentence.problem],
            "heads problem": mention.heads_problem,
            "note length": len(self._sentences),
            f"chapter {stem.chapter.code}": 1,
        }
        offer = {each.node: shared | self._describe(stem, each, own, reaches, known) for each in relatives}
        best = {name: max(row.get(name, 0) for row in offer.values()) for name in ("support", "side support")}
        return {
            node: row | {f"{name} behind": most - row.get(name, 0) for name, most in best.items()}
            for node, row in offer.items()
        }

    def _supported(self, stem: Node, known: dict[str, int]) -> Iterator[Relative]:
        said, sides = self._note.keys(), self._document.sides
        named = self._categories[stem.category][1]
        for relative in _relatives(stem):
            node, added, lost = relative
            if (
                node.side
                and not stem.side
                and not sides[node.side]
                and not (node.side == "bilateral" and len(sides) > 1)
            ):
                continue
            is_said = (not lost or (added and len(lost) <= 2)) and 2 * len(added & said) >= len(added)
            if node is stem or node in named or known.get(node.code, 0) > 1 or is_said:
                yield relative

    def _describe(
        self, stem: Node, relative: Relative, own: set[str], reaches: dict[str, set[str]], known: dict[str, int]
    ) -> Row:
        node, added, lost = relative
        named = self._categories[stem.category][1]
        row: Row = {
            "same": node is stem,
            "twin": node in stem.twins.values(),
            "narrows": is_vaguer(stem, node),
            "widens": is_vaguer(node, stem),
            "fork": 0 if node is stem else len(stem.path) - len(fork(stem, node)[0].path) + 1,
            "added": len(added),
            "lost": len(lost),
            "lost own": len(lost & own),
            "other": titles.is_residual(node.title),
            "unspecified": node.title.lower().count("unspecified"),
            "named": named[node] - (node is stem),
            "twin named": sum(named[twin] for twin in node.twins.values() if twin is not stem),
            "moved": (known.get(node.code, 0) + 0.1) / (sum(known.values()) + 1),
            "sided": bool(node.side) and not stem.side,
        }
        if added:
            row |= {f"added in {name}": len(added & said) / len(added) for name, said in reaches.items()}
            row["added in note"] = sum(concept in self._note for concept in added) / len(added)
            row["added is site"] = sum(
                concept in self._sides or bool(normaliser().broader(concept)) for concept in added
            ) / len(added)
            row["added is claimed"] = len(added & self._claimed) / len(added)
            row["added often"] = min(self._note[concept] for concept in added) / len(self._sentences) ** 0.5
            row["support"] = sum(row[f"added in {name}"] for name in (*reaches, "note")) + min(len(added), 3) / 10
        if node.side and not stem.side:
            sides = self._document.sides
            at_site = sum((self._sides[each] for each in expressed(node) | own if each in self._sides), Counter())
            concept = next(concept for concept, side in SIDES.items() if side == node.side)
            for name, said in reaches.items():
                row[f"side in {name}"] = (concept in said) / max(1, len(said.intersection(SIDES)))
            row["side in note"], row["side said"] = sides[node.side] / sides.total(), sides[node.side]
            row["side at site"], row["side said at site"] = (
                at_site[node.side] / (at_site.total() + 0.5),
                at_site[node.side],
            )
            row["both at site"] = node.side == "bilateral" and min(at_site["left"], at_site["right"])
            row["side support"] = sum(row[f"side in {name}"] for name in (*reaches, "note")) + 2 * row["side at site"]
        return row


def _phrase(words: list[Word], mention: Mention) -> list[Word]:
    """The words of the mention's own item, between commas or conjunctions."""
    cuts = [at for at, word in enumerate(words) if word.connector >= Connector.AND]
    first = max((at for at in cuts if words[at].start <= mention.start), default=0)
    return words[first : min((at for at in cuts if words[at].start >= mention.end), default=len(words))]
