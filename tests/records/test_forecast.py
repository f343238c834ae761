import csv

import numpy as np
import pytest

from treecoder import records
from treecoder.cli import main
from treecoder.errors import InputError, SettingsError
from treecoder.records.panel import read_panel

real = pytest.mark.real

COLUMNS = {"area": "province", "time": "year", "target": "spending", "numbers": ["beds", "population"]}
FLAGS = "--area province --time year --target spending --numbers beds,population"
AREAS, YEARS, FUTURE = "ABCDEF", range(2010, 2020), (2018, 2019)


def provinces(follows="beds"):
    """Rows by area and year. Beds wander, and spending follows them or keeps its share."""
    rng, rows = np.random.default_rng(0), {}
    for size, area in enumerate(AREAS, 1):
        beds = 100 * size * np.exp(np.cumsum(rng.normal(0, 0.08, len(YEARS))))
        for year, count in zip(YEARS, beds.round(), strict=True):
            spending = (count if follows == "beds" else size**2) * (year - 2000)
            rows[area, year] = {"province": area, "year": year, "spending": spending, "beds": count, "population": size}
    return rows


def emptied(rows, cells=None):
    cells = cells or [cell for cell in rows if cell[1] in FUTURE]
    return {cell: row | {"spending": ""} if cell in cells else row for cell, row in rows.items()}


def true_share(rows, area, year):
    return rows[area, year]["spending"] / sum(row["spending"] for cell, row in rows.items() if cell[1] == year)


@pytest.fixture
def write(tmp_path):
    def write(rows):
        with (tmp_path / "funding.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, ["province", "year", "spending", "beds", "population"])
            table.writeheader()
            table.writerows(rows.values())
        return tmp_path / "funding.csv"

    return write


def changed(cell, **values):
    return lambda rows: rows | {cell: rows["A", 2012] | values}


def kept(test):
    return lambda rows: {cell: row for cell, row in rows.items() if test(*cell)}


def with_total(rows):
    def total(year, name):
        return sum(rows[area, year][name] for area in AREAS)

    sums = {year: {name: total(year, name) for name in ("spending", "beds", "population")} for year in YEARS}
    return rows | {("All", year): {"province": "All", "year": year, **sums[year]} for year in YEARS}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (kept(lambda area, year: (area, year) != ("B", 2013)), "B has a gap: no row for 2013"),
        (kept(lambda area, year: year != 2013), "gap: no row for 2013"),
        (kept(lambda area, year: year < 2013 if area < "D" else year > 2013), "no area has a row for 2013"),
        (changed("again", province="ａ. "), "line 62: ａ. has a duplicate row for 2012; the first is on line 4"),
        (kept(lambda area, year: year < 2013), "too little history: .* in 3 years; 4 are needed"),
        (kept(lambda area, year: area == "A"), "only one area"),
        (changed(("A", 2012), province=""), "line 4: province is empty"),
        (changed(("A", 2012), year="last"), "line 4: year is not a year"),
        (changed(("A", 2012), beds=""), "line 4: beds is empty"),
        (changed(("A", 2012), spending=-5), "line 4: spending is negative"),
        (changed(("A", 2012), spending="5 million"), "line 4: spending is not a plain number"),
        (lambda rows: emptied(rows, [("C", 2010)]), "C has no spending in 2010 or before"),
        (
            lambda rows: rows | {(a, 2019): rows[a, 2019] | {"spending": 0} for a in AREAS},
            "zero for every area in 2019",
        ),
        (changed(("A", 2012), year=12), "from 12 to 2019. The limits are 200 years"),
        (with_total, "All is the total of the other areas"),
    ],
)
def test_a_table_that_cannot_be_forecast_names_its_fault(write, damage, cause):
    with pytest.raises(InputError, match=cause):
        read_panel(write(damage(provinces())), **COLUMNS, missing=[])


def test_the_target_is_no_input(write):
    with pytest.raises(SettingsError, match="named twice"):
        read_panel(write(provinces()), **COLUMNS | {"numbers": ["Spending"]}, missing=[])


@pytest.mark.parametrize("spelling", ["{},0", "FY{}", "{}-04-01", "31/03/{}", "{}/99"])
def test_years_and_areas_are_read_as_they_are_written(write, spelling):
    rows = {cell: row | {"year": spelling.format(cell[1])} for cell, row in reversed(emptied(provinces()).items())}
    rows |= {("F", year): rows["F", year] | {"province": "NA"} for year in YEARS}
    panel = read_panel(write(rows), **COLUMNS, missing=[])
    assert (panel.years, panel.areas, panel.population) == ([*YEARS], [*"ABCDE", "NA"], "population")
    assert next(iter(panel.empty.values())) == ("NA", spelling.format(2019))


@real
def test_the_command_writes_shares_and_pictures_and_names_the_winner(write, tmp_path, capsys):
    rows = provinces()
    table = write({cell: row | {"province": f"=${cell[0]}^$"} for cell, row in emptied(rows).items()})
    command = ["records", "forecast", str(table), *FLAGS.split(), "-o"]
    assert main([*command, str(tmp_path / "out.csv"), "--plots", str(tmp_path / "plots")]) == 0
    header, *found = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["area", "time", "share"]
    assert [row[:2] for row in found] == [[f"'=${area}^$", str(year)] for area in AREAS for year in FUTURE]
    expected = [true_share(rows, area, year) for area in AREAS for year in FUTURE]
    repeated = [true_share(rows, area, 2017) for area in AREAS for _ in FUTURE]
    error, naive_error = abs(np.array([[float(row[2]) for row in found], repeated]) - expected).mean(axis=1)
    assert error < naive_error / 5
    assert "with linear (linear regression), which did best" in capsys.readouterr().out
    assert [path.read_bytes()[1:4] for path in (tmp_path / "plots").iterdir()] == [b"PNG"] * 3
    assert main([*command, str(table)]) == 1 and "Choose another name" in capsys.readouterr().err


@real
def test_one_of_a_few_areas_may_be_half_of_the_whole(write):
    rows = kept(lambda area, year: area in "ABC")(provinces())
    rows = {cell: row | {"spending": row["population"]} for cell, row in rows.items()}
    found = records.forecast(write(emptied(rows)), **COLUMNS)
    assert found.shares[-1].share == pytest.approx(0.5) and "C is half of the whole" in found.as_text()


@real
def test_a_naive_row_can_win(write):
    rows = provinces(follows=None)
    found = records.forecast(write(emptied(rows)), **COLUMNS)
    assert found.model == "last" and found.later_years["population"].mean_error > 1
    assert [share for *_, share in found.shares] == pytest.approx(
        [true_share(rows, a, y) for a in AREAS for y in FUTURE]
    )


@real
@pytest.mark.parametrize("model", ["last", "population", "linear", "network", "lstm"])
def test_shares_are_never_negative_and_sum_to_one_on_wild_numbers(write, model):
    from treecoder.records.panel import shares
    from treecoder.records.share_models import fill

    rng = np.random.default_rng(1)
    rows = provinces()
    for row in rows.values():
        row |= {name: 10 ** rng.uniform(-3, 12) * (rng.random() > 0.1) for name in ("spending", "beds", "population")}
    rows = emptied(emptied(rows), [("A", 2014), *(("B", year) for year in YEARS)])
    panel = read_panel(write(rows), **COLUMNS, missing=[])
    found = shares(fill(panel, panel.target, model, model, seed=0))
    assert (found >= 0).all() and found.sum(axis=0) == pytest.approx(1)


@real
def test_a_part_of_a_year_and_a_new_area_are_estimated_beside_the_known(write):
    rows = kept(lambda area, year: area != "F" or year in FUTURE)(provinces())
    cells = [("A", 2019), ("F", 2018), ("F", 2019)]
    found = records.forecast(write(emptied(rows, cells)), **COLUMNS)
    assert [share for *_, share in found.shares] == pytest.approx([true_share(rows, *cell) for cell in cells], abs=0.01)
    assert f"with no history, are estimated by {found.new_area_model}: F." in found.as_text()
    assert "Only some areas' target is empty in 2018, 2019." in found.as_text()


@real
def test_no_model_sees_what_it_is_scored_on(write):
    """Another value for one hidden cell must not move the model's own estimates, only what they are compared with."""
    rows = provinces()
    first = records.forecast(write(rows), **COLUMNS)
    second = records.forecast(write(rows | {("A", 2019): rows["A", 2019] | {"spending": 9999}}), **COLUMNS)
    for model, trial in first.later_years.items():
        assert (trial.estimated == second.later_years[model].estimated).all()
        assert trial.mean_error < second.later_years[model].mean_error
    assert "No target is empty" in first.as_text()
