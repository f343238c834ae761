"""Forecast countries' shares of health spending for 2017 to 2019, choosing the model on the years up to 2016."""

import argparse
import csv
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from treecoder.corpus import Table
from treecoder.evaluation.render import aligned
from treecoder.records import forecast
from treecoder.records.forecasting import MODELS
from treecoder.records.panel import read_panel, shares
from treecoder.records.share_models import fill

FIRST, LAST_KNOWN, LAST = 2000, 2016, 2019
LATER = slice(LAST_KNOWN + 1 - FIRST, None)
SEEDS = 5
COLUMNS = {"area": "country", "time": "year", "target": "spending"}
INPUTS = (
    ["population", "beds"],
    ["population", "beds", "percent_over_65"],
    ["population", "beds", "gdp_per_head"],
)


def complete_countries(path, region):
    """The rows of the countries that have every column in every year."""
    rows = [row for row in Table(path) if region in ("all", row["region"]) and int(row["year"]) <= LAST]
    years = Counter(row["country"] for row in rows if all(row.values()))
    return [row for row in rows if years[row["country"]] == LAST - FIRST + 1]


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def errors_by_country(panel, model, actual):
    """In points of share, averaged over the later years and over the seeds."""
    estimates = [shares(fill(panel, panel.target, model, model, seed))[:, LATER] for seed in range(SEEDS)]
    return 100 * abs(np.array(estimates) - actual).mean(axis=(0, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds world-bank/")
    parser.add_argument("--region", default="Europe & Central Asia", help="a World Bank region, or all")
    args = parser.parse_args()
    rows = complete_countries(args.data / "world-bank/health-funding.csv", args.region)
    hidden = [row | {"spending": ""} if int(row["year"]) > LAST_KNOWN else row for row in rows]
    with TemporaryDirectory() as scratch:
        whole = read_panel(write(Path(scratch, "whole.csv"), rows), **COLUMNS, numbers=INPUTS[0], missing=[])
        actual = shares(whole.target)[:, LATER]
        for inputs in INPUTS:
            found = forecast(write(Path(scratch, "hidden.csv"), hidden), **COLUMNS, numbers=inputs)
            errors = {name: errors_by_country(found.panel, name, actual) for name in MODELS}
            table = [["", "later years, to 2016", "held-out areas, to 2016", "2017 to 2019", "gain on repeating"]]
            for name, label in MODELS.items():
                gain = errors["last"] - errors[name]
                margin = 1.96 * gain.std(ddof=1) / np.sqrt(len(gain))  # paired, over countries
                trials = found.later_years[name], found.held_out_areas.get(name)
                history = [f"{trial.mean_error:.3f}" if trial else "-" for trial in trials]
                table.append([label, *history, f"{errors[name].mean():.3f}", f"{gain.mean():+.3f} ± {margin:.3f}"])
            print(f"{len(actual)} countries, from {', '.join(inputs)}. Mean error in points; chosen: {found.model}")
            print(*aligned(table), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
