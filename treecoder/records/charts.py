"""A forecast's three pictures: lines by area, a heat map, and estimated against actual shares."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from treecoder.storage import private_folder, replacing

if TYPE_CHECKING:
    from treecoder.records.forecasting import Forecast

_MOST_LINES, _MOST_ROWS = 15, 50
_LONGEST_LABEL = 28


def draw(forecast: "Forecast", folder: Path) -> None:
    charts = {"lines": _lines, "heat-map": _heat_map, "estimated-actual": _estimated_against_actual}
    for name, chart in charts.items():
        with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
            figure = Figure(figsize=(9, 7), dpi=120, layout="constrained")
            chart(figure.subplots(), forecast)
            with replacing(private_folder(folder) / f"{name}.png") as file:
                figure.savefig(file, format="png")


def _lines(axes: Axes, forecast: "Forecast") -> None:
    panel = forecast.panel
    areas, labels, scope = _largest(forecast, _MOST_LINES)
    lines = []
    for rank, area in enumerate(areas):
        percent = 100 * forecast.table[area]
        known = np.where(np.isnan(panel.target[area]), np.nan, percent)
        lines += axes.plot(panel.years, known, marker="os"[rank // 10], markersize=4)  # there are ten colours
        axes.plot(panel.years, percent, color=lines[-1].get_color(), linestyle=":")
    axes.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title=f"Shares of {scope}; estimates are dotted", ylabel="Share (%)", ylim=(0, None))


def _heat_map(axes: Axes, forecast: "Forecast") -> None:
    panel = forecast.panel
    areas, labels, scope = _largest(forecast, _MOST_ROWS)
    cells = axes.pcolormesh(panel.years, range(len(areas)), 100 * forecast.table[areas], norm=LogNorm())
    rows, years = np.nonzero(np.isnan(panel.target[areas]) & panel.present[areas])
    axes.scatter(np.take(panel.years, years), rows, s=10, color="white", edgecolors="black", linewidths=0.4)
    axes.figure.colorbar(cells, label="Share (%)", format="%g").minorticks_off()
    axes.set_yticks(range(len(areas)), labels, fontsize=8)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(f"Shares of {scope}; a dot marks an estimate")


def _estimated_against_actual(axes: Axes, forecast: "Forecast") -> None:
    for label, model, trials in (
        ("Held-out areas", forecast.new_area_model, forecast.held_out_areas),
        ("Later years", forecast.model, forecast.later_years),
    ):
        trial = trials[model]
        label = f"{label}: {model}, off by {trial.mean_error:.3f} points"
        axes.scatter(100 * trial.actual, 100 * trial.estimated, s=12, alpha=0.6, label=label)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    axes.legend(frameon=False)
    axes.set(title="Shares that were hidden from the model", xlabel="Actual (%)", ylabel="Estimated (%)")


def _largest(forecast: "Forecast", most: int) -> tuple[list[int], list[str], str]:
    """The areas with the largest shares, their labels, and words for the title."""
    names = forecast.panel.areas
    areas = np.argsort(-np.nansum(forecast.table, axis=1))[:most].tolist()
    scope = "all areas" if len(names) <= most else f"the {most} largest of {len(names):,} areas"
    return areas, [names[area][:_LONGEST_LABEL] for area in areas], scope
