"""The manual's examples, as a reader would paste them."""

import re
from pathlib import Path

import pytest

from treecoder.cli import main

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("README.md", "I12.9"),
        ("docs/encounters.md", "I50.21"),
        pytest.param("docs/python.md", "E11.40", marks=pytest.mark.real),
        ("docs/releases.md", "I12.9"),
        ("docs/search.md", "M10.9"),
    ],
)
def test_a_page_s_first_program_runs_alone(name, code, capsys):
    exec(re.search(r"```python\n(.*?)```", page(name), re.DOTALL)[1], {})
    assert code in capsys.readouterr().out


def test_every_column_of_a_table_of_results_is_listed(capsys):
    assert main(["code", str(ROOT / "examples/clinic-visit.txt"), "--format", "csv"]) == 0
    columns = capsys.readouterr().out.lstrip("\ufeff").splitlines()[0].split(",")
    assert [column for column in columns if f"`{column}`" not in page("docs/running.md")] == []
