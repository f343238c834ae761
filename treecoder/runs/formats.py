"""Results as files for other programs."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from treecoder.errors import InputError, SettingsError
from treecoder.result import Code, Result

_COLUMNS = {
    "id": "string",
    "code": "string",
    "description": "string",
    "score": "double",
    "status": "string",
    "evidence": "string",
    "principal_rank": "int8",
    "complete": "bool",
    "error": "string",
    "truncated": "bool",
    "release": "string",
    "signature": "string",
    "notice": "string",
    "kind": "string",
    "poa": "string",
    "severity": "string",
    "hcc": "string",
    "documents": "string",
    "queries": "string",
}
_ROWS_A_GROUP = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_LONGEST_CELL = 30_000
"""A spreadsheet breaks the row at a cell of over 32,767 characters."""


def _rows(result: Result) -> Iterator[dict[str, Any]]:
    """A row for each code. A note with none, failed or not, still has a row."""
    note = result.model_dump(include=set(_COLUMNS) - {"documents", "queries"})
    if not (result.codes or result.procedures):
        yield note | {"queries": _joined(query.text for query in result.queries)}
    for code in result.codes:
        rank = result.principal.index(code.code) + 1 if code.code in result.principal else None
        asked = (query.text for query in result.queries if (query.code or result.codes[0].code) == code.code)
        yield note | _cells(code) | {"principal_rank": rank, "kind": "diagnosis", "queries": _joined(asked)}
    for code in result.procedures:
        yield note | _cells(code) | {"release": result.procedure_release, "kind": "procedure"}


def _cells(code: Code) -> dict[str, Any]:
    return code.model_dump(include=set(_COLUMNS) - {"evidence"}) | {
        "evidence": _joined(span.text for span in code.evidence) or "",
        "documents": _joined(span.document for span in code.evidence if span.document),
        "hcc": _joined(code.hcc),
    }


def _joined(texts: Iterable[str]) -> str | None:
    return " | ".join(dict.fromkeys(texts))[:_LONGEST_CELL] or None


def _write_jsonl(results: Iterable[Result], file: BinaryIO) -> None:
    for result in results:
        file.write(result.model_dump_json().encode() + b"\n")
        file.flush()


def _write_table(results: Iterable[Result], file: BinaryIO, delimiter: str) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    table = csv.DictWriter(codecs.getwriter("utf-8-sig")(file), _COLUMNS, delimiter=delimiter)
    table.writeheader()
    for row in chain.from_iterable(map(_rows, results)):
        table.writerow({column: spreadsheet_text(cell) for column, cell in row.items()})


def spreadsheet_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _write_parquet(results: Iterable[Result], file: BinaryIO) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    schema = pyarrow.schema(_COLUMNS.items())
    rows = chain.from_iterable(map(_rows, results))
    with ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _ROWS_A_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def _write_codiesp(results: Iterable[Result], file: BinaryIO) -> None:
    """Its scorer ranks by line order, so runners-up follow the codes. Procedures are a task of their own there."""
    for result in results:
        if not result.complete:
            raise InputError(f"Note {result.id} is incomplete, which CodiEsp's format cannot show: {result.error}")
        codes, runners_up = result.codes, result.runners_up
        if result.procedure_release:
            codes, runners_up = result.procedures, result.procedure_runners_up
        ranked = sorted(codes, key=lambda code: -code.score) + runners_up
        file.write("".join(f"{result.id}\t{code.code.lower()}\n" for code in ranked).encode())


WRITERS: dict[str, Callable[[Iterable[Result], BinaryIO], None]] = {
    "jsonl": _write_jsonl,
    "csv": partial(_write_table, delimiter=","),
    "tsv": partial(_write_table, delimiter="\t"),
    "parquet": _write_parquet,
    "codiesp": _write_codiesp,
}


def format_of(path: Path | str, chosen: str | None = None) -> str:
    if str(path).endswith(("/", "\\")) or Path(path).is_dir():
        raise SettingsError(f"{path} is a folder. Name a file, such as {Path(path, 'results.jsonl')}.")
    name = chosen or Path(path).suffix.lower().lstrip(".") or "jsonl"
    if name not in WRITERS:
        raise SettingsError(f"Cannot write {path} as {name}. End its name in .jsonl, .csv, .tsv or .parquet.")
    return name
