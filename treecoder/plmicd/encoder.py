"""A Hugging Face encoder, from its name or folder, and its tokenizer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from treecoder.errors import InputError, SetupError
from treecoder.plmicd.recipe import Preprocessing
from treecoder.storage import home

MAX_CHARACTERS = 1_000_000


class Reader:
    """Cleans a note and turns it into token ids."""

    def __init__(self, source: str | Path, preprocessing: Preprocessing) -> None:
        with _loading(source) as options:
            self.tokenizer = AutoTokenizer.from_pretrained(source, **options)
            if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
                raise ValueError("its tokenizer's files are missing.")
        self._preprocessing = preprocessing

    def tokens(self, text: str) -> torch.Tensor:
        """As published, the whole note has one opening and one closing token; its chunks have none."""
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"The note is longer than {MAX_CHARACTERS:,} characters.")
        text = edin_words(text) if self._preprocessing == "edin" else text
        if not text.strip():
            raise InputError("The note has no word that this model can read.")
        return torch.tensor(self.tokenizer(text, split_special_tokens=True, verbose=False).input_ids, dtype=torch.int32)


def edin_words(text: str) -> str:
    """Edin et al.'s cleaning: lower-case ASCII letters and digits, without any number that stands between spaces."""
    spaced = re.sub(r"[^a-z0-9]+", " ", text.lower())
    return re.sub(r"(?<= )\d+ ", "", spaced).strip()


def load_encoder(source: str | Path) -> PreTrainedModel:
    with _loading(source) as options:
        encoder: PreTrainedModel = AutoModel.from_pretrained(source, dtype=torch.float32, **options)
        if encoder.config.is_encoder_decoder:
            raise ValueError("it has a decoder too. Use one like BERT or RoBERTa.")
    return encoder


def blank_encoder(source: str | Path) -> PreTrainedModel:
    """The encoder's architecture with random weights, ready for saved ones."""
    with _loading(source) as options:
        config = AutoConfig.from_pretrained(source, **options)
        encoder: PreTrainedModel = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    return encoder


@contextmanager
def _loading(source: str | Path) -> Iterator[dict[str, Any]]:
    """Yield the options of `from_pretrained`, and turn its failures into one line."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # otherwise it warns of each pre-training layer that PLM-ICD does not use
    try:
        yield {"trust_remote_code": False, "cache_dir": home("models")}
    except (OSError, ValueError, SafetensorError) as error:
        raise SetupError(f"The encoder {source} cannot be loaded: {str(error).splitlines()[0]}") from error
    finally:
        logging.set_verbosity(verbosity)
