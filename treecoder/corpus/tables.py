"""The one table reader: CSV, TSV, JSON Lines, Parquet, Feather and Excel, as people save them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any

from treecoder.corpus import formats
from treecoder.corpus.broken_rows import unbroken
from treecoder.corpus.files import file_encoding, open_text, suffix
from treecoder.corpus.formats import Row
from treecoder.errors import InputError

_DELIMITERS = ",\t;|"

_HEAD_ROWS = 40
_HEAD_CHARACTERS = 1 << 18


def column_key(name: str) -> str:
    """What `Note ID`, `note_id` and `NoteId` have in common."""
    return re.sub(r"[\W_]", "", name).casefold()


class Table:
    """A table on disk, read anew at each pass. A cell is text, "" when empty, or a list where the format has lists.

    `expect` holds names that the header may have; they tell it from a title above it, and settle the separator and the
    sheet. A file with none of them is given the column names in `headerless`, if there are any. A workbook that
    goes on in another sheet is refused, unless the caller says that it reads the `other_sheets` too.
    """

    def __init__(
        self,
        path: Path | str,
        expect: Iterable[str | None] = (),
        headerless: Sequence[str] = (),
        reads_other_sheets: bool = False,
    ) -> None:
        self.path = Path(path)
        self.name = str(self.path)
        self.other_sheets: list[Table] = []
        if not self.path.is_file():
            raise InputError(f"{path} is not a regular file." if self.path.exists() else f"{path} does not exist.")
        self.columns: list[str] = []
        self.has_header = True
        self._expected = {column_key(name) for name in expect if name}
        self._suffix = ".json" if formats.is_json(self.path) else suffix(self.path)
        self._sheet: list[Row] = []
        self._header_row = 0
        self._spaced = False
        if self._suffix in formats.ARROW:
            self.columns = formats.arrow_columns(self.path)
        elif self._suffix in formats.EXCEL:
            self._take_sheets(headerless)
            if not reads_other_sheets and (twin := next(filter(self.has_same_columns, self.other_sheets), None)):
                raise InputError(f"{twin.name} has the same columns as an earlier sheet. Put the rows on one sheet.")
        elif self._suffix in formats.JSON:
            self._encoding = file_encoding(self.path)
            self.columns = _keys(islice(formats.json_values(self.path, self._encoding), _HEAD_ROWS))
        else:
            self._encoding = file_encoding(self.path)
            heads = self._heads()
            self._delimiter = max(heads, key=lambda delimiter: self._rank(heads[delimiter]))
            self._take_header(heads[self._delimiter], headerless)
        if not self.columns:
            raise InputError(f"{path} holds no readable rows.")

    def has_same_columns(self, other: "Table") -> bool:
        return other.has_header and set(map(column_key, self.columns)) == set(map(column_key, other.columns))

    def find_late_columns(self) -> None:
        """The objects in JSON need not all have the same keys, and at first only the leading ones are looked at."""
        if self._suffix in formats.JSON:
            self.columns = _keys(formats.json_values(self.path, self._encoding))

    def find(self, *names: str) -> str | None:
        """The column that bears the first of these names, in any letter case or spacing."""
        for name in names:
            matches = [column for column in self.columns if column_key(column) == column_key(name)]
            if matches.count(name) == 1 or len(matches) == 1:
                return name if name in matches else matches[0]
            if matches:
                raise InputError(f"{self.path} has more than one column named {name}. Rename all but one.")
        return None

    def column(self, *names: str, flag: str | None = None) -> str:
        """Like `find`, but a missing column is an error, which points to `flag`."""
        if found := self.find(*names):
            return found
        # What was taken for a header may be a patient's row, so it is shown only if it holds an expected name.
        known = self.has_header and self._expected & set(map(column_key, self.columns))
        has = f" Its columns are: {', '.join(column[:30] for column in self.columns[:30])}." if known else ""
        cure = f" Name the column with {flag}." if flag else ""
        raise InputError(f"{self.name} has no column named {' or '.join(names[:3])}.{has}{cure}")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, cells, strict=True)) for cells in self.select(*self.columns))

    def select(self, *columns: str) -> Iterator[Sequence[Any]]:
        """The cells of those columns, row by row. A malformed row is an error."""
        for row in self.scan(*columns):
            if row.fault:
                raise InputError(row.fault)
            yield row.cells

    def scan(self, *columns: str, id_and_text: tuple[str, str] | None = None) -> Iterator[Row]:
        """Like `select`, but with row numbers, and a malformed row comes with its fault.

        Given the columns of a table of notes, it refuses a note that runs over lines without quotes.
        """
        if self._suffix in formats.ARROW:
            yield from formats.arrow_rows(self.path, columns)
        elif self._suffix in formats.EXCEL:
            yield from self._cells(self._below_header(self._sheet), columns)
        elif self._suffix in formats.JSON:
            yield from self._objects(columns)
        else:
            with open_text(self.path, self._encoding) as file:
                rows = self._below_header(formats.delimited_rows(file, self._delimiter, self.path, self._spaced))
                if id_and_text:
                    rows = unbroken(rows, self.path, len(self.columns), *map(self.columns.index, id_and_text))
                yield from self._cells(rows, columns)

    def _objects(self, columns: Sequence[str]) -> Iterator[Row]:
        for number, value in formats.json_values(self.path, self._encoding):
            if isinstance(value, dict):
                yield Row(number, [formats.plain(value.get(column)) for column in columns])
            else:
                yield Row(number, [""] * len(columns), f"{self.path}, line {number}: not a JSON object.")

    def _below_header(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            # Files that were joined end to end repeat their header.
            is_header = row.cells[0] == self.columns[0] and _filled(row.cells) == self.columns
            if row.number > self._header_row and not is_header:
                yield row

    def _cells(self, rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
        places = [self.columns.index(column) for column in columns]
        width = len(self.columns)
        for number, cells, fault in rows:
            if len(cells) < width:
                cells = [*cells, *[""] * (width - len(cells))]
            elif len(cells) > width and len(_filled(cells)) > width:
                fault = f"{self.name}, line {number}: more cells than columns. Quote a cell that holds the separator."
            yield Row(number, [cells[place] for place in places], fault)

    def _take_sheets(self, headerless: Sequence[str]) -> None:
        """The first sheet that best matches the expected names is this table. The others with rows are tables too."""
        sheets = formats.excel_sheets(self.path)
        best = max(sheets, key=lambda name: self._rank(sheets[name][:_HEAD_ROWS])[0])
        others = []
        for name, rows in sheets.items():
            table = self if name == best else copy(self)
            table._sheet = rows
            table._take_header(rows[:_HEAD_ROWS], headerless)
            if name != best and rows and (rows[-1].number > table._header_row or not self._names_in(rows[0])):
                table.name = f"{self.path}, sheet {name}"
                others.append(table)
        self.other_sheets = others

    def _heads(self) -> dict[str, list[Row]]:
        """The first rows under each separator, as far as they parse."""
        with open_text(self.path, self._encoding) as file:
            lines = file.readlines(_HEAD_CHARACTERS)
        heads: dict[str, list[Row]] = {delimiter: [] for delimiter in _DELIMITERS}
        for delimiter, head in heads.items():
            with suppress(InputError):
                head.extend(islice(formats.delimited_rows(lines, delimiter, self.path), _HEAD_ROWS))
        return heads

    def _rank(self, head: list[Row]) -> tuple[int, int, int]:
        """How much these rows look like a table: expected names, then rows as wide as the header, then its width."""
        if not head:
            return (-1, 0, 0)
        header = self._header(head)
        width = len(header.cells)
        return (self._names_in(header), sum(len(row.cells) == width > 1 for row in head), width)

    def _header(self, head: list[Row]) -> Row:
        """The first row with the most expected names; a title loses a tie, for it fills a single cell."""
        return max(head, key=lambda row: (self._names_in(row), sum(map(bool, row.cells)) > 1))

    def _names_in(self, row: Row) -> int:
        return len(self._expected.intersection(column_key(cell[:80]) for cell in row.cells))

    def _take_header(self, head: list[Row], headerless: Sequence[str]) -> None:
        if not head:
            return
        header = self._header(head)
        self.has_header = not headerless or self._names_in(header) > 0
        self._header_row = header.number if self.has_header else header.number - 1
        self._spaced = len(header.cells) > 1 and header.cells[1].startswith(" ")  # typed as `id, text`
        if self.has_header:
            self.columns = _filled(header.cells)
        else:
            width = max(len(_filled(row.cells)) for row in head)
            self.columns = [*headerless, *(f"column {n}" for n in range(len(headerless) + 1, width + 1))]


def _keys(values: Iterable[tuple[int, Any]]) -> list[str]:
    return list({key: None for _, value in values if isinstance(value, dict) for key in value})


def _filled(cells: Sequence[str]) -> list[str]:
    """The cells, trimmed, without the empty ones that a spreadsheet leaves at the end."""
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed
