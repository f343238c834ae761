"""llama.cpp's weights, vocabulary and context. Its `Llama` class cannot branch a prompt, so this uses the C API."""

import ctypes
import os
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp as lib
import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from treecoder.errors import ModelError

Tokens = list[int]
Logits = NDArray[np.float32]

BATCH = 512
LEVELS = 3
"""The sequences kept for a prompt's system text, note and task. Higher sequence ids are branches."""
BRANCHES = 61
"""With `LEVELS`, this makes 64 sequences."""
NO_LOGITS = "The model gives no usable logits, so its file is probably damaged. Download it again."
_CONTEXT_STEP = 2048
_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


@lib.llama_log_callback  # type: ignore[untyped-decorator]
def _silence(level: int, text: bytes, data: object) -> None:
    """Discard llama.cpp's log, which can quote a prompt."""


def thread_count() -> int:
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    cores: int = cpu_count()  # unlike os.cpu_count, this heeds a container's quota
    return max(min(cores, 4), cores // 2)  # on larger machines half are hyperthreads, which slow it down


def _free_with(owner: object, free: Callable[[Any], None], pointer: object) -> None:
    """Free the pointer when its owner is collected, but not at exit, when a thread may still be using it."""
    weakref.finalize(owner, free, pointer).atexit = False


class GgufWeights:
    def __init__(self, path: Path) -> None:
        lib.llama_log_set(_silence, ctypes.c_void_p())
        lib.llama_backend_init()
        params = lib.llama_model_default_params()
        params.n_gpu_layers = -1 if lib.llama_supports_gpu_offload() else 0
        pointer = lib.llama_model_load_from_file(os.fsencode(path), params)
        if not pointer:
            raise ModelError(
                f"Cannot load {path}: it is damaged, too large for the memory, or newer than llama-cpp-python. "
                "Download it again, or upgrade llama-cpp-python."
            )
        _free_with(self, lib.llama_model_free, pointer)
        self.pointer = pointer
        self.vocabulary: Any = lib.llama_model_get_vocab(pointer)
        self.vocabulary_size = lib.llama_vocab_n_tokens(self.vocabulary)
        self.trained_context = lib.llama_model_n_ctx_train(pointer)
        self.template = (lib.llama_model_chat_template(pointer, None) or b"").decode(errors="replace")
        self.recurrent = lib.llama_model_is_recurrent(pointer) or lib.llama_model_is_hybrid(pointer)

    def tokens(self, text: str, *, special: bool = False) -> Tokens:
        data = text.encode()
        buffer = (lib.llama_token * (len(data) + 2))()
        count = lib.llama_tokenize(self.vocabulary, data, len(data), buffer, len(buffer), False, special)
        return list(buffer[:count])

    def text(self, tokens: Tokens, *, special: bool = False) -> str:
        buffer = ctypes.create_string_buffer(1024)
        pieces = []
        for token in tokens:
            if token != lib.LLAMA_TOKEN_NULL:
                size = lib.llama_token_to_piece(self.vocabulary, token, buffer, len(buffer), 0, special)
                pieces.append(buffer.raw[:size])
        return b"".join(pieces).decode(errors="replace")


@dataclass
class _Cell:
    """A token to decode, with the sequences that share it, and whether its logits are wanted."""

    token: int
    position: int
    sequences: list[int]
    wanted: bool = False


class Context:
    """Keeps a prompt as nested levels (system text, note, task) and branches from the last one.

    Each level is a sequence of its own, copied from the one before. So nothing is ever rewound, which recurrent models
    cannot do. A level is always read in the same batches, so a result does not depend on earlier requests.
    """

    def __init__(self, weights: GgufWeights, cells: int) -> None:
        self.cells = -(-cells // _CONTEXT_STEP) * _CONTEXT_STEP
        # Recurrent models hold a large state for each sequence, and cannot share a token between two.
        self.width = 1 if weights.recurrent else BRANCHES
        """The most branches that can be read together."""
        params = lib.llama_context_default_params()
        params.n_ctx = self.cells
        params.n_batch = params.n_ubatch = BATCH
        params.n_seq_max = LEVELS + self.width
        params.n_threads = params.n_threads_batch = thread_count()
        params.kv_unified = True
        if not lib.llama_supports_gpu_offload():  # on a CPU, flash attention slows down our small batches
            params.flash_attn_type = lib.LLAMA_FLASH_ATTN_TYPE_DISABLED
        pointer = lib.llama_init_from_model(weights.pointer, params)
        if not pointer:
            raise ModelError(f"There is not enough memory for a context of {self.cells} tokens. Lower --context.")
        self._pointer, self._weights = pointer, weights
        self._memory: Any = lib.llama_get_memory(pointer)
        self._batch = lib.llama_batch_init(BATCH, 0, self.width)
        self._levels: list[Tokens] = []
        _free_with(self, lib.llama_free, pointer)
        _free_with(self, lib.llama_batch_free, self._batch)

    def hold(self, levels: Sequence[Tokens]) -> int:
        """Make these the context's levels, reading only those that differ. Returns the number of tokens reused."""
        kept = 0
        while kept < min(len(levels), len(self._levels)) and levels[kept] == self._levels[kept]:
            kept += 1
        self._forget(range(kept, LEVELS))
        del self._levels[kept:]
        for sequence, tokens in enumerate(levels[kept:], kept):
            start = self._fork(sequence)
            list(self._decode([_Cell(token, at, [sequence]) for at, token in enumerate(tokens, start)]))
            self._levels.append(tokens)
        return sum(map(len, levels[:kept]))

    def branch(self, endings: Sequence[Tokens], words: Tokens) -> tuple[list[Logits], int]:
        """The logits of some words after each of up to `width` endings, and the number of tokens read.

        The endings go through the model as a trie, so the tokens that they begin with are read once.
        """
        sequences = range(LEVELS, LEVELS + len(endings))
        cells: list[_Cell] = []
        children: dict[tuple[int, int], int] = {}
        ends = []
        try:
            for sequence, tokens in zip(sequences, endings, strict=True):
                index = -1
                for position, token in enumerate(tokens, self._fork(sequence)):
                    index = children.setdefault((index, token), len(cells))
                    if index == len(cells):
                        cells.append(_Cell(token, position, []))
                    cells[index].sequences.append(sequence)
                cells[index].wanted = True
                ends.append(index)
            logits = {index: row[words] for index, row in self._decode(cells)}
        finally:
            self._forget(sequences)
        return [logits[index] for index in ends], len(cells)

    def write(self, opening: Tokens, grammar: str) -> Generator[int, None, None]:
        """The likeliest tokens that the grammar allows after the opening, until it is satisfied."""
        position, unread = self._fork(LEVELS), opening
        try:
            with _constrained(self._weights, grammar) as choose:
                while True:
                    cells = [_Cell(token, at, [LEVELS]) for at, token in enumerate(unread, position)]
                    cells[-1].wanted = True
                    [token] = (choose(row) for _, row in self._decode(cells))
                    if lib.llama_vocab_is_eog(self._weights.vocabulary, token):
                        return
                    yield token
                    position, unread = position + len(unread), [token]
        finally:
            self._forget([LEVELS])

    def _fork(self, sequence: int) -> int:
        """Start a sequence as a copy of the last level, and return its next position."""
        if self._levels:
            lib.llama_memory_seq_cp(self._memory, len(self._levels) - 1, sequence, -1, -1)
        return sum(map(len, self._levels))

    def _forget(self, sequences: Sequence[int]) -> None:
        for sequence in sequences:
            lib.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def _decode(self, cells: list[_Cell]) -> Iterator[tuple[int, Logits]]:
        """Yields the index and logits of each wanted cell. The logits last until the next batch."""
        batch = self._batch
        for start in range(0, len(cells), BATCH):
            chunk = cells[start : start + BATCH]
            batch.n_tokens = len(chunk)
            for row, cell in enumerate(chunk):
                batch.token[row], batch.pos[row], batch.logits[row] = cell.token, cell.position, cell.wanted
                batch.n_seq_id[row] = len(cell.sequences)
                for column, sequence in enumerate(cell.sequences):
                    batch.seq_id[row][column] = sequence
            if status := lib.llama_decode(self._pointer, batch):
                raise ModelError(f"llama.cpp failed to read a prompt (status {status}). Try a lower --context.")
            for row, cell in enumerate(chunk):
                if cell.wanted:
                    logits = lib.llama_get_logits_ith(self._pointer, row)
                    yield start + row, np.ctypeslib.as_array(logits, (self._weights.vocabulary_size,))


@contextmanager
def _constrained(weights: GgufWeights, grammar: str) -> Iterator[Callable[[Logits], int]]:
    """Gives a function that picks, from a row of logits, the likeliest next token that the grammar allows."""
    sampler = lib.llama_sampler_init_grammar(weights.vocabulary, grammar.encode(), b"root")
    if not sampler:
        raise ModelError("llama.cpp cannot turn the answer's shape into a grammar.")

    def best_allowed(tokens: NDArray[np.intp], logits: Logits) -> int | None:
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"], candidates["logit"] = tokens, logits[tokens]
        array = lib.llama_token_data_array(candidates.ctypes.data_as(lib.llama_token_data_p), len(tokens), -1, False)
        lib.llama_sampler_apply(sampler, ctypes.byref(array))
        best = candidates[candidates["logit"].argmax()]
        return int(best["id"]) if np.isfinite(best["logit"]) else None

    def choose(logits: Logits) -> int:
        # Checking the whole vocabulary is slow, and the likeliest token is nearly always allowed.
        token = best_allowed(logits.argmax(0, keepdims=True), logits)
        if token is None:
            token = best_allowed(np.arange(len(logits)), logits)
        if token is None:
            raise ModelError(NO_LOGITS)
        lib.llama_sampler_accept(sampler, token)
        return token

    try:
        yield choose
    finally:
        lib.llama_sampler_free(sampler)
