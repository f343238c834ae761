"""Joins two opinions of each code, a model's and `builtin`'s, by the weight that the model has earned."""

import math
from dataclasses import replace

from treecoder.ontology import Node
from treecoder.questions import Verdict
from treecoder.search.state import Search

_LEAST, _MOST = 0.1, 0.97
"""Neither side is ever certain. A code that one side lacks gets the least."""
_UNRANKED = -3.0
"""The log-odds that a code which `builtin` lacks is the principal diagnosis."""


def fuse(search: Search) -> list[Verdict]:
    """Rescore the model's verdicts, and add each of `builtin`'s codes that it passed over."""

    def weighed(verdict: Verdict) -> Node | None:
        """`builtin` scores a procedure by its first four characters."""
        return verdict.node.category if search.is_procedures else verdict.node

    theirs = {weighed(each): each for each in search.opinion if each.probability}
    taken = set(map(weighed, search.found))
    passed_over = [
        Verdict(0.0, each.node, each.status, each.mentions)
        for node, each in theirs.items()
        if node not in taken and each.probability >= _LEAST
    ]
    return [_fused(search, each, theirs.get(weighed(each))) for each in (*search.found, *passed_over)]


def _fused(search: Search, own: Verdict, theirs: Verdict | None) -> Verdict:
    """The model quotes a condition once, so `builtin` also supplies its other mentions."""
    weight, profile = search.model_weight, search.profile
    # A rare code often has no candidate, so that counts only against a model that is not fully trusted.
    their_weight = 1 - weight + (weight * profile.builtin_weight if theirs else 0)
    support = _log_odds(theirs.probability if theirs else 0) - _log_odds(search.builtin_threshold)
    log_odds = (
        weight * _log_odds(own.probability) + (1 - weight) * _log_odds(profile.llm_threshold) + their_weight * support
    )
    first = theirs.principal if theirs and theirs.principal is not None else _UNRANKED
    others = (mention for mention in (theirs.mentions if theirs else ()) if mention.status == own.status)
    return replace(
        own,
        probability=round(1 / (1 + math.exp(-log_odds)), 4),
        principal=weight * (own.principal or 0) + max(1 - weight, _LEAST) * first,
        mentions=(*own.mentions, *(each for each in others if not any(map(each.overlaps, own.mentions)))),
    )


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _LEAST), _MOST)
    return math.log(probability / (1 - probability))
