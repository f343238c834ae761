"""The columns that a user names, and the records read from them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from math import nan
from pathlib import Path
from sys import intern
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from treecoder.corpus import Table
from treecoder.corpus.tables import column_key
from treecoder.errors import InputError, SettingsError
from treecoder.records.numbers import decimal_marks, read_number
from treecoder.records.sequences import name_sequences
from treecoder.records.vocabulary import CODE, plain

T = TypeVar("T")
Lists = list[list[str]]

MAX_TOKENS = 1_000
MAX_ROWS = 5_000_000

_ID_NAMES = ("id", "encounter_id", "hadm_id", "stay_id", "visit_id", "exam_id", "record_id")
_PATIENT_NAMES = ("patient_id", "subject_id", "person_id", "patient", "mrn")
_BLANKS = {"", "-", ".", "?", "NA", "N/A", "#N/A", "NAN", "NULL"}
_RANGE = re.compile(r"(.*?)(\d{1,4})\.\.\1(\d{1,4})")


class Columns(BaseModel, frozen=True, extra="forbid"):
    """What the columns of a table hold. In any list of names, `dx02..dx15` stands for the numbered columns."""

    target: list[str] = []
    numbers: list[str] = []
    categories: list[str] = []
    tokens: list[list[str]] = []
    """One entry for each list of tokens, naming its columns in order."""
    sequences: list[str] = []
    """The TR, TE, TI and flip angle of MRI sequences."""
    id: str | None = None
    patient: str | None = None
    encounter: str | None = None
    """Rows with the same value here are one record."""
    missing: list[str] = []
    """Values that stand for a blank, such as -9."""

    def inputs(self) -> list[str]:
        return expand(chain(self.numbers, self.categories, *self.tokens, self.sequences))

    def check(self) -> None:
        if not self.inputs():
            raise SettingsError("Name at least one input, with --numbers, --categories, --tokens or --sequences.")
        if self.sequences and len(self.sequences) != 4:
            raise SettingsError("--sequences takes four columns: TR, TE, TI and flip angle.")
        inputs = {column_key(name) for name in self.inputs()}
        if both := [name for name in expand(self.target) if column_key(name) in inputs]:
            raise SettingsError(f"Column {both[0]} is both the target and an input. Leave it out of the inputs.")


@dataclass(frozen=True)
class Records:
    """Encounters, stored by column. Tokens keep the table's spelling."""

    ids: list[str]
    patients: list[str]
    """Each record's patient, or its own id if the table names none."""
    targets: Lists
    numbers: dict[str, NDArray[np.float64]]
    categories: dict[str, Lists]
    lists: dict[str, Lists]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Iterable[int]) -> "Records":
        chosen = list(map(int, rows))

        def pick(values: list[T]) -> list[T]:
            return [values[row] for row in chosen]

        return Records(
            pick(self.ids),
            pick(self.patients),
            pick(self.targets),
            {name: values[chosen] for name, values in self.numbers.items()},
            {name: pick(values) for name, values in self.categories.items()},
            {name: pick(values) for name, values in self.lists.items()},
        )


def expand(names: Iterable[str]) -> list[str]:
    """Spell out ranges: `dx08..dx10` is dx08, dx09 and dx10."""
    found = []
    for name in names:
        if match := _RANGE.fullmatch(name):
            stem, first, last = match.groups()
            found += [f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)] or [name]
        else:
            found.append(name)
    return found


def split_cell(cell: str) -> list[str]:
    """The tokens in one cell. A space separates codes (`I10 E11.9`) but not words (`insulin glargine`)."""
    tokens: list[str] = []
    for piece in re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell.strip().strip("[]{}")):
        words = piece.strip().strip("\"'").split()
        tokens += words if all(len(word) > 2 and CODE.fullmatch(word) for word in words) else [" ".join(words)]
    return tokens


def read_records(path: Path | str, columns: Columns) -> Records:
    """Read any table that `treecoder.corpus` can. An id or patient column with a usual name need not be given."""
    columns.check()
    required = [*columns.inputs(), *expand(columns.target)]
    table = Table(path, expect=[*required, columns.id, columns.patient, columns.encounter])
    id_column = columns.encounter or columns.id or table.find(*_ID_NAMES)
    patient_column = columns.patient or table.find(*_PATIENT_NAMES)
    sheet = Sheet(table, [*required, *filter(None, [id_column, patient_column])], columns)

    lists = {",".join(names): sheet.tokens(expand(names)) for names in columns.tokens}
    if columns.sequences:
        named = name_sequences(*(sheet.numbers(name).tolist() for name in columns.sequences))
        lists["sequences"] = sheet.joined([[name] for name in named])
    for name, rows in lists.items():
        if max(map(len, rows)) > MAX_TOKENS:
            raise InputError(f"{path}: a record has more than {MAX_TOKENS:,} tokens in {name}, which is the limit.")
    ids = [id or str(row) for row, id in enumerate(sheet.first(id_column), 1)]
    return Records(
        ids,
        [patient or id for patient, id in zip(sheet.first(patient_column), ids, strict=True)],
        sheet.tokens(expand(columns.target)),
        {name: sheet.largest(name) for name in expand(columns.numbers)},
        {name: sheet.tokens([name], lambda cell: [cell]) for name in expand(columns.categories)},
        lists,
    )


class Sheet:
    """The named columns of a table in memory, with the rows that make up each record."""

    def __init__(self, table: Table, names: list[str], columns: Columns) -> None:
        self.path = table.path
        self._number_columns = expand([*columns.numbers, *columns.sequences])
        self._blanks = _BLANKS | {value.strip().upper() + point for value in columns.missing for point in ("", ".0")}
        self.lines: list[int] = []
        rows: list[tuple[str, ...]] = []
        for line, cells, fault in table.scan(*map(table.column, names)):
            if fault or len(rows) == MAX_ROWS:
                raise InputError(fault or f"{table.path} has more than {MAX_ROWS:,} rows. Split it.")
            self.lines.append(line)
            rows.append(tuple(map(_text, cells)))
        if not rows:
            raise InputError(f"{table.path} has a header but no rows.")
        self.cells = dict(zip(names, map(_without_points, zip(*rows, strict=True)), strict=True))
        self._encounters = self._group(columns.encounter) if columns.encounter else None

    def joined(self, rows: Lists) -> Lists:
        """Join the lists of the rows that belong to one encounter."""
        return [[token for row in group for token in rows[row]] for group in self._encounters or ()] or rows

    def tokens(self, names: Sequence[str], split: Callable[[str], list[str]] = split_cell) -> Lists:
        @cache
        def in_cell(cell: str) -> list[str]:
            return [token for token in split(cell) if token.upper() not in self._blanks]

        rows: Lists = [[] for _ in self.lines]
        for name in names:
            for row, cell in zip(rows, self.cells[name], strict=True):
                if cell:
                    row += in_cell(cell)
        return [_distinct(row) for row in self.joined(rows)]

    def first(self, name: str | None) -> list[str]:
        return [row[0] if row else "" for row in self.tokens([name] if name else [], lambda cell: [cell])]

    def numbers(self, name: str) -> NDArray[np.float64]:
        cells, values = self.cells[name], {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = nan if cell.upper() in self._blanks else read_number(cell, self._decimal_marks)
            except ValueError as error:
                raise self.error(cells.index(cell), f"{name} {error}") from None
        return np.array([values[cell] for cell in cells])

    def largest(self, name: str) -> NDArray[np.float64]:
        values = self.numbers(name)
        return np.array([np.fmax.reduce(values[group]) for group in self._encounters]) if self._encounters else values

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks({cell for name in self._number_columns for cell in self.cells[name]})

    def _group(self, name: str) -> list[list[int]]:
        groups: dict[str, list[int]] = {}
        for row, key in enumerate(self.cells[name]):
            if key.upper() in self._blanks:
                raise self.error(row, f"{name} is empty. Fill it in on every row.")
            groups.setdefault(key, []).append(row)
        return list(groups.values())


def _text(cell: Any) -> str:
    """Interned, since a few thousand codes fill millions of cells."""
    return intern("".join(f"{item};" for item in cell) if isinstance(cell, list) else str(cell).strip())


def _without_points(cells: Sequence[str]) -> Sequence[str]:
    """Undo an export that wrote the code 4280 as 4280.0. No real code has four digits before its point."""
    distinct = set(cells) - {""}
    if all(re.fullmatch(r"-?\d+\.0", cell) for cell in distinct) and any(len(cell) > len("428.0") for cell in distinct):
        return [cell.removesuffix(".0") for cell in cells]
    return cells


def _distinct(tokens: list[str]) -> list[str]:
    return list({plain(token): token for token in tokens}.values()) if len(tokens) > 1 else tokens
