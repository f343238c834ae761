"""Files about codes alone: a model's label set, and the CDC's conversion table."""

import re
from pathlib import Path

from treecoder.corpus import formats
from treecoder.corpus.codes import codes_in
from treecoder.corpus.files import file_encoding, read_text, suffix
from treecoder.corpus.layouts import CODE_NAMES
from treecoder.corpus.spelling import ICD10, Spelling
from treecoder.corpus.tables import Table
from treecoder.errors import InputError

Conversions = dict[str, list[tuple[str, str]]]
"""For each new code, the ranges of codes that were assigned before it. A single code is a range of one."""

_CURRENT, _PREVIOUS = "Current code assignment", "Previous Code(s) Assignment"
_CODE = r"[A-Z]\d\w(?:\.\w{1,4})?"


def read_labels(path: Path, spelling: Spelling = ICD10) -> set[str]:
    """The codes of a plain list, of a table's code column, or of JSON: a list, or the keys of `target2index.json`."""
    try:
        if suffix(path) == ".json":
            labels = codes_in([value for _, value in formats.json_values(path, file_encoding(path))], spelling)
        elif suffix(path) in formats.SUFFIXES:
            table = Table(path, expect=CODE_NAMES, headerless=["code"])
            labels = codes_in([cells[0] for cells in table.select(table.column(*CODE_NAMES))], spelling)
        else:
            labels = codes_in(read_text(path), spelling)
    except InputError:
        raise
    except ValueError:
        labels = []
    if not labels:
        raise InputError(f"{path} should hold a list of codes and no other words.")
    return set(labels)


def read_conversions(path: Path) -> Conversions:
    table = Table(path, expect=(_CURRENT, _PREVIOUS))
    conversions: Conversions = {}
    for current, previous in table.select(table.column(_CURRENT), table.column(_PREVIOUS)):
        ranges = re.findall(rf"({_CODE})(?: ?- ?({_CODE}))?", previous)
        conversions.setdefault(current.strip(), []).extend((first, last or first) for first, last in ranges)
    return conversions
