"""Whether a disagreement with the note is likely enough to be an error. `eval/fit_audit.py` fits this."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from treecoder.audit.problems import Problem

WEIGHTS = Path(__file__).with_name("weights.json")

Sensitivity = Literal["low", "medium", "high"]
Features = dict[str, float]


class Disagreement(NamedTuple):
    """A code that was reported and not assigned, or the reverse, as the problem that it would be."""

    problem: Problem
    features: Features

    @property
    def model(self) -> str:
        return "missing" if self.problem.kind == "missing" else "assigned"


class Model(msgspec.Struct):
    """A logistic regression that tells planted errors from the coder's own mistakes."""

    weights: dict[str, float]
    cuts: dict[Sensitivity, float]

    def total(self, features: Features) -> float:
        return sum(self.weights.get(name, 0) * value for name, value in features.items())


@cache
def models() -> dict[str, Model]:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=dict[str, Model])


def confident(
    disagreements: list[Disagreement], sensitivity: Sensitivity, matters: Callable[[Problem], object]
) -> list[Problem]:
    """Those that pass the cut, surest first. One that `matters` to payment need only pass the cut for `high`."""

    def margin(each: Disagreement, level: Sensitivity = sensitivity) -> float:
        model = models()[each.model]
        return model.total(each.features) - model.cuts[level]

    passed = (
        each for each in disagreements if margin(each) > 0 or (margin(each, "high") > 0 and matters(each.problem))
    )
    return [each.problem for each in sorted(passed, key=margin, reverse=True)]
