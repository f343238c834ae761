"""Gold with alternatives: a list of labels for each note."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from treecoder.corpus.codes import codes_in
from treecoder.corpus.spelling import Spelling, is_procedure
from treecoder.corpus.tables import Table


class Label(NamedTuple):
    """One condition or procedure of a note."""

    codes: tuple[str, ...]
    """Any one is right. The best comes first."""
    required: bool = True
    """If not, a coder may report it or leave it out."""
    principal: bool = False
    span: tuple[int, int] | None = None
    """The start and end of its evidence in the note."""


def label_column(table: Table, code_column: str | None) -> str | None:
    """The column of labels, if there is one. A column named `labels` may also hold plain codes."""
    column = table.find(code_column or "labels")
    is_labelled = column and any(re.search(r"""["']codes["']\s*:""", str(row.cells[0])) for row in table.scan(column))
    return column if is_labelled else None


def labels_in(cell: Any, spelling: Spelling) -> list[Label]:
    if isinstance(cell, str):  # a table with no lists holds them as JSON
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell.strip() or "[]")
    if not (isinstance(cell, list) and all(isinstance(item, dict) for item in cell)):
        raise ValueError("the labels must be a JSON list of objects, each with its `codes`")
    return [_label(item, spelling) for item in cell]


def _label(item: dict[str, Any], spelling: Spelling) -> Label:
    codes: tuple[str, ...] = ()
    with suppress(ValueError):
        codes = tuple(dict.fromkeys(codes_in(item.get("codes"), spelling)))
    if not (codes and all(re.search(r"\d", code) or is_procedure(code) for code in codes)):
        raise ValueError("a label's `codes` must be one or more codes, with no words")
    flags = {name: item[name] for name in ("required", "principal") if item.get(name) is not None}
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise ValueError(f"a label's `{name}` must be true or false")
    start, end = item.get("start"), item.get("end")
    if start is None and end is None:
        return Label(codes, **flags)
    if not (type(start) is int and type(end) is int and 0 <= start <= end):
        raise ValueError("a label's `start` and `end` must be whole numbers, with 0 <= start <= end")
    return Label(codes, span=(start, end), **flags)
