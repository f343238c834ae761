"""Split by patient, stop early, measure on held-out records, then fit on all of them."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

from treecoder.errors import InputError, SettingsError
from treecoder.evaluation.render import aligned
from treecoder.records.features import OTHER, Features, outputs
from treecoder.records.loop import batches, seeded
from treecoder.records.metrics import Metrics
from treecoder.records.model import ModelDescription, RecordModel
from treecoder.records.network import BATCH, RecordNetwork, epochs, loss
from treecoder.records.table import Columns, Records
from treecoder.records.vocabulary import indicators, plain, spellings
from treecoder.threshold import best_threshold

MIN_RECORDS = 20
MIN_PATIENTS = 5
MAX_CODES = 10_000

_HELD_OUT, _STOPPING = 0.2, 0.1
_LARGEST_SAMPLE = 25_000
_MAX_EPOCHS, _PATIENCE, _LEAST_GAIN = 60, 2, 1e-3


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
    """A model fitted on every record that has a target, and how the same recipe did on a held-out fifth."""
    if network not in ("gru", "feedforward"):
        raise SettingsError("--network must be gru or feedforward.")
    if not 2 <= commonest <= MAX_CODES:
        raise SettingsError(f"--commonest must be from 2 to {MAX_CODES:,}.")
    labelled = records.take(row for row, codes in enumerate(records.targets) if codes)
    _check(labelled, ",".join(columns.target))
    codes = dict(islice(spellings(labelled.targets).items(), commonest))
    single = all(len(target) == 1 for target in labelled.targets)
    trainer = _Trainer(columns, codes, single, network == "gru", seed)
    held_out, stopping, learning = split(labelled.patients, [_HELD_OUT, _STOPPING], seed)

    def trial(inputs: Records) -> tuple[_Stopped, Metrics]:
        stopped = trainer.stop_early(inputs.take(learning), inputs.take(stopping))
        return stopped, stopped.model.evaluate(inputs.take(held_out))

    stopped, metrics = trial(labelled)
    threshold = stopped.model.description.threshold
    report = Report(
        records=len(labelled),
        without_target=len(records) - len(labelled),
        codes=len(codes),
        covered=float(np.mean([plain(code) in codes for target in labelled.targets for code in target])),
        held_out=len(held_out),
        by_patient=labelled.patients != labelled.ids,
        epochs=stopped.epochs,
        threshold=threshold,
        metrics=metrics,
        ablation={name: trial(rest)[1] for name, rest in _without_each_group(labelled) if ablate},
    )
    return trainer.fit(labelled, stopped.epochs, threshold), report


def split(patients: list[str], shares: list[float], seed: int) -> list[NDArray[np.int64]]:
    """The rows of a sample of patients for each share, then the rows of the rest. No patient is in two parts."""
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
    drawn = np.random.default_rng(seed % 2**32).permutation(len(numbers))[[numbers[patient] for patient in patients]]
    sizes = [max(round(len(numbers) * min(share, _LARGEST_SAMPLE / len(patients))), 1) for share in shares]
    parts = np.digitize(drawn, np.cumsum(sizes))
    return [np.flatnonzero(parts == part) for part in range(len(shares) + 1)]


class _Stopped(NamedTuple):
    model: RecordModel
    epochs: int


@dataclass(frozen=True)
class _Trainer:
    columns: Columns
    codes: dict[str, str]
    single: bool
    gru: bool
    seed: int

    def stop_early(self, learning: Records, stopping: Records) -> _Stopped:
        features = Features.fit(learning)
        inputs, truth = features.encode(stopping, outputs(self.codes)), self._truth(stopping)
        parts = [(inputs.take(rows), truth[rows]) for rows in batches(np.arange(len(stopping)), BATCH)]
        lowest, best_epoch = np.inf, 0
        with seeded(self.seed):
            for epoch, network in enumerate(islice(self._epochs(features, learning), _MAX_EPOCHS), 1):
                total = sum(float(loss(network(part), true, self.single)) * true.shape[0] for part, true in parts)
                if (mean := total / len(stopping)) < lowest - _LEAST_GAIN:
                    lowest, best_epoch, best = mean, epoch, copy.deepcopy(network)
                elif epoch - best_epoch >= _PATIENCE:
                    break
        model = self._model(features, best, None if self.single else 0.5)
        if not self.single:
            scores = np.concatenate([*model.scores(stopping)])
            right = truth[:, :-1].astype(bool).toarray()
            model.description.threshold, _ = best_threshold(scores, right, int(right.sum()))
        return _Stopped(model, best_epoch)

    def fit(self, records: Records, count: int, threshold: float | None) -> RecordModel:
        features = Features.fit(records)
        with seeded(self.seed):
            return self._model(features, next(islice(self._epochs(features, records), count - 1, None)), threshold)

    def _epochs(self, features: Features, records: Records) -> Iterator[RecordNetwork]:
        return epochs(features.encode(records, outputs(self.codes)), self._truth(records), self.single, self.gru)

    def _model(self, features: Features, network: RecordNetwork, threshold: float | None) -> RecordModel:
        codes = list(self.codes.values())
        about = ModelDescription(
            columns=self.columns, features=features, codes=codes, shape=network.shape, threshold=threshold
        )
        return RecordModel(about, network)

    def _truth(self, records: Records) -> csr_array:
        known = ({key if key in self.codes else OTHER for key in map(plain, codes)} for codes in records.targets)
        return indicators(known, outputs(self.codes))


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
