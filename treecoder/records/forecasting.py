"""Forecast each area's share of a total, with the model that does best on the table's own history."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treecoder.errors import SettingsError
from treecoder.evaluation.render import aligned
from treecoder.records.panel import Grid, Panel, known_years, possible_total, read_panel, shares
from treecoder.records.share_models import ModelName, fill
from treecoder.runs.formats import spreadsheet_text
from treecoder.storage import replacing

MODELS: dict[ModelName, str] = {
    "last": "repeat the last year",
    "population": "share by population",
    "linear": "linear regression",
    "network": "one-layer network",
    "lstm": "LSTM",
}
"""From simplest to most complex. In a tie, the simpler model wins."""
_NEW_AREA_MODELS: list[ModelName] = [name for name in MODELS if name != "last"]

_BACKTESTS, _FOLDS = 5, 5
_LEAST_YEARS_TO_LEARN = 3
_NAMED_AREAS = 5


class Share(NamedTuple):
    area: str
    time: str
    share: float


@dataclass(frozen=True)
class Trial:
    """A model's estimates of shares that were hidden from it. Errors are in percentage points."""

    actual: NDArray[np.float64]
    estimated: NDArray[np.float64]

    @property
    def mean_error(self) -> float:
        return float(np.mean(100 * abs(self.estimated - self.actual)))

    @property
    def mean_squared_error(self) -> float:
        return float(np.mean((100 * (self.estimated - self.actual)) ** 2))


@dataclass(frozen=True)
class Forecast:
    panel: Panel
    table: Grid
    """Every area's share in every year, known or estimated."""
    model: ModelName
    new_area_model: ModelName
    later_years: dict[ModelName, Trial]
    held_out_areas: dict[ModelName, Trial]
    """Without `last`, since a held-out area has no last year to repeat."""

    @property
    def shares(self) -> list[Share]:
        """One for each row whose target is empty, in the table's order."""
        return [Share(*written, float(self.table[cell])) for cell, written in self.panel.empty.items()]

    def save(self, path: Path | str) -> None:
        text = io.StringIO()
        rows = ([spreadsheet_text(area), spreadsheet_text(time), share] for area, time, share in self.shares)
        csv.writer(text, lineterminator="\n").writerows([Share._fields, *rows])
        with replacing(Path(path)) as file:
            file.write(text.getvalue().encode())

    def draw(self, folder: Path | str) -> None:
        """Write lines.png, heat-map.png and estimated-actual.png."""
        from treecoder.records.charts import draw

        draw(self, Path(folder))

    def as_text(self) -> str:
        rows = [["", "later years", "MSE", "held-out areas", "MSE"]]
        for name, label in MODELS.items():
            errors = [*_errors(self.later_years[name]), *_errors(self.held_out_areas.get(name))]
            rows.append([label.replace("population", self.panel.population), *errors])
        best = winner(self.later_years)
        why = "which did best on later years" if self.model == best else f"as asked; {best} did best on later years"
        return "\n".join(
            [
                "Mean error on this table's own history, in percentage points of share:\n",
                *aligned(rows),
                f"\nEstimated {len(self.panel.empty):,} shares with {self.model} ({MODELS[self.model]}), {why}.",
                *self._notes(),
            ]
        )

    def _notes(self) -> Iterator[str]:
        panel, known = self.panel, ~np.isnan(self.panel.target)
        wanted = np.ravel((panel.present & ~known).any(axis=0))
        if not wanted.any():
            yield "No target is empty. Add a row for each area and coming year, with its inputs and no target."
        if total := possible_total(panel):
            yield f"{total} is half of the whole. If it is the total of the other areas, remove its rows."
        if new := _named(panel.areas, ~known.any(axis=1)):
            yield f"New areas, with no history, are estimated by {self.new_area_model}: {new}."
        if partial := _named(panel.years, wanted & known.any(axis=0)):
            yield f"Only some areas' target is empty in {partial}. Their shares sum to one with the known areas'."
        if ended := _named(panel.areas, wanted[-1] & ~panel.present[:, -1]):
            yield f"The shares of {panel.years[-1]} leave out the areas that have no row for it: {ended}."


def forecast(
    path: Path | str,
    *,
    area: str,
    time: str,
    target: str,
    numbers: Sequence[str],
    model: ModelName | None = None,
    missing: Sequence[str] = (),
    seed: int = 0,
) -> Forecast:
    """Estimate the share of each row whose target is empty. Without `model`, the best on held-out history is used."""
    if model not in (None, *MODELS):
        raise SettingsError(f"The model must be one of {', '.join(MODELS)}.")
    panel = read_panel(path, area, time, target, list(numbers), list(missing))
    later_years = {name: _on_later_years(panel, name, seed) for name in MODELS}
    held_out_areas = {name: _on_held_out_areas(panel, name, seed) for name in _NEW_AREA_MODELS}
    chosen = model or winner(later_years)
    for_new = model if model and model in _NEW_AREA_MODELS else winner(held_out_areas)
    table = shares(fill(panel, panel.target, chosen, for_new, seed))
    return Forecast(panel, table, chosen, for_new, later_years, held_out_areas)


def winner(trials: dict[ModelName, Trial]) -> ModelName:
    return min(trials, key=lambda name: round(trials[name].mean_error, 6))


def _on_later_years(panel: Panel, model: ModelName, seed: int) -> Trial:
    """Learn up to each of a few recent years, and forecast as far ahead as the table asks."""
    years = known_years(panel.target)
    ahead = min(max(len(panel.years) - 1 - years[-1], 1), len(years) - _LEAST_YEARS_TO_LEARN)
    parts = []
    for start in range(_LEAST_YEARS_TO_LEARN, len(years) - ahead + 1)[-_BACKTESTS:]:
        place = np.arange(len(panel.years))
        shown = np.where(place < years[start], panel.target, np.nan)
        parts.append(_compare(panel, fill(panel, shown, model, model, seed), np.isin(place, years[start:][:ahead])))
    return Trial(*np.hstack(parts))


def _on_held_out_areas(panel: Panel, model: ModelName, seed: int) -> Trial:
    """Hide every value of a fifth of the areas in turn, and estimate them as new areas."""
    order = np.random.default_rng(seed % 2**32).permutation(np.flatnonzero(~np.isnan(panel.target).all(axis=1)))
    parts = []
    for fold in np.array_split(order, min(_FOLDS, len(order))):
        hidden = np.isin(np.arange(len(panel.areas)), fold)[:, None]
        shown = np.where(hidden, np.nan, panel.target)
        parts.append(_compare(panel, fill(panel, shown, "last", model, seed), hidden))
    return Trial(*np.hstack(parts))


def _compare(panel: Panel, filled: Grid, scored: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The actual and the estimated shares of the scored cells, among the areas whose target is known."""
    both = np.array([shares(panel.target), shares(np.where(np.isnan(panel.target), np.nan, filled))])
    return both[:, scored & ~np.isnan(both).any(axis=0)]


def _errors(trial: Trial | None) -> list[str]:
    return [f"{trial.mean_error:.3f}", f"{trial.mean_squared_error:.3f}"] if trial else ["-", "-"]


def _named(names: Sequence[object], chosen: ArrayLike) -> str:
    found = [str(name) for name in compress(names, np.ravel(chosen))]
    more = len(found) - _NAMED_AREAS
    return ", ".join(found[:_NAMED_AREAS]) + (f" and {more:,} more" if more > 0 else "")
