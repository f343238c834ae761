"""Blends a model's score for each code with `builtin`'s, by the model's weight."""

import math
from dataclasses import replace

from treecoder.ontology import Node
from treecoder.questions import Verdict
from treecoder.search.state import Search

_LEAST, _MOST = 0.1, 0.97
"""Both probabilities are clipped to this range. A code that one of the two lacks gets the lower end."""
_UNRANKED = -3.0
"""The log-odds that a code which `builtin` lacks is the principal diagnosis."""


def fuse(search: Search) -> list[Verdict]:
    """Rescore the model's verdicts, and add each of `builtin`'s codes that it passed over."""

    def key(verdict: Verdict) -> Node | None:
        """`builtin` scores a procedure by its first four characters."""
        return verdict.node.category if search.is_procedures else verdict.node

    builtin = {key(each): each for each in search.opinion if each.probability}
    taken = set(map(key, search.found))
    passed_over = [
        Verdict(0.0, each.node, each.status, each.mentions)
        for node, each in builtin.items()
        if node not in taken and each.probability >= _LEAST
    ]
    return [_fused(search, each, builtin.get(key(each))) for each in (*search.found, *passed_over)]


def _fused(search: Search, own: Verdict, builtin: Verdict | None) -> Verdict:
    """The model's verdict with the blended scores. It gains `builtin`'s mentions, since the model quotes only one."""
    weight, profile = search.model_weight, search.profile
    # `builtin` often has no candidate for a rare code, so that counts only against a model with less than full weight.
    builtin_weight = 1 - weight + (weight * profile.builtin_weight if builtin else 0)
    support = _log_odds(builtin.probability if builtin else 0) - _log_odds(search.builtin_threshold)
    log_odds = (
        weight * _log_odds(own.probability) + (1 - weight) * _log_odds(profile.llm_threshold) + builtin_weight * support
    )
    principal = builtin.principal if builtin and builtin.principal is not None else _UNRANKED
    others = (mention for mention in (builtin.mentions if builtin else ()) if mention.status == own.status)
    return replace(
        own,
        probability=round(1 / (1 + math.exp(-log_odds)), 4),
        principal=weight * (own.principal or 0) + max(1 - weight, _LEAST) * principal,
        mentions=(*own.mentions, *(each for each in others if not any(map(each.overlaps, own.mentions)))),
    )


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _LEAST), _MOST)
    return math.log(probability / (1 - probability))
