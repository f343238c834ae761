"""A table of areas by year, checked and laid out as arrays."""

import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from treecoder.corpus import Table
from treecoder.corpus.tables import column_key
from treecoder.errors import InputError, SettingsError
from treecoder.records.table import Columns, Sheet, expand
from treecoder.records.vocabulary import folded
from treecoder.terminal import printable

Grid = NDArray[np.float64]
"""Areas by years, with NaN where there is no value."""

MIN_YEARS, MAX_YEARS = 4, 200
MAX_CELLS = 100_000

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|^\d{1,4}(?=(?:[.,]0+)?$)")
_TOTAL_NAME = re.compile(r"\b(?:total|all|sum)\b", re.IGNORECASE)
_TOTAL_TOLERANCE = 0.005
_FEW_AREAS = 6


@dataclass(frozen=True)
class Panel:
    areas: list[str]
    years: list[int]
    target: Grid
    numbers: NDArray[np.float64]
    """Areas by years by inputs. The first input is the population."""
    population: str
    """The name of that input's column."""
    empty: dict[tuple[int, int], tuple[str, str]]
    """The cells to estimate, in the table's order, each with its area and time as the table writes them."""

    @property
    def present(self) -> NDArray[np.bool_]:
        """Where the table has a row."""
        return ~np.isnan(self.numbers[..., 0])


def shares(values: Grid) -> Grid:
    """Each value as a part of its year's total."""
    totals = np.nansum(values, axis=0)
    return np.asarray(values / np.where(totals > 0, totals, np.nan))


def known_years(target: Grid) -> list[int]:
    """The years in which two areas or more have a value, and so a share."""
    return [int(year) for year in np.flatnonzero((target > 0).sum(axis=0) > 1)]


def read_panel(path: Path | str, area: str, time: str, target: str, numbers: list[str], missing: list[str]) -> Panel:
    numbers = sorted(expand(numbers), key=lambda name: not re.search("population|^pop$", column_key(name)))
    names = [area, time, target, *numbers]
    if not numbers:
        raise SettingsError("Name the population's column, and any other inputs, with --numbers.")
    if len(set(map(column_key, names))) < len(names):
        raise SettingsError("A column is named twice among --area, --time, --target and --numbers.")
    sheet = Sheet(Table(path, expect=names), names, Columns(numbers=[target, *numbers], missing=missing))
    areas, area_of = _areas(sheet, area)
    years, year_of = _years(sheet, time)
    if len(years) > MAX_YEARS or len(areas) * len(years) > MAX_CELLS:
        raise InputError(
            f"{path} has {len(areas):,} areas from {years[0]} to {years[-1]}. "
            f"The limits are {MAX_YEARS} years, and {MAX_CELLS:,} areas times years."
        )

    rows: dict[tuple[int, int], int] = {}
    for row, (a, y) in enumerate(zip(area_of, year_of, strict=True)):
        if (first := rows.setdefault((a, y), row)) != row:
            twice = f"{areas[a]} has a duplicate row for {years[y]}; the first is on line {sheet.lines[first]}."
            raise sheet.error(row, f"{twice} Keep one row for each area and year.")
    values = np.full((len(areas), len(years), 1 + len(numbers)), np.nan)
    for place, name in enumerate([target, *numbers]):
        values[area_of, year_of, place] = _amounts(sheet, name, may_be_empty=name == target)
    written = list(zip(sheet.cells[area], sheet.cells[time], strict=True))
    empty = {cell: written[row] for cell, row in rows.items() if np.isnan(values[cell][0])}
    panel = Panel(areas, years, values[..., 0], values[..., 1:], numbers[0], empty)
    if fault := _gap(panel) or _unusable_history(panel, target) or _total_row(panel):
        raise InputError(f"{path}: {fault}")
    return panel


def _areas(sheet: Sheet, name: str) -> tuple[list[str], list[int]]:
    """The areas, and each row's index into them. Names that differ only in letter case or spacing are one area."""
    if "" in sheet.cells[name]:  # only an empty cell is blank here, since NA is Namibia's code
        raise sheet.error(sheet.cells[name].index(""), f"{name} is empty. Fill it in on every row.")
    keys = list(map(folded, sheet.cells[name]))
    spelt = dict(sorted(dict(zip(keys, sheet.cells[name], strict=True)).items()))
    places = {key: place for place, key in enumerate(spelt)}
    return [printable(area) for area in spelt.values()], [places[key] for key in keys]


def _years(sheet: Sheet, name: str) -> tuple[list[int], list[int]]:
    """Evenly spaced years from the first to the last, and each row's index into them. `FY 2017/18` is 2017."""
    found = []
    for row, cell in enumerate(sheet.cells[name]):
        if not (match := _YEAR.search(cell)):
            cure = "Write it like 2019, 2019-20 or 2019-04-01, and remove any row of totals or notes."
            raise sheet.error(row, f"{name} is not a year. {cure}")
        found.append(int(match[0]))
    first = min(found)
    step = int(np.gcd.reduce(np.array(found) - first)) or 1
    return list(range(first, max(found) + 1, step)), [(year - first) // step for year in found]


def _amounts(sheet: Sheet, name: str, may_be_empty: bool) -> NDArray[np.float64]:
    values = sheet.numbers(name)
    if (values < 0).any():
        raise sheet.error(int((values < 0).argmax()), f"{name} is negative, so it cannot be a share of a total.")
    if not may_be_empty and (blank := np.isnan(values)).any():
        cure = "Fill it in, or leave the column out of --numbers."
        raise sheet.error(int(blank.argmax()), f"{name} is empty ({blank.sum():,} of {len(values):,} rows). {cure}")
    return values


def _gap(panel: Panel) -> str | None:
    present = panel.present
    rows_so_far = present.cumsum(axis=1)
    for a, y in np.argwhere(~present & (rows_so_far > 0) & (rows_so_far < rows_so_far[:, -1:])):
        return f"{panel.areas[a]} has a gap: no row for {panel.years[y]}. Add the row; its target may be empty."
    for y in np.flatnonzero(~present.any(axis=0)):
        return f"there is a gap: no area has a row for {panel.years[y]}."
    return None


def _unusable_history(panel: Panel, target: str) -> str | None:
    known = ~np.isnan(panel.target)
    if len(panel.areas) < 2:
        return "there is only one area, whose share is always the whole. A forecast needs two."
    if (years := len(known_years(panel.target))) < MIN_YEARS:
        return f"too little history: {target} is known for two areas or more in {years} years; {MIN_YEARS} are needed."
    for a, y in panel.empty:
        if known[a].any() and not known[a, :y].any():
            return (
                f"{panel.areas[a]} has no {target} in {panel.years[y]} or before, but has later. "
                "Forecasts only run forward, so remove the area's rows before its first value."
            )
    for year in compress(panel.years, np.nansum(panel.numbers[..., 0], axis=0) == 0):
        return f"{panel.population} is zero for every area in {year}."
    for year in compress(panel.years, np.ravel(known.any(axis=0) & (np.nansum(panel.target, axis=0) == 0))):
        return f"{target} is zero for every area in {year}. Leave a cell empty to have it estimated."
    return None


def possible_total(panel: Panel) -> str | None:
    """An area that may be the total of the others: it is half of the target and of the population in most years."""
    parts = np.hstack([shares(panel.target), shares(panel.numbers[..., 0])])
    is_half = (abs(parts - 0.5) < _TOTAL_TOLERANCE).sum(axis=1) > 0.75 * (~np.isnan(parts)).sum(axis=1)
    return panel.areas[is_half.argmax()] if len(panel.areas) > 2 and is_half.any() else None


def _total_row(panel: Panel) -> str | None:
    """A row of totals would halve every share. Among a few areas, though, one may really be half of the whole."""
    area = possible_total(panel)
    if area and (len(panel.areas) > _FEW_AREAS or _TOTAL_NAME.search(area)):
        return f"{area} is the total of the other areas. Remove its rows."
    return None
