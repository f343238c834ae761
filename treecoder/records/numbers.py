"""Numbers as spreadsheets write them: with a decimal point or comma, thousands marks and a currency sign."""

import re
from collections.abc import Iterable
from math import isfinite

_ORNAMENTS = re.compile(r"[\s'’$€£¥]")
_PATTERNS = {
    point: re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+|\d*)(?:[{point}]\d*)?(?:e[-+]?\d+)?", re.IGNORECASE)
    for point, mark in (".,", ",.")
}
_SPACED = re.compile(r"\d[\s'’]+(?!\d{3}(?!\d))\d")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves: `70,5` and `1.234.567` prove a comma, and `1,234` proves nothing."""
    return {mark for readings in map(_readings, cells) if len(readings) == 1 for mark in readings}


def read_number(cell: str, marks: set[str]) -> float:
    """`marks` are the table's `decimal_marks`. An error's message is written to follow the column's name."""
    readings = _readings(cell)
    if not readings:
        raise ValueError("is not a plain number. Remove any unit, or name the value with --missing.")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if len(marks) == 1:
        return readings[min(marks)]
    if "," in cell:
        raise ValueError("has a comma that may mark thousands or decimals. Save the numbers without it.")
    return readings["."]


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    text = _ORNAMENTS.sub("", cell).replace("−", "-")
    if _SPACED.search(cell) or not re.match(r"[-+]?[.,]?\d", text):
        return {}
    readings = {
        point: float(text.replace("," if point == "." else ".", "").replace(",", "."))
        for point, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {point: value for point, value in readings.items() if isfinite(value)}
