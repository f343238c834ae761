"""Fits `builtin`'s descent and decision to labelled notes.

Features that are counts over notes are cross-fitted: a note's come from the other folds, so they cannot leak its gold.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from treecoder.candidates.network import probability
from treecoder.errors import InputError
from treecoder.fitting.examples import Example
from treecoder.fitting.learners import columns_of, fit_traits, fit_trees
from treecoder.fitting.priors import learn_priors
from treecoder.judges.builtin.decision import Decision, LogOdds
from treecoder.judges.builtin.descent import Descent, with_seventh
from treecoder.judges.builtin.priors import Priors
from treecoder.judges.builtin.relatives import Context
from treecoder.judges.builtin.trees import Row, matrix
from treecoder.judges.builtin.weights import WEIGHTS_FORMAT, Weights
from treecoder.ontology import Node
from treecoder.threshold import best_threshold

T = TypeVar("T")

FEWEST_NOTES = 20
_FOLDS, _CHECK_FOLDS = 10, 5
_UNSETTLED = 0.25
"""The weight of a code that the gold leaves to the coder."""
_TOLERANCE = 0.02
"""The share of micro-F1 that is given up for a lower threshold, at which many more rare codes are found."""
_LEAST_TO_BILL = 0.4
"""The lowest threshold under the guidelines. F1 is flat from 0.3 to 0.5, and a false code on a bill costs most."""


class Fitted(NamedTuple):
    weights: Weights
    held_out: list[tuple[Decision, dict[Node, LogOdds]]]
    """For each note, its codes' log-odds from trees that were fitted without it."""


def fit_weights(examples: Sequence[Example], base: Weights | None = None) -> Fitted:
    """Fit from scratch, or adapt `base`: its descent is kept and its decision is a feature, so a few notes suffice."""
    with threadpool_limits(1):  # with more threads, results vary and a busy machine slows down
        descent, descents = (None, [base.descent] * _FOLDS) if base and base.descent else fit_descent(examples)
        reached = [
            list(map(with_seventh, descents[at % _FOLDS].choose(each.placed))) for at, each in enumerate(examples)
        ]
        counted = [each.counted(found) for each, found in zip(examples, reached, strict=True)]
        base_priors = base.priors if base else None
        by_fold = [learn_priors(_outside_fold(counted, fold), base_priors) for fold in range(_FOLDS)]
        decisions = [Decision(each.case, reached[at], by_fold[at % _FOLDS], base) for at, each in enumerate(examples)]
        fitted = _fit_decision(examples, decisions, learn_priors(counted, base_priors))
    fitted.weights.descent = descent
    return fitted


def fit_descent(examples: Sequence[Example]) -> tuple[Descent, list[Descent]]:
    """The descent, and for each fold one whose counts leave that fold out."""
    seen: list[set[tuple[str, str]]] = [
        {(each.node.code, stem.code) for each in example.placed if each.exact for stem in example.right_stems(each)}
        for example in examples
    ]

    by_fold = [_moves(_outside_fold(seen, fold)) for fold in range(_FOLDS)]
    rows: list[Row] = []
    right, weights = [], []
    for at, example in enumerate(examples):
        context, repeats = Context(example.placed), Counter(each.node for each in example.placed)
        for candidate in example.placed:
            stems = example.right_stems(candidate)
            offer = context.offer(candidate, by_fold[at % _FOLDS]) if stems else {}
            rows += offer.values()
            right += [node in stems for node in offer]
            weights += [example.weight / repeats[candidate.node] ** 0.5] * len(offer)
    columns = columns_of(rows)
    trees = fit_trees(matrix(rows, columns), np.array(right), np.array(weights), columns, 120)
    return Descent(trees, _moves(seen)), [Descent(trees, each) for each in by_fold]


def _moves(notes: Sequence[set[tuple[str, str]]]) -> dict[str, dict[str, int]]:
    """For each code that a term names, the number of notes in which each code was the right one."""
    counts: dict[str, dict[str, int]] = defaultdict(Counter)
    for named, right in sorted(pair for pairs in notes for pair in pairs):
        counts[named][right] += 1
    return dict(counts)


def _fit_decision(examples: Sequence[Example], decisions: Sequence[Decision], priors: Priors) -> Fitted:
    """Fit the trees on all notes, and choose the threshold from cross-validated scores."""
    targets = [target for each, one in zip(examples, decisions, strict=True) for target in each.targets(one.reading)]
    right, settled, principal = np.array(targets, bool).reshape(-1, 3).T
    if len(examples) < FEWEST_NOTES or min(right.sum(), (~right).sum()) < FEWEST_NOTES:
        raise InputError(
            f"Fitting needs at least {FEWEST_NOTES} labelled notes whose codes can be found in their text; "
            f"there are {len(examples)} notes, with {int(right.sum())} such codes."
        )
    sizes = [len(decision.nodes) for decision in decisions]
    note_numbers = np.repeat(np.arange(len(examples)), sizes)
    weights = np.repeat([each.weight for each in examples], sizes)
    has_first = np.repeat([each.has_principal for each in examples], sizes)
    trusted = weights * np.where(settled, 1, _UNSETTLED)
    all_traits = [each for one in decisions for each in one.traits]
    traits, scores = fit_traits(all_traits, right, trusted, note_numbers % _FOLDS)
    by_note = [part.tolist() for part in np.split(scores, np.cumsum(sizes)[:-1])]
    columns = columns_of(row for one, own in zip(decisions, by_note, strict=True) for row in one.rows(own))
    tables = [one.table(own, columns) for one, own in zip(decisions, by_note, strict=True)]
    table, profile = np.vstack(tables), examples[0].case.profile

    def fitted(rows: NDArray[np.bool_]) -> Weights:
        ranked = rows & has_first
        first = None
        if len(set(principal[ranked])) > 1:
            first = fit_trees(table[ranked], principal[ranked], weights[ranked], {}, 120)
        trees = fit_trees(table[rows], right[rows], trusted[rows], columns, 250)
        return Weights(
            format=WEIGHTS_FORMAT,
            profile=profile.name,
            threshold=0,
            priors=priors,
            traits=traits,
            trees=trees,
            principal=first,
        )

    parts = [fitted(note_numbers % _CHECK_FOLDS != fold) for fold in range(_CHECK_FOLDS)]
    held_out = [(one, one.by_trees(tables[at], parts[at % _CHECK_FOLDS])) for at, one in enumerate(decisions)]
    chances = probability(np.array([odds.reported for _, of_note in held_out for odds in of_note.values()]))
    required = sum(label.required for each in examples for label, _ in each.gold)
    whole = fitted(note_numbers >= 0)
    lowest, _ = best_threshold(chances[settled], right[settled], required, _TOLERANCE)
    whole.threshold = max(round(lowest, 2), _LEAST_TO_BILL if profile.follows_guidelines else 0)
    return Fitted(whole, held_out)


def _outside_fold(notes: Sequence[T], fold: int) -> list[T]:
    return [each for at, each in enumerate(notes) if at % _FOLDS != fold]
