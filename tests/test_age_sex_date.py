"""The age, sex and date that come with a note."""

import csv
import json
import shutil
from contextlib import suppress
from datetime import date, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.plugins import gout_model

from treecoder import Coder, code_note
from treecoder.cli import main
from treecoder.corpus import Note, read_notes
from treecoder.corpus.given import given_patient, possible_days
from treecoder.errors import InputError
from treecoder.ontology.releases import add_release
from treecoder.runs import processes
from treecoder.text import Document, Patient

BREAST = "Assessment: left breast cancer."
GOUT = "Assessment: gout."
OLD_TABULAR = """<ICD10CM.tabular><version>2020</version><chapter><name>13</name><desc>Joints (M00-M99)</desc>
<section id="M10-M14"><desc>Arthropathies (M10-M14)</desc><diag><name>M10</name><desc>Gout</desc></diag></section>
</chapter></ICD10CM.tabular>"""


@pytest.fixture(scope="module")
def coder():
    return Coder()


@pytest.fixture
def with_2020(tmp_path, monkeypatch, home, coder):
    """Adds a release in which gout is M10 alone."""
    for name in ("models", "compiled"):
        shutil.copytree(home / name, tmp_path / "home" / name)
    monkeypatch.setenv("TREECODER_HOME", str(tmp_path / "home"))
    (tmp_path / "2020.xml").write_text(OLD_TABULAR)
    add_release([tmp_path / "2020.xml"])


def codes(result):
    assert result.complete, result.error
    return [code.code for code in result.codes]


def write_table(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return str(path)


@pytest.mark.parametrize(
    ("typed", "years"),
    [
        *(
            (typed, 45)
            for typed in (45, 45.0, "45", " 45.0 ", "45 y", "45yo", "45 y/o", "45-year-old", "045Y", "45 yrs.")
        ),
        *((typed, 0.25) for typed in ("3 months", "3 mo", "3m", "3 Months old", "0,25", "13 weeks", "13 wks")),
        ("4.5E+01", 45),
        ("2y 6m", 2.5),
        ("2 years and 6 months", 2.5),
        ("73 days", 0.2),
        ("90+", 90),
        (">89", 89),
        *((typed, None) for typed in (None, "", "NA", float("nan"), "unknown")),
    ],
)
def test_ages_as_people_type_them(typed, years):
    assert given_patient(typed, None).age == years


@pytest.mark.parametrize("typed", ["40-49", "-1", "300", "45M", "adult", "1980-02-03", "4 5", True, "45 kg", "2y 6"])
def test_an_age_that_is_not_one_is_refused(typed):
    with pytest.raises(InputError, match="The age must be"):
        given_patient(typed, None)


def test_sexes_as_people_type_them():
    typed = ["M", "male", " Female ", "f.", "U", "Other", None]
    assert [given_patient(None, sex).sex for sex in typed] == ["male", "male", "female", "female", None, None, None]
    with pytest.raises(InputError, match="1 is male in some tables"):
        given_patient(None, 1.0)


@pytest.mark.parametrize(
    "typed",
    [
        *(date(2026, 5, 14), datetime(2026, 5, 14, 23, 59), 20260514, 46156.0, "2026-05-14", "2026/5/14", "5/14/26"),
        *(
            "14.05.2026",
            "14-MAY-2026",
            "May 14th, 2026",
            "2026-05-14T23:30:00-08:00",
            "202605141430",
            "5/14/2026 1:05 PM",
        ),
    ],
)
def test_dates_as_people_type_them(typed):
    assert possible_days(typed) == [date(2026, 5, 14)]


def test_a_date_can_mean_more_than_one_day():
    assert possible_days("03/04/2026") == [date(2026, 3, 4), date(2026, 4, 3)]
    assert possible_days("2026-03-04") == [date(2026, 3, 4)]
    assert [day.month for day in possible_days("2026")] == [1, 12]
    for typed in ("May 14", "yesterday", "2026-02-30", "7"):
        with pytest.raises(InputError, match="The date cannot be read"):
            possible_days(typed)


@given(
    st.lists(st.sampled_from([*"0123456789 ./-:+,ymdT", "2026", "May", "old", "e9", "nan"])).map("".join) | st.text()
)
def test_any_value_is_read_or_refused(typed):
    with suppress(InputError):
        assert 0 <= (given_patient(typed, None).age or 0) < 130
    with suppress(InputError):
        assert len(possible_days(typed)) <= 2


def test_what_is_given_overrides_the_text(coder):
    assert codes(coder.code(BREAST)) == ["C50.912"]
    assert codes(code_note(f"A 60-year-old woman. {BREAST}", sex="M")) == ["C50.922"]
    assert codes(coder.code("71F with cough. Assessment: ovarian cyst, gout.", sex="male")) == ["M10.9"]
    assert codes(coder.code("A 40-year-old. Assessment: annual physical exam.", age="8 months")) != ["Z00.00"]


@pytest.mark.parametrize("profile", ["inpatient", "mentions"])
def test_a_man_gets_no_female_code_under_any_profile_nor_as_a_runner_up(profile):
    for text in ("She has left breast cancer.", "Invasive ductal carcinoma of the right breast, upper outer quadrant."):
        result = code_note(text, sex="M", profile=profile, runners_up=5)
        titles = " ".join(code.description for code in result.codes + result.runners_up)
        assert " male breast" in titles and "female" not in titles


def test_an_age_of_0_years_is_not_a_newborn_unless_the_note_says():
    assert not Document("Cough.", given_patient(0, None)).patient.is_newborn
    assert Document("Cough.", given_patient("0 days", None)).patient.is_newborn
    assert Document("A 3-day-old boy.", given_patient(0, None)).patient == Patient(3 / 365, "male")


def test_every_shape_of_note_carries_them(coder, tmp_path):
    late = [{"id": f"j{n}", "text": "gout"} for n in range(50)] + [{"id": "late", "text": BREAST, "sex": "M"}]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, late)))
    table = write_table(tmp_path / "t.csv", ["Gender", "id", "text", "Age (years)"], ["Male", "csv", BREAST, "61"])
    notes = [
        {"id": "dict", "text": BREAST, "Gender": "m"},
        SimpleNamespace(id="object", text=BREAST, sex="M"),
        *read_notes([table, tmp_path / "t.jsonl"], only=["csv", "late"]),
    ]
    assert [codes(result) for result in coder.code_many(notes)] == [["C50.922"]] * 4


def test_a_worker_process_is_sent_them(coder):
    worker = processes._Worker(None, coder)
    try:
        result = worker.submit(Note("a", BREAST, sex="M", date=date(2026, 5, 1))).result()
    finally:
        worker.close()
    assert (codes(result), result.release) == (["C50.922"], "2026-04")


def test_a_bad_value_fails_its_note_alone_and_is_not_repeated(coder):
    notes = [{"text": GOUT, "age": "secret"}, {"text": GOUT, "sex": "secret"}, {"text": GOUT, "date": "secret"}, GOUT]
    *failed, good = coder.code_many(notes)
    assert [result.error.split()[1] for result in failed] == ["age", "sex", "date"]
    assert good.complete and not any("secret" in result.error for result in failed)


def test_the_date_picks_each_notes_release(with_2020):
    dates = ["2020-01-15", "05/06/2026", "2018-01-15", "03/04/2026"]
    old, new, uncovered, ambiguous = Coder().code_many([{"text": GOUT, "date": each} for each in dates])
    assert (old.release, codes(old), new.release, codes(new)) == ("2020", ["M10"], "2026-04", ["M10.9"])
    assert "release=2020 " in old.signature
    assert "treecoder release add" in uncovered.error and "ambiguous" in ambiguous.error


def test_releases_share_one_model(with_2020):
    coder = Coder(model=gout_model, strategy="direct", cache=False)
    results = coder.code_many([{"text": GOUT, "date": each} for each in ("2020-01-15", "2026-05-01")])
    assert [result.release for result in results] == ["2020", "2026-04"]
    assert coder.on_date("2020-01-15").model is coder.model


def test_a_chosen_release_must_cover_the_date(with_2020):
    assert code_note(GOUT, release="2020", date="2020-01-15").release == "2020"
    with pytest.raises(InputError, match="Release 2020 was not in force"):
        code_note(GOUT, release="2020", date="2026-05-01")


def test_no_date_is_read_from_the_text_or_from_mimic(coder, tmp_path):
    table = write_table(tmp_path / "t.csv", ["hadm_id", "date", "text"], ["1", "2180-05-07", GOUT])
    notes = [
        *read_notes(table),
        {"id": "b", "hadm_id": 2, "date": "2180-05-07", "text": GOUT},
        f"Date: 2018-01-15\n{GOUT}",
    ]
    assert [codes(result) for result in coder.code_many(notes)] == [["M10.9"]] * 3


def test_resuming_notices_a_changed_value_but_not_its_spelling(with_2020, tmp_path, capsys):
    def run(*values):
        rows = [["id", "text", "age", "sex", "date"], ["a", GOUT, *values], ["b", GOUT]]
        return main(["code", write_table(tmp_path / "t.csv", *rows), "-o", str(tmp_path / "out.jsonl")])

    assert run("45", "M", "2020-01-15") == run("45 years", "male", "15 Jan 2020") == 0
    for values in (["46", "M", "2020-01-15"], ["45", "", "2020-01-15"], ["45", "M", "2026-05-01"]):
        assert run(*values) == 1
        assert "age, sex or date: a." in capsys.readouterr().err
    run("45", "M", "2020-01-15")
    report = ["report", tmp_path / "out.jsonl", "--notes", tmp_path / "t.csv", "-o", tmp_path / "r.html"]
    assert main(list(map(str, report))) == 0
