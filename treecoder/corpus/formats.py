"""Each table format as a stream of numbered rows. `tables.py` finds the header among them."""

import codecs
import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from treecoder.corpus.files import MAX_BYTES, open_bytes, open_text, suffix
from treecoder.errors import InputError

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
ARROW = (".parquet", ".pq", ".feather", ".arrow")
JSON = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".tab", ".psv", *JSON, *ARROW, *EXCEL)

_BATCH_ROWS = 256
_FENCE = "```"  # left around a table that was copied from Markdown


class Row(NamedTuple):
    number: int
    """The line or row as an editor or a spreadsheet counts it."""
    cells: Sequence[Any]
    fault: str | None = None
    """Why the row cannot be trusted. The rows after it can."""


def plain(value: Any) -> Any:
    """A scalar as the text a person would have typed, so that id 12 is never `12.0`. Lists keep their shape."""
    if isinstance(value, str):  # JSON can hold half a character, which no output could; `?` keeps the offsets
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return [plain(item) for item in value]
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def delimited_rows(lines: Iterable[str], delimiter: str, path: Path, spaced: bool = False) -> Iterator[Row]:
    csv.field_size_limit(MAX_BYTES)
    # Without `strict`, one stray quote would swallow the rows that follow it.
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (len(cells) == 1 and cells[0].startswith(_FENCE)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is not closed or not doubled ({error}).") from None


def is_json(path: Path) -> bool:
    if suffix(path) in SUFFIXES or not path.is_file():
        return suffix(path) in JSON
    with open_bytes(path) as file:
        return file.read(8).removeprefix(codecs.BOM_UTF8).startswith(b'{"')


def json_values(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """Each line's value, None for a broken one. A file that is one JSON document gives its items, or itself."""
    with open_text(path, encoding) as file:
        lines = (pair for pair in enumerate(file, 1) if pair[1].strip() and not pair[1].startswith((_FENCE, "#", "//")))
        start = list(islice(lines, 2))
        lines_are_objects = any(isinstance(_parse(line), dict) for _, line in start)
        if not start or (lines_are_objects and not start[0][1].lstrip().startswith("[")):
            yield from ((number, _parse(line)) for number, line in chain(start, lines))
            return
        try:
            document = json.loads("".join(line for _, line in chain(start, lines)), strict=False)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is neither JSON nor JSON Lines: {error}.") from None
        yield from enumerate(document if isinstance(document, list) else [document], 1)


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def excel_sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            pages = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
            grids = {name: page.to_python(skip_empty_area=False) for name, page in pages.items()}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable spreadsheet: {error}") from error
    sheets = {name: [Row(n, plain(cells)) for n, cells in enumerate(grid, 1)] for name, grid in grids.items()}
    return {name: [row for row in rows if any(map(str.strip, row.cells))] for name, rows in sheets.items()}


def arrow_columns(path: Path) -> list[str]:
    with _arrow_errors(path):
        return list(_open_arrow(path)[0].names)


def arrow_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    with _arrow_errors(path):
        number = 0
        for batch in _open_arrow(path, list(dict.fromkeys(columns)))[1]:
            for start in range(0, len(batch), _BATCH_ROWS):
                part = batch.slice(start, _BATCH_ROWS)
                for cells in zip(*(plain(part[name].to_pylist()) for name in columns), strict=True):
                    number += 1
                    yield Row(number, cells)


def _open_arrow(path: Path, columns: list[str] | None = None) -> tuple[Any, Iterator[Any]]:
    import pyarrow
    import pyarrow.parquet

    if path.suffix.lower() in (".parquet", ".pq"):
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        return file.schema_arrow, file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
    reader = pyarrow.ipc.open_file(str(path))
    return reader.schema, map(reader.get_batch, range(reader.num_record_batches))


@contextmanager
def _arrow_errors(path: Path) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet or Feather file: {error}") from error
