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
from treecoder.corpus.codes import is_procedure
from treecoder.errors import InputError
from treecoder.ontology import load_ontology
from treecoder.plmicd.encoder import Reader
from treecoder.plmicd.network import PlmIcdNetwork
from treecoder.plmicd.recipe import Preprocessing
from treecoder.result import Code, Result
from treecoder.storage import replacing

CARD_FILE = "plm-icd.json"
WEIGHTS_FILE = "plm-icd.safetensors"


class Card(BaseModel):
    """What the weights mean. It is written last, so a folder that has one is whole."""

    format: Literal[1] = 1
    encoder: str
    preprocessing: Preprocessing
    labels: list[str]
    threshold: float = Field(default=0.5, ge=0, le=1)
    training: dict[str, Any] = {}
    """The recipe and the held-out scores, for the record."""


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
        """Write all that goes with the weights, so that the folder needs no download."""
        self.network.encoder.config.save_pretrained(folder)
        self.reader.tokenizer.save_pretrained(folder)
        with replacing(folder / CARD_FILE) as file:
            file.write(self.card.model_dump_json(indent=1).encode())

    @torch.inference_mode()
    def probabilities(self, tokens: Tensor) -> Tensor:
        return torch.sigmoid(self.network.eval()(tokens)).cpu()

    def code_many(self, notes: Iterable[Note], runners_up: int = 0) -> Iterator[Result]:
        """A result for each note. Its codes are the training set's diagnoses, so it names no release."""
        card = self.card
        procedures = torch.tensor([is_procedure(label) for label in card.labels])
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
            scores = scores.masked_fill(procedures, -1)
            reported = int((scores >= card.threshold).sum())
            best = scores.topk(min(reported + runners_up, int((~procedures).sum())))
            codes = list(map(self._code, best.indices.tolist(), best.values.tolist()))
            yield Result(id=note.id, codes=codes[:reported], runners_up=codes[reported:], signature=signature)

    def _code(self, index: int, score: float) -> Code:
        label = self.card.labels[index]
        node = load_ontology().get(label)
        title, path = (node.title, [step.code for step in node.path]) if node else ("", [])
        return Code(code=label, description=title, score=round(score, 6), path=path)
