"""A trained model: the columns it reads, the codes it gives, and its network."""

from collections.abc import Iterator
from itertools import chain
from logging import getLogger
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel

from treecoder.audit import Audit, compare
from treecoder.errors import InputError
from treecoder.records.features import Features, outputs
from treecoder.records.loop import batches
from treecoder.records.metrics import TOP, Metrics, Scores, best, chosen, measure
from treecoder.records.network import BATCH, RecordNetwork, Shape
from treecoder.records.stored import restore, store
from treecoder.records.table import Columns, Records, read_records
from treecoder.records.vocabulary import plain

FILE = "model.safetensors"

_MISSING_FROM, _UNSUPPORTED_BELOW = 0.5, 0.05
_UNSEEN_TO_WARN = 0.2


class ScoredCode(BaseModel):
    code: str
    score: float


class RecordPrediction(BaseModel):
    """A line of `treecoder records predict`."""

    id: str
    codes: list[ScoredCode]
    format: int = 1


class ModelDescription(BaseModel):
    """Everything that a saved model holds besides its weights."""

    columns: Columns
    features: Features
    codes: list[str]
    """As the training table writes them."""
    shape: Shape
    threshold: float | None
    """None for a single target."""


class RecordModel:
    def __init__(self, description: ModelDescription, network: RecordNetwork) -> None:
        self.description = description
        self._network = network
        self._codes = list(map(plain, description.codes))

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        description, weights = restore(Path(folder, FILE), ModelDescription, "train")
        network = RecordNetwork(description.shape).eval().requires_grad_(False)
        try:
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except RuntimeError:
            raise InputError(f"The weights in {folder} do not fit its description. Train it again.") from None
        return cls(description, network)

    def save(self, folder: Path | str) -> None:
        weights = {name: tensor.numpy() for name, tensor in self._network.state_dict().items()}
        store(Path(folder, FILE), self.description, weights)

    def read(self, path: Path | str, target: bool = False) -> Records:
        """Read the columns that the model was trained on. The target is needed only if asked for."""
        unneeded: dict[str, object] = {"patient": None} if target else {"patient": None, "target": []}
        records = read_records(path, self.description.columns.model_copy(update=unneeded))
        for name, share in self.description.features.unseen(records).items():
            if share > _UNSEEN_TO_WARN:
                getLogger(__name__).warning(f"{share:.0%} of the values in {name} are new to the model.")
        return records

    def scores(self, records: Records) -> Iterator[Scores]:
        """Each code's probability, for a batch of records at a time."""
        inputs = self.description.features.encode(records, outputs(self._codes))
        for rows in batches(np.arange(len(records)), BATCH):
            logits = self._network(inputs.take(rows))
            yield (logits.softmax(1) if self.description.threshold is None else logits.sigmoid())[:, :-1].numpy()

    def predict(self, records: Records) -> Iterator[RecordPrediction]:
        """In the records' order: a ranked top five for a single target, or else the codes that reach the threshold."""
        ids, codes, threshold = iter(records.ids), self.description.codes, self.description.threshold
        for scores in self.scores(records):
            ranked = best(scores, TOP) if threshold is None else chosen(scores, threshold)
            for row, columns in zip(scores, ranked, strict=True):
                found = [ScoredCode(code=codes[column], score=round(float(row[column]), 4)) for column in columns]
                yield RecordPrediction(id=next(ids), codes=found)

    def audit(self, records: Records) -> Iterator[Audit]:
        """Compare each record's entered codes with the scores. A code that the model never learnt is not judged."""
        codes, threshold = self.description.codes, self.description.threshold
        known = dict(zip(self._codes, codes, strict=True))
        rows = chain.from_iterable(self.scores(records))
        for id, entered, row in zip(records.ids, records.targets, rows, strict=True):
            # A single target's scores sum to one and so run low: a code in the top five is never unsupported.
            doubt = min(_UNSUPPORTED_BELOW, threshold or float(np.sort(row)[-TOP:][0]))
            judged = [known[key] for key in map(plain, entered) if key in known]
            unknown = ", ".join(code for code in entered if plain(code) not in known)
            yield Audit(
                id=id,
                assigned=[known.get(plain(code), code) for code in entered],
                problems=compare(
                    judged, dict(zip(codes, row.tolist(), strict=True)), max(_MISSING_FROM, threshold or 0), doubt
                ),
                complete=not unknown,
                error=f"The model has not learnt {unknown}." if unknown else None,
            )

    def evaluate(self, records: Records) -> Metrics:
        gold = [list(map(plain, codes)) for codes in records.targets]
        return measure(np.concatenate([*self.scores(records)]), self._codes, gold, self.description.threshold)
