"""Counts from the training notes: which codes their coders gave for which words, and how often."""

import math
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from treecoder.candidates.scoring import FEATURE_COUNT
from treecoder.ontology import Node
from treecoder.questions import Candidate, Case
from treecoder.text import Mention
from treecoder.text.forms import Connector
from treecoder.text.words import NEGATION

_CHAPTERS = [str(number) for number in range(1, 23)]
PRIOR_FEATURES = 14 + len(_CHAPTERS) + 9 + FEATURE_COUNT

Codes = dict[Node, list[Candidate]]


class Tally(msgspec.Struct, array_like=True):
    """The record of a code or a phrase in the training notes."""

    seen: int = 0
    """The notes in which it was a candidate."""
    hits: int = 0
    """Those of them whose gold had the code."""
    expected: float = 0.0
    """The hits that its candidates' scores predicted."""

    @property
    def precision(self) -> float:
        return self.hits / (self.seen + 3)

    def features(self, score: float) -> list[float]:
        lift = math.log((self.hits + 1) / (self.expected + 1))
        return [math.log1p(self.seen), lift, (self.hits + 2 * score) / (self.seen + 2)]


class Priors(msgspec.Struct):
    tallies: dict[str, Tally]
    """By the keys of `tally_keys`."""
    frequencies: dict[str, float]
    phrases: dict[str, dict[str, Tally]]
    """For stemmed words that pointed to a code although no term has them: the tally for each such code."""

    def with_learnt(self, codes: Codes, case: Case) -> tuple[Codes, dict[Node, Tally]]:
        """Add a candidate for each code that a learnt phrase points to.

        Also gives the tally of each one's best phrase.
        """
        learnt: dict[Node, Tally] = {}
        added: Codes = {}
        for phrase, start, end in phrases_in(case, codes):
            for code, tally in self.phrases.get(phrase, {}).items():
                node = case.ontology.first_billable(code)
                if node and (node not in learnt or tally.precision > learnt[node].precision):
                    learnt[node] = tally
                    added[node] = [Candidate(Mention(case.document, start, end), node, 0.001, exact=False)]
        return added | codes, learnt

    def rows(self, codes: Codes, learnt: dict[Node, Tally]) -> list[list[float]]:
        """The features of each code, whose candidates come best first. Stored weights rely on the features' order."""
        in_category: dict[Node | None, list[Candidate]] = defaultdict(list)
        at_start: dict[int, list[Candidate]] = defaultdict(list)
        for node, (best, *_) in codes.items():
            in_category[node.category].append(best)
            at_start[best.mention.start].append(best)
        rows = []
        for node, found in codes.items():
            best, tally = found[0], learnt.get(node, Tally())
            length = len(best.mention.document.text)
            row = [
                math.log(best.score / (1 - best.score)),
                best.score,
                best.exact,
                math.log1p(sum(candidate.exact for candidate in found)),
                math.log1p(sum(candidate.score for candidate in found)),
                _best_rival(best, in_category[node.category], exact=True),
                _best_rival(best, in_category[node.category], exact=False),
                _best_rival(best, at_start[best.mention.start], exact=True),
                min(candidate.mention.start for candidate in found) / length,
                max(candidate.mention.start for candidate in found) / length,
                math.log(min(max(length, 500), 10_000)),
                math.log1p(500 * self.frequencies.get(node.code, 0)),
                tally.precision,
                math.log1p(tally.hits),
                *map(node.chapter.code.__eq__, _CHAPTERS),
            ]
            for key in tally_keys(node, best):
                row += self.tallies.get(key, Tally()).features(best.score)
            rows.append(row + list(best.features[:FEATURE_COUNT] or [0.0] * FEATURE_COUNT))
        return rows


def phrases_in(case: Case, codes: Codes) -> Iterator[tuple[str, int, int]]:
    """Each word, and each pair of close words, with its span.

    Under the guidelines, words that are part of a condition's name are skipped, so that a fragment of one name cannot
    suggest another disease.
    """
    named = (
        each.mention for found in codes.values() for each in found if each.exact and case.profile.follows_guidelines
    )
    taken = {at for mention in named for at in range(mention.start, mention.end)}
    for words in case.document.words:
        before = None
        for word in words:
            if word.concept == NEGATION or not word.concept[0].isalpha() or word.start in taken:
                before = None
                continue
            yield word.concept, word.start, word.end
            if before and word.connector <= Connector.OF:
                yield " ".join(sorted((before.concept, word.concept))), before.start, word.end
            before = word


def tally_keys(node: Node, candidate: Candidate) -> list[str]:
    """The keys of a candidate's tallies: its code with its wording, its code, and its category."""
    code, kind = node.code, "+" if candidate.exact else "?"
    return [f"{code}{kind}{candidate.wording}", f"{code}{kind}", f"{code[:3]}*{kind}"]


def _best_rival(own: Candidate, candidates: list[Candidate], exact: bool) -> float:
    return max((each.score for each in candidates if each is not own and each.exact == exact), default=0.0)
