"""Scores a candidate by how well its words fit its term. No feature names the code, so the score suits any corpus."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import msgspec

from treecoder.candidates.matching import Cover, Match, Remote
from treecoder.candidates.network import Network, probability
from treecoder.candidates.terms import Source, TermTable
from treecoder.ontology import Node
from treecoder.questions import Candidate
from treecoder.text.forms import Connector

WORDING = Path(__file__).with_name("wording.json")
FEATURE_COUNT = 41

_LITERAL = 0.35
"""The least score of a term that is said word for word.

The network was fitted on CodiEsp, which leaves out whole kinds of code, such as long-term drugs.
"""
PARTIAL = 0.25
"""A partial candidate's score is multiplied by this, which keeps it below the default threshold."""


def describe(match: Match, table: TermTable, sided: bool) -> list[float]:
    """The network's `FEATURE_COUNT` inputs, then whether the term is said word for word.

    Stored weights rely on the order.
    """
    term, sentence = match.term, match.sentence
    words = [sentence.words[position] for position in sorted(match.positions)]
    weights = [table.weight(word.concept) for word in words]
    before, after = sentence.unexplained_beside(match, -1), sentence.unexplained_beside(match, 1)
    return [
        term.source == Source.LEXICON,
        term.source == Source.TITLE,
        term.source == Source.INCLUSION,
        term.source == Source.INDEX,
        not term.is_condition,
        term.residual,
        term.narrowed,
        term.connector >= Connector.WITH,
        min(term.rank, 2),
        min(term.assumed, 3),
        len({word.start for word in words}) == 1,
        min(len(words), 5),
        min(sum(weights), 30),
        max(weights),
        match.share,
        match.share == 1,
        match.tight,
        min(match.gap, 6),
        match.gap > 0,
        Connector.WITH <= match.connector < Connector.AND,
        match.connector == Connector.AND,
        match.connector == Connector.COMMA,
        match.connector == Connector.BREAK,
        match.coordinated,
        match.refined > 0,
        match.covered == Cover.LOOSE,
        match.covered == Cover.FIRM,
        match.borrowed,
        sum(word.form in term.forms for word in words) / len(words),
        sum(word.sense in term.senses for word in words) / len(words),
        tuple(word.concept for word in words) == term.concepts,
        before is not None,
        after is not None,
        match.splits_word,
        sided,
        *(False, False, False),  # unused, but stored weights have these columns
        match.remote == Remote.PAST_A_NEARER,
        match.remote == Remote.OTHER_SENTENCE,
        match.similarity,
        match.exact and (match.extends or match.literal),
    ]


@cache
def _network() -> Network:
    return msgspec.json.decode(WORDING.read_bytes(), type=Network)


def scored(candidates: Sequence[Candidate]) -> list[Candidate]:
    scores = probability(_network().log_odds([candidate.features[:FEATURE_COUNT] for candidate in candidates]))
    return [
        candidate._replace(score=min(max(score, _LITERAL if candidate.features[-1] else 1e-4), 0.99))
        for candidate, score in zip(candidates, scores.tolist(), strict=True)
    ]


def discounted(candidate: Candidate) -> float:
    """The candidate's score, reduced if it is partial."""
    return candidate.score if candidate.exact else candidate.score * PARTIAL


def by_node(candidates: Iterable[Candidate]) -> dict[Node, list[Candidate]]:
    """Each node's candidates, best first, with only the best of those that overlap."""
    grouped: dict[Node, list[Candidate]] = defaultdict(list)
    taken: dict[tuple[Node, frozenset[str]], set[int]] = defaultdict(set)
    for candidate in sorted(candidates, key=discounted, reverse=True):
        mention, kept = candidate.mention, grouped[candidate.node]
        covered = taken[candidate.node, frozenset() if candidate.node.stem.side else mention.sides]
        if covered.isdisjoint(span := range(mention.start, mention.end)):
            covered.update(span)
            kept.append(candidate)
        elif candidate.exact and mention.start <= kept[-1].mention.start and kept[-1].mention.end <= mention.end:
            kept[-1] = kept[-1]._replace(mention=mention)  # the fuller wording is the better evidence
    return dict(grouped)
