"""Split by patient, stop early, measure on held-out records, then train on all of them."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from treecoder.errors import InputError, SettingsError
from treecoder.evaluation.render import aligned
from treecoder.records.features import OTHER, Features, outputs
from treecoder.records.loop import Rows, batches, seeded
from treecoder.records.metrics import Metrics
from treecoder.records.model import ModelDescription, RecordModel
from treecoder.records.network import BATCH, RecordNetwork, epochs, loss, new_network
from treecoder.records.table import Columns, Records
from treecoder.records.vocabulary import indicators, plain, spellings
from treecoder.threshold import best_threshold

MIN_RECORDS = 20
MIN_PATIENTS = 5
MAX_CODES = 10_000

_HELD_OUT, _STOPPING = 0.2, 0.1
_LARGEST_SAMPLE = 25_000
_MAX_EPOCHS, _LEAST_GAIN = 60, 1e-3
_LARGE = 50_000
"""From this many records on, the loss falls so smoothly that one stalled epoch ends training, and the saved model
continues from the measured one. A smaller table is quick to learn anew, which gives a slightly better model."""


class Report(BaseModel):
    records: int
    without_target: int
    codes: int
    covered: float
    """The share of the table's target codes that the model can give."""
    held_out: int
    by_patient: bool
    epochs: int
    threshold: float | None
    metrics: Metrics
    ablation: dict[str, Metrics]
    """Trained and measured again without each group of inputs."""
    format: int = 1

    def as_text(self) -> str:
        answer = "a ranked top five" if self.threshold is None else f"the codes that reach {self.threshold:.3g}"
        return (
            f"{self.records:,} records; {self.without_target:,} more had no target and were left out.\n"
            f"The model knows {self.codes:,} codes, {self.covered:.1%} of those entered, and gives {answer}.\n"
            f"Measured on {self.held_out:,} records, held out by {'patient' if self.by_patient else 'record'}:\n\n"
        ) + tabulate({"all inputs": self.metrics} | {f"without {name}": row for name, row in self.ablation.items()})


def tabulate(rows: dict[str, Metrics]) -> str:
    body = [[name, *("-" if value is None else f"{value:.3f}" for _, value in row)] for name, row in rows.items()]
    return "\n".join(aligned([["", *Metrics.model_fields], *body]))


def train(
    records: Records,
    columns: Columns,
    *,
    network: Literal["gru", "feedforward"] = "gru",
    commonest: int = 1_000,
    ablate: bool = False,
    seed: int = 0,
) -> tuple[RecordModel, Report]:
    """A model fitted on every record that has a target, and how it did on a fifth before it saw them."""
    if network not in ("gru", "feedforward"):
        raise SettingsError("--network must be gru or feedforward.")
    if not 2 <= commonest <= MAX_CODES:
        raise SettingsError(f"--commonest must be from 2 to {MAX_CODES:,}.")
    labelled = records.take(row for row, codes in enumerate(records.targets) if codes)
    _check(labelled, ",".join(columns.target))
    codes = dict(islice(spellings(labelled.targets).items(), commonest))
    parts = _Parts(*split(labelled.patients, [_HELD_OUT, _STOPPING], seed))

    def trial(inputs: Records) -> _Trial:
        return _Trial(inputs, columns, codes, parts, network == "gru", seed)

    whole = trial(labelled)
    report = Report(
        records=len(labelled),
        without_target=len(records) - len(labelled),
        codes=len(codes),
        covered=float(np.mean([plain(code) in codes for target in labelled.targets for code in target])),
        held_out=len(parts.held_out),
        by_patient=labelled.patients != labelled.ids,
        epochs=whole.epochs,
        threshold=whole.description.threshold,
        metrics=whole.metrics,
        ablation={name: trial(rest).metrics for name, rest in _without_each_group(labelled) if ablate},
    )
    return whole.finish(), report


def split(patients: list[str], shares: list[float], seed: int) -> list[Rows]:
    """The rows of a sample of patients for each share, then the rows of the rest. No patient is in two parts."""
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
    drawn = np.random.default_rng(seed % 2**32).permutation(len(numbers))[[numbers[patient] for patient in patients]]
    sizes = [max(round(len(numbers) * min(share, _LARGEST_SAMPLE / len(patients))), 1) for share in shares]
    parts = np.digitize(drawn, np.cumsum(sizes))
    return [np.flatnonzero(parts == part) for part in range(len(shares) + 1)]


class _Parts(NamedTuple):
    held_out: Rows
    stopping: Rows
    learning: Rows


class _Trial:
    """A network trained on the learning rows, stopped early on the stopping rows and measured on the rest."""

    def __init__(
        self, records: Records, columns: Columns, codes: dict[str, str], parts: _Parts, gru: bool, seed: int
    ) -> None:
        # Vocabularies come from every record's inputs, never its target, so that `finish` can reuse these weights.
        features = Features.fit(records)
        known = ({key if key in codes else OTHER for key in map(plain, target)} for target in records.targets)
        self._inputs, self._truth = features.encode(records, outputs(codes)), indicators(known, outputs(codes))
        self._single, self._seed = all(len(target) == 1 for target in records.targets), seed
        self._large = len(records) >= _LARGE
        with seeded(seed):
            self._network, self.epochs = self._stop_early(parts, gru)
        self.description = ModelDescription(
            columns=columns,
            features=features,
            codes=list(codes.values()),
            shape=self._network.shape,
            threshold=None if self._single else 0.5,
        )
        model = RecordModel(self.description, self._network)
        if not self._single:
            scores = np.concatenate([*model.scores(records.take(parts.stopping))])
            right = self._truth[parts.stopping][:, :-1].astype(bool).toarray()
            self.description.threshold, _ = best_threshold(scores, right, int(right.sum()))
        self.metrics = model.evaluate(records.take(parts.held_out))

    def finish(self) -> RecordModel:
        """The model to save, trained on every record."""
        with seeded(self._seed):
            if self._large:
                network, count = self._network, ceil(self.epochs / 3)
            else:
                network, count = new_network(self._inputs, self._truth, self._network.shape.gru), self.epochs
            trained = epochs(network, self._inputs, self._truth, self._single)
            return RecordModel(self.description, next(islice(trained, count - 1, None)))

    def _stop_early(self, parts: _Parts, gru: bool) -> tuple[RecordNetwork, int]:
        inputs, truth = self._inputs.take(parts.learning), self._truth[parts.learning]
        checks = [(self._inputs.take(rows), self._truth[rows]) for rows in batches(parts.stopping, BATCH)]
        lowest, best_epoch = np.inf, 0
        trained = epochs(new_network(inputs, truth, gru), inputs, truth, self._single)
        for epoch, network in enumerate(islice(trained, _MAX_EPOCHS), 1):
            total = sum(float(loss(network(part), true, self._single)) * true.shape[0] for part, true in checks)
            if (mean := total / len(parts.stopping)) < lowest - _LEAST_GAIN:
                lowest, best_epoch, best = mean, epoch, copy.deepcopy(network)
            elif epoch - best_epoch >= (1 if self._large else 2):
                break
        return best, best_epoch


def _check(labelled: Records, target: str) -> None:
    if len(labelled) < MIN_RECORDS:
        raise InputError(f"Too few rows: {len(labelled)} records have a {target}, and training needs {MIN_RECORDS}.")
    if len({frozenset(map(plain, codes)) for codes in labelled.targets}) == 1:
        raise InputError(f"The target {target} has a single class: it is the same in every row. Training needs two.")
    if len(set(labelled.patients)) < MIN_PATIENTS:
        raise InputError(f"Too few patients or ids to split by: {MIN_PATIENTS} are needed. Check --patient and --id.")


def _without_each_group(records: Records) -> Iterator[tuple[str, Records]]:
    if records.numbers:
        yield ",".join(records.numbers), replace(records, numbers={})
    if records.categories:
        yield ",".join(records.categories), replace(records, categories={})
    for name in records.lists:
        yield name, replace(records, lists={other: rows for other, rows in records.lists.items() if other != name})
