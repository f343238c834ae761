"""Joins two opinions of a code, a model's and the candidates', into one probability."""

from collections.abc import Sequence
from dataclasses import replace

from treecoder.ontology import Node
from treecoder.profiles import Profile
from treecoder.questions import Candidate, Verdict

_NEUTRAL = 0.15
"""A candidate of this score leaves the model's confidence as it is."""
_MODEL_RANGE, _CANDIDATE_RANGE = (0.1, 0.97), (0.05, 0.95)
"""Neither side is ever certain. A code that one side lacks gets the bottom of that side's range."""


def fuse(chosen: Sequence[Verdict], candidates: Sequence[Candidate], profile: Profile) -> list[Verdict]:
    """Rescore the model's verdicts, and add each candidate's code that it passed over."""
    by_node: dict[Node, list[Candidate]] = {}
    for candidate in candidates:
        by_node.setdefault(candidate.node, []).append(candidate)
    taken = {verdict.node for verdict in chosen}
    passed_over = [Verdict(0.0, node, own[0].mention.status) for node, own in by_node.items() if node not in taken]
    return [_fused(each, by_node.get(each.node, []), profile.candidate_weight) for each in (*chosen, *passed_over)]


def _fused(verdict: Verdict, candidates: list[Candidate], weight: float) -> Verdict:
    """The model quotes a condition once, so the candidates also supply its other mentions."""
    best = candidates[0].score if candidates else 0.0
    support = _odds(best, _CANDIDATE_RANGE) / _odds(_NEUTRAL, _CANDIDATE_RANGE)
    odds = _odds(verdict.probability, _MODEL_RANGE) * support**weight
    others = (each.mention for each in candidates if each.mention.status == verdict.status and 2 * each.score >= best)
    added = [mention for mention in others if not any(map(mention.overlaps, verdict.mentions))]
    return replace(verdict, probability=odds / (1 + odds), mentions=(*verdict.mentions, *added))


def _odds(probability: float, limits: tuple[float, float]) -> float:
    probability = min(max(probability, limits[0]), limits[1])
    return probability / (1 - probability)
