"""Fit the audit's weights and cuts to errors planted in MTSamples train.

`builtin` was fitted on those notes and knows them too well, so its cross-validated results stand in for its own.
"""

import gc
from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np
from common import arguments
from fit_weights import ONTOLOGY, case
from planting import Trial, trials
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from treecoder import Result
from treecoder.audit.confidence import WEIGHTS, Disagreement, Model
from treecoder.audit.support import Support
from treecoder.audit.wording import Wording
from treecoder.candidates.store import load_terms
from treecoder.fitting.examples import Example
from treecoder.fitting.training import fit_weights
from treecoder.guidelines import apply_guidelines
from treecoder.profiles import PROFILES
from treecoder.text import Document

BUDGETS = {
    "missing": {"low": 4, "medium": 8, "high": 30},
    "assigned": {"low": 1.5, "medium": 4, "high": 10},
}
"""The disagreements with right codes that each cut lets through, for each 100 required codes."""

EMPHASIS = {"another note's code added": 0.5, "made more specific": 1.5, "an Excludes1 partner added": 0}
"""Kinds of error weigh alike, but for these: one is easy to find, one is hard, and the rules find the third."""

Row = tuple[Disagreement, str | None]
"""With the kind of planted error that it points at, if any."""


def cross_validated(notes: list[Trial]) -> Iterator[tuple[Document, Result]]:
    fitted = fit_weights([Example(case(note.text, note.profile), note.labels) for note in notes])
    for decision, log_odds in fitted.held_out:
        decision.case.threshold = fitted.weights.threshold
        yield decision.case.document, Result(**apply_guidelines(decision.case, decision.verdicts(log_odds))._asdict())


def judged(note: Trial, document: Document, result: Result) -> Iterator[Row]:
    """The disagreements with the right codes, and those that point at a planted error."""
    wording = Wording(document, load_terms(ONTOLOGY, None))

    def disagreements(codes: list[str]) -> Iterator[Disagreement]:
        return Support(result, wording, codes, ONTOLOGY, PROFILES[note.profile]).disagreements()

    yield from ((each, None) for each in disagreements(note.codes))
    for planted in note.planted:
        wanted = {planted.into} if planted.into else note.alternatives(planted.out)
        model = "assigned" if planted.into else "missing"
        found = (each for each in disagreements(planted.codes) if each.model == model and each.problem.code in wanted)
        yield from ((each, planted.kind) for each in found)


def fit(rows: list[Row], budgets: dict[str, float], required: int) -> Model:
    columns = DictVectorizer(sparse=False)
    table = columns.fit_transform([each.features for each, _ in rows])
    kinds = [kind or "" for _, kind in rows]
    is_error = np.array(kinds) != ""
    emphasis = compute_sample_weight("balanced", kinds) * [EMPHASIS.get(kind, 1) for kind in kinds]
    weights = LogisticRegression(max_iter=1000).fit(table, is_error, emphasis).coef_[0].round(2)
    of_right_codes = np.sort(table[~is_error] @ weights)[::-1]
    cuts = {level: round(float(of_right_codes[int(each * required / 100)]), 2) for level, each in budgets.items()}
    return Model(dict(zip(columns.feature_names_, weights.tolist(), strict=True)), cuts)


def main() -> None:
    notes = trials(arguments(__doc__).parse_args().data, "mtsamples-train")
    gc.set_threshold(1_000_000)
    rows = defaultdict(list)
    for note, coded in zip(notes, cross_validated(notes), strict=True):
        for each, kind in judged(note, *coded):
            rows[each.model].append((each, kind))
    required = sum(len(note.codes) for note in notes)
    models = {name: fit(rows[name], budgets, required) for name, budgets in BUDGETS.items()}
    WEIGHTS.write_bytes(msgspec.json.format(msgspec.json.encode(models)) + b"\n")


if __name__ == "__main__":
    main()
