"""Fit `builtin`'s models of procedures to labelled notes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from treecoder.corpus import Label
from treecoder.fitting.learners import columns_of, fit_traits, fit_trees
from treecoder.judges.builtin.procedures.decision import Offer, Offers, code_rows
from treecoder.judges.builtin.procedures.details import describe_codes
from treecoder.judges.builtin.procedures.weights import ProcedureWeights, Scorer
from treecoder.judges.builtin.trees import matrix
from treecoder.ontology.pcs import PART, QUALIFIER

_FOLDS = 5
_ALTERNATIVE, _OPTIONAL = 0.5, 0.03
"""The weight of a label's alternative codes, and that of an optional label which the note does not list as done."""


class Example(NamedTuple):
    offers: Offers
    labels: Sequence[Label]

    def target(self, prefix: str, offer: Offer) -> tuple[bool, float, bool]:
        """Whether a code with this prefix is in the gold, the example's weight, and whether it is principal."""
        is_listed = offer.leads[0].action.sentence in self.offers.context.reading.titles
        found = [
            ((_ALTERNATIVE if at else 1) * (1 if label.required or is_listed else _OPTIONAL), label.principal)
            for label in self.labels
            for at, code in enumerate(label.codes)
            if code.startswith(prefix)
        ]
        return (True, *max(found)) if found else (False, 1, False)


def fit_procedures(examples: Sequence[Example], threshold: float) -> ProcedureWeights:
    with threadpool_limits(1):
        weights = _fit_categories(examples, threshold)
        if all(len(code) > QUALIFIER for each in examples for label in each.labels for code in label.codes):
            weights.details = _fit_details(examples)
    return weights


def _fit_categories(examples: Sequence[Example], threshold: float) -> ProcedureWeights:
    """The models of whether a category (a code's first four characters) was done, and of which is principal."""
    sizes = [len(each.offers.offers) for each in examples]
    offers = [(each, offer) for each in examples for offer in each.offers.offers]
    right, weights, principal = np.array([each.target(offer.category.code, offer) for each, offer in offers]).T
    folds = np.repeat(np.arange(len(examples)) % _FOLDS, sizes)
    traits, scores = fit_traits([set(offer.described.traits) for _, offer in offers], right, weights, folds)
    starts = np.cumsum([0, *sizes])
    kept = {
        start + at: row
        for each, start, end in zip(examples, starts, starts[1:], strict=False)
        for at, row in each.offers.rows(scores[start:end].tolist())
    }
    places, columns = list(kept), columns_of(kept.values())
    table = matrix(list(kept.values()), columns)
    fitted = ProcedureWeights(threshold, Scorer(traits, fit_trees(table, right[places], weights[places], columns, 400)))
    if principal.any():
        done = right[places] > 0
        fitted.principal = fit_trees(table[done], principal[places][done], weights[places][done], columns, 120)
    return fitted


def _fit_details(examples: Sequence[Example]) -> Scorer:
    """The model that picks the whole code within a category that was done."""
    groups, targets, folds = [], [], []
    for number, each in enumerate(examples):
        wanted = {code[: PART + 1] for label in each.labels for code in label.codes}
        for offer in (offer for offer in each.offers.offers if offer.category.code in wanted):
            codes, described = zip(*describe_codes(each.offers.context, offer.category, offer.leads), strict=True)
            groups.append(described)
            weight = each.target(offer.category.code, offer)[1]
            targets += [
                (is_right, min(own, weight)) for is_right, own, _ in (each.target(c.code, offer) for c in codes)
            ]
            folds += [number % _FOLDS] * len(codes)
    right, weights = np.array(targets).T
    traits, scores = fit_traits([set(one.traits) for group in groups for one in group], right, weights, np.array(folds))
    by_group = np.split(scores, np.cumsum([len(group) for group in groups])[:-1])
    rows = [row for group, own in zip(groups, by_group, strict=True) for row in code_rows(group, own.tolist())]
    columns = columns_of(rows)
    return Scorer(traits, fit_trees(matrix(rows, columns), right, weights, columns, 250))
