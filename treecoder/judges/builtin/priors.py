"""What a set of labelled notes teaches: which codes its coders give for which words, and how often."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from treecoder.candidates.scoring import FEATURE_COUNT
from treecoder.ontology import Node, Ontology
from treecoder.questions import Candidate
from treecoder.text import Document, Mention
from treecoder.text.forms import Connector
from treecoder.text.words import NEGATION

_LEAST_SEEN = 2
_LEAST_SUPPORT = 3
_LEAST_PRECISION = 0.33
_PHRASES_FOR_A_CODE = 4
_CHAPTERS = [str(number) for number in range(1, 23)]


class Observed(NamedTuple):
    """What weights score, and are fitted on."""

    document: Document
    candidates: dict[Node, list[Candidate]]
    """For each code, best first."""
    phrases: dict[str, tuple[int, int]]
    """Each word, and each pair of close words, with the first place where it stands."""


class Tally(msgspec.Struct, array_like=True):
    """Over the notes where something was a candidate: their number, the hits, and the hits expected from its scores."""

    seen: int = 0
    hits: int = 0
    expected: float = 0.0

    def features(self, score: float) -> list[float]:
        lift = math.log((self.hits + 1) / (self.expected + 1))
        return [math.log1p(self.seen), lift, (self.hits + 2 * score) / (self.seen + 2)]


class Priors(msgspec.Struct):
    tallies: dict[str, Tally]
    frequencies: dict[str, float]
    phrases: dict[str, dict[str, Tally]]
    """Stemmed words that point to a code although no term says so."""

    def rows(self, note: Observed, ontology: Ontology) -> tuple[list[list[Candidate]], list[list[float]]]:
        """For each code that was found or that a learnt phrase suggests: its candidates and its features."""
        candidates = dict(note.candidates)
        learnt: dict[Node, Tally] = {}
        for phrase, span in note.phrases.items():
            for code, tally in self.phrases.get(phrase, {}).items():
                if (node := ontology.get(code)) and node.billable:
                    learnt[node] = max(tally, learnt.get(node, tally), key=_precision)
                    candidates.setdefault(node, [Candidate(Mention(note.document, *span), node, 0.001, exact=False)])
        in_category: dict[Node | None, list[Candidate]] = defaultdict(list)
        at_start: dict[int, list[Candidate]] = defaultdict(list)
        for best, *_ in candidates.values():
            in_category[best.node.category].append(best)
            at_start[best.mention.start].append(best)
        rows, length = [], len(note.document.text)
        for node, found in candidates.items():
            best, tally = found[0], learnt.get(node, Tally())
            row = [
                math.log(best.score / (1 - best.score)),
                best.score,
                best.exact,
                math.log1p(sum(candidate.exact for candidate in found)),
                math.log1p(sum(candidate.score for candidate in found)),
                _best_rival(node, in_category[node.category], exact=True),
                _best_rival(node, in_category[node.category], exact=False),
                _best_rival(node, at_start[best.mention.start], exact=True),
                min(candidate.mention.start for candidate in found) / length,
                max(candidate.mention.start for candidate in found) / length,
                math.log(min(max(length, 500), 10_000)),
                math.log1p(500 * self.frequencies.get(node.code, 0)),
                _precision(tally),
                math.log1p(tally.hits),
                *(node.chapter.code == chapter for chapter in _CHAPTERS),
            ]
            for key in _keys(best):
                row += self.tallies.get(key, Tally()).features(best.score)
            rows.append(row + list(best.features[:FEATURE_COUNT] or [0.0] * FEATURE_COUNT))
        return list(candidates.values()), rows


def learn_priors(notes: Sequence[Observed], golds: Sequence[set[Node]]) -> Priors:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for note, gold in zip(notes, golds, strict=True):
        for node, (best, *_) in note.candidates.items():
            for key in _keys(best):
                tally = tallies[key]
                tally.seen += 1
                tally.hits += node in gold
                tally.expected = round(tally.expected + best.score, 2)
    frequencies = Counter(node.code for gold in golds for node in gold)
    return Priors(
        {
            key: tally
            for key, tally in tallies.items()
            if tally.seen >= _LEAST_SEEN and tally.hits + tally.expected > 0.3
        },
        {code: round(count / len(golds), 4) for code, count in sorted(frequencies.items()) if count >= _LEAST_SEEN},
        _learn_phrases(notes, golds),
    )


def _learn_phrases(notes: Sequence[Observed], golds: Sequence[set[Node]]) -> dict[str, dict[str, Tally]]:
    """For each code, the phrases that best tell the notes where it was given but had no exact candidate."""
    having: dict[str, set[int]] = defaultdict(set)
    found: dict[Node, set[int]] = defaultdict(set)
    missed: dict[Node, set[int]] = defaultdict(set)
    for at, (note, gold) in enumerate(zip(notes, golds, strict=True)):
        for phrase in note.phrases:
            having[phrase].add(at)
        for node, candidates in note.candidates.items():
            if any(candidate.exact for candidate in candidates):
                found[node].add(at)
        for node in gold:
            if at not in found[node]:
                missed[node].add(at)
    learnt: dict[str, dict[str, Tally]] = defaultdict(dict)
    for node in sorted(missed, key=lambda node: node.index):
        shared = Counter(phrase for at in sorted(missed[node]) for phrase in notes[at].phrases)
        options = {
            phrase: Tally(len(having[phrase]) - len(having[phrase] & found[node]), hits)
            for phrase, hits in shared.items()
            if hits >= _LEAST_SUPPORT
        }
        left = set(missed[node])
        for phrase in sorted(options, key=lambda phrase: -_precision(options[phrase]))[:_PHRASES_FOR_A_CODE]:
            if _precision(options[phrase]) >= _LEAST_PRECISION and len(left & having[phrase]) >= _LEAST_SEEN:
                learnt[phrase][node.code] = options[phrase]
                left -= having[phrase]
    return dict(learnt)


def observe(document: Document, candidates: dict[Node, list[Candidate]]) -> Observed:
    phrases = {}
    for words in reversed(document.words):
        before = None
        for word in words:
            if word.concept == NEGATION or not word.concept[0].isalpha():
                before = None
                continue
            phrases[word.concept] = word.start, word.end
            if before and word.connector <= Connector.OF:
                phrases[" ".join(sorted((before.concept, word.concept)))] = before.start, word.end
            before = word
    return Observed(document, candidates, phrases)


def _keys(candidate: Candidate) -> list[str]:
    """What a candidate's record is kept under, from the narrowest to the widest."""
    code, kind = candidate.node.code, "+" if candidate.exact else "?"
    return [f"{code}{kind}{candidate.wording}", f"{code}{kind}", f"{code[:3]}*{kind}"]


def _precision(tally: Tally) -> float:
    return tally.hits / (tally.seen + 3)


def _best_rival(node: Node, candidates: list[Candidate], exact: bool) -> float:
    return max(
        (candidate.score for candidate in candidates if candidate.node is not node and candidate.exact == exact),
        default=0.0,
    )
