"""Fit the two networks: one on how well words fit a term, one on a corpus's priors."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treecoder.candidates.network import Network, fit_network, probability
from treecoder.candidates.scoring import FEATURE_COUNT
from treecoder.errors import InputError
from treecoder.judges.builtin.priors import Observed, learn_priors
from treecoder.judges.builtin.weights import Weights
from treecoder.ontology import Node, Ontology
from treecoder.questions import Candidate
from treecoder.threshold import best_threshold

FEWEST_NOTES = 20
_FOLDS = 10
_CHECK_FOLDS = 4
_DECAY = 0.3


def fit_wording(notes: Sequence[Sequence[Candidate]], golds: Sequence[set[Node]]) -> Network:
    """A candidate is right if the gold has its code, or a code above it that has since been split."""
    rows, labels, weights = [], [], []
    for candidates, gold in zip(notes, golds, strict=True):
        counts = Counter(candidate.node for candidate in candidates)
        for candidate in candidates:
            rows.append(candidate.features[:FEATURE_COUNT])
            labels.append(not gold.isdisjoint(candidate.node.path))
            weights.append(1 / counts[candidate.node])
    return fit_network(rows, labels, weights, decay=0.05)


def fit_weights(notes: Sequence[Observed], golds: Sequence[set[Node]], ontology: Ontology) -> tuple[Weights, float]:
    """The weights, and its cross-validated micro-F1. Each note's features come from the priors of other notes."""
    rows: list[NDArray[np.float32]] = []
    labels: list[bool] = []
    folds: list[int] = []
    for fold in range(_FOLDS):
        others = [at for at in range(len(notes)) if at % _FOLDS != fold]
        priors = learn_priors([notes[at] for at in others], [golds[at] for at in others])
        for at in range(fold, len(notes), _FOLDS):
            grouped, of_note = priors.rows(notes[at], ontology)
            rows += list(np.array(of_note, np.float32))
            labels += (candidates[0].node in golds[at] for candidates in grouped)
            folds += [at % _CHECK_FOLDS] * len(grouped)
    right, fold_of = np.array(labels), np.array(folds)
    if len(notes) < FEWEST_NOTES or min(right.sum(), (~right).sum()) < FEWEST_NOTES:
        raise InputError(
            f"Fitting needs at least {FEWEST_NOTES} labelled notes whose codes can be found in their text; "
            f"there are {len(notes)} notes, with {int(right.sum())} such codes."
        )
    features = np.stack(rows)
    held_out = np.zeros(len(right))
    for fold in np.unique(fold_of):
        inside = fold_of != fold
        held_out[~inside] = probability(
            fit_network(features[inside], right[inside], None, _DECAY).log_odds(features[~inside])
        )
    threshold, f1 = best_threshold(
        held_out, right, sum(map(len, golds)), tolerance=0.01
    )  # rare codes gain from a low one
    network = fit_network(features, right, None, _DECAY, members=5)
    return Weights(threshold=threshold, network=network, priors=learn_priors(notes, golds)), f1
