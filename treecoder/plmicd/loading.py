"""Opening a model's folder: one of ours, or a MIMIC checkpoint of Edin et al. 2023."""

import json
from collections import Counter
from pathlib import Path
from pickle import UnpicklingError

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file

from treecoder.corpus.spelling import ICD10, CodeSystem, is_icd9
from treecoder.errors import InputError
from treecoder.plmicd.encoder import Reader, blank_encoder
from treecoder.plmicd.model import CARD_FILE, WEIGHTS_FILE, Card, PlmIcd

_EDIN_WEIGHTS = "best_model.pt"
_EDIN_LABELS = "target2index.json"
# The pooler is never used, and old versions of transformers stored the constant position ids.
_UNUSED = ("roberta.pooler.", "roberta.embeddings.position_ids")


def load_model(folder: Path | str, encoder: str | None = None) -> PlmIcd:
    """`encoder` gives the vocabulary and the layer sizes, which Edin et al.'s checkpoints do not hold."""
    folder = Path(folder)
    if (folder / _EDIN_WEIGHTS).is_file():
        return _load_edin(folder, encoder)
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder} is not a folder with {CARD_FILE} or {_EDIN_WEIGHTS}. Was its training finished?")
    if encoder:
        raise InputError(f"{folder} has its own encoder. Leave out --encoder.")
    try:
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
        model = PlmIcd(blank_encoder(folder), Reader(folder, card.preprocessing), card)
        model.network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (ValidationError, SafetensorError, RuntimeError) as error:
        raise InputError(f"{folder} is damaged, or in a format that this version cannot read.") from error
    return model


def _load_edin(folder: Path, encoder: str | None) -> PlmIcd:
    if not encoder:
        raise InputError(f"{folder} has no vocabulary. Give --encoder the folder of RoBERTa-base-PM-M3-Voc-hf.")
    labels, system = _read_labels(folder / _EDIN_LABELS)
    path = folder / _EDIN_WEIGHTS
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        card = Card(
            encoder=Path(encoder).name, preprocessing="edin", labels=labels, system=system, threshold=float(saved["db"])
        )
        weights = {
            name.replace("roberta.", "encoder.", 1): values
            for name, values in saved["model"].items()
            if not name.startswith(_UNUSED)
        }
    except (UnpicklingError, EOFError, RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a checkpoint of plain weights under the keys `model` and `db`.") from error
    model = PlmIcd(blank_encoder(encoder), Reader(encoder, card.preprocessing), card)
    try:
        model.network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the encoder {encoder} and the codes of {_EDIN_LABELS}.") from error
    return model


def _read_labels(path: Path) -> tuple[list[str], CodeSystem]:
    try:
        by_index = {index: label for label, index in json.loads(path.read_bytes()).items()}
        labels: list[str] = [by_index[index] for index in range(len(by_index))]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} should map each code to its own index, counted from 0.") from error
    if is_icd9(Counter(labels), most=0.5):
        return labels, "icd9"
    return [ICD10.spell(label) if "." in label else label for label in labels], "icd10"  # they write I10 as `I10.`
