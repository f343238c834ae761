"""A vector for each code, learnt by predicting the other codes of its encounter."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

from treecoder.errors import InputError, SettingsError
from treecoder.ontology import load_ontology
from treecoder.records.stored import restore, store, write_lines
from treecoder.records.table import Columns
from treecoder.records.vocabulary import Vocabulary, indicators, lineage, plain, spellings
from treecoder.storage import private_folder

FILE = "embeddings.safetensors"
MIN_ENCOUNTERS = 20
MAX_DIMENSIONS = 512

_SEEN_AT_LEAST = 5
_PREDICTED_CODES = 2_000
_PASSES, _LEAST_STEPS, _BATCH = 20, 300, 256
_LEARNING_RATE, _WEIGHT_DECAY = 0.02, 0.1

Vectors = NDArray[np.float32]


class EmbeddingsDescription(BaseModel):
    columns: Columns
    vocabulary: Vocabulary
    codes: list[str]
    """As the training table writes them, commonest first."""


class CodeEmbeddings:
    """A code's vector is the sum of learnt parts, its own and its ancestors', so an unseen code has a vector too."""

    def __init__(self, description: EmbeddingsDescription, parts: Vectors) -> None:
        self.description = description
        self._parts = parts

    @classmethod
    def fit(cls, encounters: Sequence[Sequence[str]], columns: Columns, dimensions: int = 50, seed: int = 0) -> Self:
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise SettingsError(f"--dimensions must be from 1 to {MAX_DIMENSIONS}.")
        usable = sum(len(codes) > 1 for codes in encounters)
        if usable < MIN_ENCOUNTERS:
            raise InputError(
                f"Too few rows: {usable} encounters have two codes or more, and {MIN_ENCOUNTERS} are needed. "
                "If each row holds one code, name the encounter's column with --encounter."
            )
        written = spellings(encounters)
        vocabulary = Vocabulary.fit(encounters, _SEEN_AT_LEAST)
        has = indicators((map(plain, codes) for codes in encounters), {code: i for i, code in enumerate(written)})
        together = csr_array(has.T @ has[:, :_PREDICTED_CODES])
        together.setdiag(0)
        parts = _skip_gram(vocabulary.encode([list(written)]).occurrences, together, dimensions, seed)
        return cls(EmbeddingsDescription(columns=columns, vocabulary=vocabulary, codes=list(written.values())), parts)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        description, arrays = restore(Path(folder, FILE), EmbeddingsDescription, "embed")
        return cls(description, arrays["parts"])

    def save(self, folder: Path | str) -> None:
        store(Path(folder, FILE), self.description, {"parts": self._parts})

    def vectors(self, codes: Sequence[str]) -> Vectors:
        return np.asarray(self.description.vocabulary.encode([codes]).occurrences @ self._parts)

    def encounters(self, encounters: Sequence[Sequence[str]], pooling: Literal["sum", "max"] = "sum") -> Vectors:
        """A vector for each encounter; zeros for one without codes."""
        members, occurrences = self.description.vocabulary.encode(encounters)
        if pooling == "sum":
            return np.asarray(members @ occurrences @ self._parts)
        pooled = np.zeros((len(encounters), self._parts.shape[1]), np.float32)
        filled = np.diff(members.indptr) > 0
        pooled[filled] = np.maximum.reduceat(occurrences @ self._parts, members.indptr[:-1][filled])
        return pooled

    def nearest(self, code: str, count: int = 10) -> list[tuple[str, float]]:
        """The other codes of the training table with the highest cosine similarity."""
        vocabulary = self.description.vocabulary
        if not any(node in vocabulary.index for node in lineage(code, vocabulary.hierarchy)[:-1]):
            raise InputError(f"Neither {code} nor any ancestor of it was learnt, so it has no neighbours.")
        others = [other for other in self.description.codes if plain(other) != plain(code)]
        vectors = self.vectors([code, *others])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        similarity = vectors[1:] @ vectors[0]
        return [(others[i], float(similarity[i])) for i in np.argsort(-similarity, kind="stable")[: max(count, 0)]]

    def title(self, code: str) -> str:
        """Empty unless the codes are ICD-10-CM."""
        node = load_ontology().get(code) if self.description.vocabulary.hierarchy == "icd10cm" else None
        return node.title if node else ""

    def export(self, folder: Path | str) -> None:
        """Write the two files that the TensorFlow Embedding Projector loads."""
        folder, codes = private_folder(Path(folder)), self.description.codes
        hierarchy = self.description.vocabulary.hierarchy
        write_lines(folder / "vectors.tsv", ("\t".join(f"{x:.5g}" for x in row) for row in self.vectors(codes)))
        labels = (f"{code}\t{lineage(code, hierarchy)[-2]}\t{self.title(code) or code}" for code in codes)
        write_lines(folder / "metadata.tsv", ["code\tgroup\ttitle", *labels])


def _skip_gram(lineages: csr_array, together: csr_array, dimensions: int, seed: int) -> Vectors:
    """Skip-gram, fitted to the counts of pairs of codes, so that more encounters take no more time."""
    import torch

    from treecoder.records.loop import batches, seeded
    from treecoder.records.network import SparseLinear

    count, predicted = together.shape
    steps = max(_PASSES * count // _BATCH, _LEAST_STEPS)
    with seeded(seed):
        parts, out = SparseLinear(lineages.shape[1], dimensions), torch.nn.Linear(dimensions, predicted)
        out.bias.data = torch.from_numpy(np.log(together.sum(axis=0) / together.sum() + 1e-9)).float()
        groups: list[dict[str, Any]] = [
            {"params": [parts.weight, out.weight]},
            {"params": [out.bias], "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        shuffled = (rows for _ in range(steps) for rows in batches(torch.randperm(count).numpy(), _BATCH))
        for rows in islice(shuffled, steps):
            optimiser.zero_grad()
            logits = out(parts.times(lineages[rows]))
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(together[rows].toarray())).backward()
            optimiser.step()
            schedule.step()
    return parts.weight.detach().numpy()
