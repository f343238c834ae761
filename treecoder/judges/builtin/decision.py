"""Scores each of a note's codes: how likely it is to be reported, and to be the principal diagnosis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecoder.candidates.network import probability
from treecoder.candidates.scoring import by_node, discounted
from treecoder.guidelines.status import Refusal
from treecoder.judges.builtin.features import NOT_DIAGNOSES, describe
from treecoder.judges.builtin.priors import PRIOR_FEATURES, Priors
from treecoder.judges.builtin.reading import EXACT, OTHER_TIME, read
from treecoder.judges.builtin.rules import NOT_AT_DISCHARGE, refusals
from treecoder.judges.builtin.studies import weigh_study
from treecoder.judges.builtin.trees import Row, matrix
from treecoder.judges.builtin.weights import Weights
from treecoder.ontology import Node
from treecoder.questions import Candidate, Case, Verdict
from treecoder.text import Mention

_UNLIKELY = Refusal("From where and how the note says it, a coder would hardly report it.", None)
_ABSENT = -9.0
"""The log-odds that stand for a code that the note does not have."""


class LogOdds(NamedTuple):
    reported: float
    first: float | None
    """Of being the principal diagnosis."""


def is_weighed(candidate: Candidate) -> bool:
    """Whether a candidate is worth scoring. Most partial matches are too poor for any context to save."""
    return candidate.exact or candidate.score >= 0.015


def decide(case: Case, reached: Sequence[Candidate], shipped: Weights, fitted: Weights | None) -> list[Verdict]:
    """The verdicts on the billable codes that the candidates `reached`.

    A user's `fitted` weights take the shipped weights' answer as a feature.
    """
    if fitted and fitted.network:
        return _by_format_1(case, reached, fitted)
    decision = Decision(case, reached, (fitted or shipped).priors, shipped if fitted else None)
    return decision.verdicts(decision.log_odds(fitted or shipped))


class Decision:
    """A note's codes and their features. With `base`, those weights' log-odds are features too."""

    def __init__(self, case: Case, reached: Sequence[Candidate], priors: Priors, base: Weights | None = None) -> None:
        codes, learnt = priors.with_learnt(by_node(reached), case)
        self.case = case
        self.reading = read(case, [each for found in codes.values() for each in found])
        self.nodes = list(self.reading.codes)
        self._prior_rows = np.array(priors.rows(self.reading.candidates, learnt), np.float32).reshape(
            -1, PRIOR_FEATURES
        )
        described = list(describe(case, self.reading))
        self._rows, self.traits = [row for row, _ in described], [traits for _, traits in described]
        self._base: dict[Node, LogOdds] = {}
        if base:
            self._base = Decision(case, reached, base.priors).log_odds(base)
            for node, row in zip(self.nodes, self._rows, strict=True):
                reported, first = self._base.get(node, (_ABSENT, _ABSENT))
                row |= {"shipped": reported, "shipped first": first or 0}

    def rows(self, scores: Sequence[float]) -> Iterator[Row]:
        """Each code's named features, with its score from the linear model and how that compares with the others'."""
        nodes, ranked = self.nodes, sorted(range(len(scores)), key=lambda at: -scores[at])
        diagnoses = [at for at in ranked if not nodes[at].groups & NOT_DIAGNOSES]
        expected = float(probability(np.array(scores)).sum())
        places = {at: place for place, at in enumerate(ranked)}
        under: dict[Node | None, list[int]] = {}
        for at in ranked:
            for heading in {nodes[at].category, nodes[at].block, nodes[at].chapter}:
                under.setdefault(heading, []).append(at)

        def rival(among: list[int], at: int) -> float:
            return next((scores[other] for other in among[:2] if other != at), _ABSENT)

        for at, (node, row) in enumerate(zip(nodes, self._rows, strict=True)):
            yield row | {
                "traits": scores[at],
                "traits place": places[at],
                "traits behind": rival(ranked, at) - scores[at],
                "expected codes": expected,
                "best diagnosis": rival(diagnoses, at),
                "best in category": rival(under[node.category], at),
                "best in block": rival(under[node.block], at),
                "best in chapter": rival(under[node.chapter], at),
            }

    def table(self, scores: Sequence[float], columns: dict[str, int]) -> NDArray[np.float32]:
        """The trees' input: the features from the priors, then the named ones."""
        return np.hstack([self._prior_rows, matrix(list(self.rows(scores)), columns)])

    def log_odds(self, weights: Weights) -> dict[Node, LogOdds]:
        assert weights.trees
        scores = [math.fsum(weights.traits.get(trait, 0) for trait in ("", *traits)) for traits in self.traits]
        return self.by_trees(self.table(scores, weights.trees.columns), weights)

    def by_trees(self, table: NDArray[np.float32], weights: Weights) -> dict[Node, LogOdds]:
        assert weights.trees
        if weights.principal:
            first = weights.principal.log_odds(table).tolist()
        else:  # the gold named no principal diagnoses
            first = [
                self._base.get(node, LogOdds(_ABSENT, _ABSENT)).first if self._base else None for node in self.nodes
            ]
        return dict(zip(self.nodes, map(LogOdds, weights.trees.log_odds(table).tolist(), first), strict=True))

    def verdicts(self, log_odds: dict[Node, LogOdds]) -> list[Verdict]:
        """A verdict for each code.

        Its evidence is the mentions that the rules allow, or all of them if none is allowed.
        """
        refused, verdicts = self.reading.refused, []
        bests = []
        for node, found in self.reading.codes.items():
            cited = [each for each in found if each not in refused] or found
            cited = [each for each in cited if 2 * each.probability >= cited[0].probability]
            best = min(cited, key=lambda each: (each.mention.rank, each.status != "present"))
            chance = round(float(probability(np.array(log_odds[node].reported))), 4)
            mentions = tuple(each.mention for each in cited)
            bests.append(best)
            verdicts.append(replace(best, probability=chance, mentions=mentions, principal=log_odds[node].first))
        if not self.case.profile.follows_guidelines:
            return verdicts
        if self.case.document.is_study and not self._base:
            weigh_study(self.case, self.reading, verdicts)
        for verdict, best in zip(verdicts, bests, strict=True):
            if verdict.is_dropped:
                continue
            if not self.case.accepts(verdict) and best.probability >= EXACT and refused.get(best) is not OTHER_TIME:
                self._explain_dropped(verdict, best)
            elif verdict.status == "historical" and "personal history" not in verdict.node.groups:
                verdict.status = "present"  # the active code was scored, and not its history code
        for barred in (each for each in self.reading.barred if each.probability >= EXACT):
            verdicts.append(replace(barred, probability=0))
            verdicts[-1].explain("dropped", *refused[barred])
        return verdicts

    def _explain_dropped(self, verdict: Verdict, best: Verdict) -> None:
        """Each mention has its own reason, and the best one's comes last.

        Where a drug is on the discharge list, its other mentions take the reason of that entry.
        """
        refused, found, cited = self.reading.refused, self.reading.codes[verdict.node], set(verdict.mentions)
        listed = next((each for each in found if each.mention.section == "discharge_medications"), None)
        about: dict[Refusal, list[Mention]] = {}
        for each in (each for each in found if each.mention in cited):
            deciding = listed if listed and refused.get(each) == NOT_AT_DISCHARGE else each
            about.setdefault(refused.get(deciding, _UNLIKELY), []).append(each.mention)
        for refusal in sorted(about, key=lambda refusal: best.mention in about[refusal]):
            verdict.explain("dropped", *refusal, about[refusal])


def _by_format_1(case: Case, reached: Sequence[Candidate], weights: Weights) -> list[Verdict]:
    """Decide with weights of format 1. They score only a code's wording, so the rules decide what is reportable."""
    assert weights.network
    codes, learnt = weights.priors.with_learnt(by_node(reached), case)
    chances = probability(weights.network.log_odds(weights.priors.rows(codes, learnt))).tolist()
    verdicts = [
        Verdict.on(each, round(chance * discounted(each) / discounted(found[0]), 4))
        for found, chance in zip(codes.values(), chances, strict=True)
        for each in found
    ]
    if case.profile.follows_guidelines:
        for verdict, refusal in refusals(case, list(filter(case.accepts, verdicts))).items():
            verdict.probability = 0
            verdict.explain("dropped", *refusal)
    return verdicts
