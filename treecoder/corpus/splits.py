"""Which notes belong to a split: a list of ids, as CAML publishes, or a table of ids and splits, as Edin et al. do."""

import re
from pathlib import Path

from treecoder.corpus.layouts import ID_NAMES
from treecoder.corpus.notes import some
from treecoder.corpus.tables import Table
from treecoder.errors import InputError

_SYNONYMS = {"dev": "val", "valid": "val", "validation": "val"}
_CAML = re.compile(r"^(train|dev|test)(?=_\w+_hadm_ids)")


def read_split(path: Path, split: str = "test") -> set[str]:
    """The ids of one split: from a table with a `split` column, or else all the ids in the file."""
    # Or a model would be trained on the test notes. "test" is the default, so it takes any of CAML's files.
    if (own := _CAML.match(path.name)) and _split_name(split) not in ("test", _split_name(own[0])):
        raise InputError(
            f"{path} lists the {own[0]} split, not {split}. Name that split's file, or give --split {own[0]}."
        )
    table = Table(path, expect=(*ID_NAMES, "split"), headerless=["id"])
    id_column, split_column = table.column("id", "hadm_id", *ID_NAMES), table.find("split")
    if not split_column:
        return {id.strip() for (id,) in table.select(id_column)}
    splits: dict[str, set[str]] = {}
    for id, name in table.select(id_column, split_column):
        splits.setdefault(_split_name(name), set()).add(id.strip())
    if _split_name(split) not in splits:
        raise InputError(f"{path} has no split named {split}. It has: {some(splits)}.")
    return splits[_split_name(split)]


def read_training_split(path: Path) -> set[str]:
    """The `train` split of that file, or of CAML's file beside it, if that is there."""
    train = path.with_name(_CAML.sub("train", path.name))
    return read_split(train, "train") if train.is_file() else set()


def _split_name(name: str) -> str:
    name = name.strip().lower()
    return _SYNONYMS.get(name, name)
