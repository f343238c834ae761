"""Present-on-admission indicators, as a table of assigned codes or an argument gives them."""

import re
from pathlib import Path
from typing import Any

from treecoder.corpus.codes import CodeTable, codes_in
from treecoder.corpus.given import is_missing
from treecoder.corpus.tables import column_key
from treecoder.errors import InputError
from treecoder.result import PresentOnAdmission

_COLUMN = re.compile(r"(?:dx|diag|diagnosis)?\d*(?:poa|presentonadmission)(?:ind|indicator|flag|code)?\d*")
_INDICATORS: dict[str, PresentOnAdmission | None] = {
    **dict.fromkeys(("y", "yes", "true"), "Y"),
    **dict.fromkeys(("n", "no", "false", "0"), "N"),
    **dict.fromkeys(("u", "unknown"), "U"),
    **dict.fromkeys(("w", "undetermined"), "W"),
    **dict.fromkeys(("1", "e", "exempt")),  # a claim writes 1 for an exempt code
}


def indicator(cell: object) -> PresentOnAdmission | None:
    typed = str(cell).strip().lower().removesuffix(".0")
    if not (typed in _INDICATORS or is_missing(typed)):
        raise InputError("Present on admission must be Y, N, U or W, or empty for an exempt code.")
    return _INDICATORS.get(typed)


def read_poa(source: CodeTable) -> dict[str, dict[str, PresentOnAdmission | None]]:
    """By id and code. Each column of codes has its column of indicators: `code` and `poa`, or `dx1` and `poa1`."""
    columns = [name for name in source.table.columns if _COLUMN.fullmatch(column_key(name))]
    found: dict[str, dict[str, PresentOnAdmission | None]] = {}
    pairs = _paired(source.code_columns, columns, source.table.path)
    for line, id, cells in source.cells(*(name for pair in pairs for name in pair)) if pairs else ():
        try:
            for codes, indicators in zip(cells[::2], cells[1::2], strict=True):
                found.setdefault(id, {}).update(_of_each(codes, indicators))
        except InputError as error:
            raise InputError(f"{source.table.path}, line {line}: {error}") from None
    return found


def _paired(code_columns: list[str], poa_columns: list[str], path: Path) -> list[tuple[str, str]]:
    """Several columns go by their numbers, since the principal diagnosis often has no indicator."""
    if len(code_columns) == len(poa_columns) == 1:
        return [(code_columns[0], poa_columns[0])]
    numbers = list(map(_number, code_columns))
    if any(numbers.count(_number(name)) != 1 for name in poa_columns):
        raise InputError(f"{path} needs one present-on-admission column for each column of codes, as dx1 and poa1.")
    return [(code_columns[numbers.index(_number(name))], name) for name in poa_columns]


def _number(column: str) -> str:
    return "".join(re.findall(r"\d+", column)[-1:]).lstrip("0")


def _of_each(codes: Any, indicators: Any) -> dict[str, PresentOnAdmission | None]:
    """A cell may hold a list of codes, and the other cell then holds a list that is as long."""
    listed = codes_in(codes)
    if not isinstance(indicators, list):
        indicators = re.split(r"\s*[,;|]\s*|\s+", re.sub(r"""[\[\]'"]""", "", str(indicators)).strip())
    if not listed or all(map(is_missing, indicators)):
        return {}
    if len(indicators) != len(listed):
        raise InputError(f"There are {len(listed)} codes, but {len(indicators)} present-on-admission indicators.")
    return dict(zip(listed, map(indicator, indicators), strict=True))
