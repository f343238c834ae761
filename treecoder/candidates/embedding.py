"""A small sentence encoder. It finds terms for phrases that match none by their words, such as rare wordings."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecoder.candidates.algebra import product
from treecoder.downloads import download

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_WIDTH = 384
_KEPT_WIDTH = 128
_MOST_TOKENS = 32
_BATCH = 128

Vectors = NDArray[np.float32]


class Encoder:
    def __init__(self, threads: int = 1) -> None:
        advice = "Run `treecoder prepare` while online."
        self._network, self._vocabulary = (
            download(_REPOSITORY, file, advice, _REVISION, sha256) for file, sha256 in _FILES.items()
        )
        self._threads = threads

    @cached_property
    def _session(self) -> Any:
        # Otherwise onnxruntime starts uploading usage data on import, and no later call turns that off.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows has its own channel
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        return onnxruntime.InferenceSession(self._network, options, providers=["CPUExecutionProvider"])

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self._vocabulary))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text.

        The model is quantised batch by batch, so a vector depends a little on the other texts.
        """
        by_length: dict[int, list[tuple[int, list[int]]]] = defaultdict(list)
        for row, text in enumerate(texts):
            encoded = self._tokenizer.encode(text)
            ids = encoded.ids[: min(sum(encoded.attention_mask), _MOST_TOKENS)]
            by_length[len(ids)].append((row, ids))
        vectors = np.zeros((len(texts), _WIDTH), np.float32)
        for group in by_length.values():  # texts of one length need no padding
            for start in range(0, len(group), _BATCH):
                rows, batch = zip(*group[start : start + _BATCH], strict=True)
                tokens = np.array(batch, np.int64)
                feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": tokens * 0}
                vectors[list(rows)] = self._session.run(None, feed)[0].mean(axis=1)
        return _unit(vectors)


def write_vectors(folder: Path, texts: dict[int, str]) -> None:
    """Store a vector for each term's text. Only their principal components are kept, which cuts a search to a third."""
    vectors = Encoder(threads=0).encode(list(texts.values()))  # 0 is every core
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, -_KEPT_WIDTH:]
    np.save(folder / "axes.npy", axes)
    np.save(folder / "vectors.npy", _unit(vectors @ axes))
    np.save(folder / "embedded.npy", np.array(list(texts)))


class Neighbours:
    """Searches the vectors that `write_vectors` stored."""

    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder()
        self._axes, self._vectors, self._term_ids = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ("axes", "vectors", "embedded")
        )

    def nearest(self, phrases: Sequence[str], count: int) -> list[list[tuple[int, float]]]:
        """For each phrase, the ids of the terms closest in meaning, with their cosines."""
        found: list[list[tuple[int, float]]] = [[] for _ in phrases]
        for start in range(0, len(phrases), _BATCH):
            vectors = _unit(product(self._encoder.encode(phrases[start : start + _BATCH]), self._axes))
            cosines = product(vectors, self._vectors.T)
            for row, of_phrase in enumerate(cosines, start):
                for _ in range(count):  # for so few, repeated argmax beats a partition
                    best = of_phrase.argmax()
                    found[row].append((int(self._term_ids[best]), float(of_phrase[best])))
                    of_phrase[best] = -1
        return found


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
