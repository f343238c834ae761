"""A trained PLM-ICD: its folder, and coding notes with it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import BaseModel, Field
from safetensors.torch import save
from torch import Tensor
from transformers import PreTrainedModel

from treecoder import __version__
from treecoder.corpus import Note
from treecoder.corpus.spelling import CodeSystem, is_procedure
from treecoder.errors import InputError
from treecoder.plmicd.encoder import Reader
from treecoder.plmicd.network import PlmIcdNetwork
from treecoder.plmicd.recipe import Preprocessing
from treecoder.plmicd.trees import Trees
from treecoder.result import Code, Result
from treecoder.storage import replacing

CARD_FILE = "plm-icd.json"
WEIGHTS_FILE = "plm-icd.safetensors"


class Card(BaseModel):
    """A model's labels and settings. It is written last, so a folder that has one is complete."""

    format: Literal[1, 2] = 2
    """Format 1 has no `system`, and is ICD-10-CM."""
    encoder: str
    preprocessing: Preprocessing
    labels: list[str]
    """In the standard spelling, which tells procedures from diagnoses."""
    system: CodeSystem = "icd10"
    threshold: float = Field(default=0.5, ge=0, le=1)
    training: dict[str, Any] = {}
    """The recipe and the held-out scores. Predicting does not read them."""


class PlmIcd:
    def __init__(self, encoder: PreTrainedModel, reader: Reader, card: Card) -> None:
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        self.network = PlmIcdNetwork(encoder, len(card.labels)).to(device)
        self.reader = reader
        self.card = card

    def save_weights(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS_FILE) as file:
            file.write(save(self.network.state_dict()))

    def save_description(self, folder: Path) -> None:
        """Write the encoder's configuration, the tokenizer and the card, so that loading needs no download."""
        self.network.encoder.config.save_pretrained(folder)
        self.reader.tokenizer.save_pretrained(folder)
        with replacing(folder / CARD_FILE) as file:
            file.write(self.card.model_dump_json(indent=1).encode())

    @torch.inference_mode()
    def probabilities(self, tokens: Tensor) -> Tensor:
        return torch.sigmoid(self.network.eval()(tokens)).cpu()

    def code_many(self, notes: Iterable[Note], runners_up: int = 0) -> Iterator[Result]:
        """A result for each note. It names no release, since the labels may be retired or not billable."""
        card = self.card
        procedure_labels = torch.tensor([is_procedure(label) for label in card.labels])
        trees = Trees(card.system)
        signature = f"treecoder:{__version__}|model:plm-icd|encoder:{card.encoder}|threshold:{card.threshold:.4f}"
        for note in notes:
            try:
                if note.error:
                    raise InputError(note.error)
                scores = self.probabilities(self.reader.tokens(note.text))
                if scores.isnan().any():
                    raise InputError("The model's scores are not numbers: its training collapsed.")
            except InputError as error:
                yield Result(id=note.id, complete=False, error=str(error), signature=signature)
                continue
            codes, next_codes = self._best(scores, ~procedure_labels, runners_up, trees)
            procedures, next_procedures = self._best(scores, procedure_labels, runners_up, trees)
            yield Result(
                id=note.id,
                codes=codes,
                runners_up=next_codes,
                procedures=procedures,
                procedure_runners_up=next_procedures,
                signature=signature,
            )

    def _best(self, scores: Tensor, among: Tensor, runners_up: int, trees: Trees) -> tuple[list[Code], list[Code]]:
        """The labels of one kind that reach the threshold, and the next best."""
        scores = scores.masked_fill(~among, -1)
        reported = int((scores >= self.card.threshold).sum())
        best = scores.topk(min(reported + runners_up, int(among.sum())))
        codes = []
        for index, score in zip(best.indices.tolist(), best.values.tolist(), strict=True):
            node = trees.get(label := self.card.labels[index])
            title, path = (node.title, [step.code for step in node.path]) if node else ("", [])
            codes.append(Code(code=label, description=title, score=float(f"{score:.6g}"), path=path))
        return codes[:reported], codes[reported:]
