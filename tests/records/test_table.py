import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.errors import InputError, SettingsError
from treecoder.records import Columns, read_records
from treecoder.records.numbers import read_number
from treecoder.records.sequences import name_sequence
from treecoder.records.table import expand, split_cell

COLUMNS = Columns(target=["dx01"], numbers=["age"], categories=["sex"], tokens=[["dx02..dx03"]])
HEADER = "id,age,sex,dx01,dx02,dx03\n"


@pytest.fixture
def read(tmp_path):
    def read(text, columns=COLUMNS, name="stays.csv"):
        (tmp_path / name).write_text(text)
        return read_records(tmp_path / name, columns)

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a,70.5,f,0389,4280,486\nb,,m,486,,\n",
        "Stays in May\n\nID;Age;Sex;DX01;DX02;DX03\na;70,5; f ;0389;4280;486\n\nb;NA;m;486;NULL;\n",
        HEADER + 'a,70.5,f,0389,"4280, 486",486\nb,,m,486\n',
    ],
)
def test_a_table_is_read_however_it_was_saved(read, text):
    records = read(text)
    assert records.ids == ["a", "b"]
    assert records.targets == [["0389"], ["486"]]
    assert records.lists == {"dx02..dx03": [["4280", "486"], []]}
    assert records.categories == {"sex": [["f"], ["m"]]}
    assert records.numbers["age"][0] == 70.5 and math.isnan(records.numbers["age"][1])


@pytest.mark.parametrize(
    "cells",
    [("1,234", "$1,234,567.5"), ("1.234", "1.234.567,5 €"), ("1 234", "1'234'567.5"), ("1234", "1,2345675E+06")],
)
def test_one_number_shows_what_the_marks_in_another_mean(read, cells):
    records = read('id,cost\na,"{}"\nb,"{}"\n'.format(*cells), Columns(numbers=["cost"]))
    assert records.numbers["cost"].tolist() == [1234, 1234567.5]


@given(st.text(alphabet="0129.,-+e $'"), st.sets(st.sampled_from(".,")))
def test_a_number_is_finite_or_refused_with_a_cure(cell, marks):
    try:
        assert math.isfinite(read_number(cell, marks))
    except ValueError as error:
        assert str(error).startswith(("is not a plain number", "has a comma"))


def test_a_point_that_an_export_added_is_not_part_of_the_code(read):
    records = read(HEADER + "a,1,f,486,4280.0,428.0\nb,2,m,486,486.0,250.0\n")
    assert records.lists["dx02..dx03"] == [["428.0"], ["486", "250.0"]]


def test_a_json_list_keeps_its_items_whole(read):
    line = json.dumps({"drugs": ["insulin, regular", "-9"]})
    records = read(line, Columns(tokens=[["drugs"]], missing=["-9"]), "visits.jsonl")
    assert (records.ids, records.lists["drugs"]) == (["1"], [["insulin, regular"]])


def test_a_patient_column_is_found_and_a_blank_is_nobody(read):
    records = read("subject_id,hadm_id,age\n7,a,1\n7,b,2\n,c,3\n", Columns(numbers=["age"]))
    assert records.patients == ["7", "7", "c"]


def test_rows_of_an_exam_become_one_record(read):
    columns = Columns(
        target=["billed"], numbers=["mm"], categories=["gad"], sequences=["tr", "te", "ti", "fa"], encounter="exam"
    )
    rows = "x,A,0,no,500,10,,90\ny,B,,no,4000,100,,90\nx,A;C,300,yes,500,10,,90\n"
    records = read("exam,billed,mm,gad,tr,te,ti,fa\n" + rows, columns)
    assert records.ids == ["x", "y"]
    assert records.targets == [["A", "C"], ["B"]]
    assert records.lists["sequences"] == [["T1 SE", "T1 SE"], ["T2 SE"]]
    assert records.categories["gad"] == [["no", "yes"], ["no"]]
    assert records.numbers["mm"][0] == 300
    with pytest.raises(InputError, match="milliseconds"):
        read("exam,billed,mm,gad,tr,te,ti,fa\nx,A,0,no,0.5,0.01,,90\n", columns)
    with pytest.raises(InputError, match="line 2: exam is empty"):
        read("exam,billed,mm,gad,tr,te,ti,fa\n,A,0,no,500,10,,90\n", columns)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,age,sex,dx01,dx02\na,1,f,486,\n", "no column named dx03"),
        (HEADER, "no rows"),
        (HEADER + "a,1,f,486,,\nb,Smith,f,486,,\n", "line 3: age is not a plain number"),
        (HEADER + "a,7 5,f,486,,\n", "not a plain number"),
        (HEADER + "a,inf,f,486,,\n", "not a plain number"),
        (HEADER + 'a,"1,234",f,486,,\n', "thousands or decimals"),
        (HEADER + "a,1,f,486,,,surplus\n", "more cells than columns"),
        (HEADER + f"a,1,f,486,{' '.join(map(str, range(100, 1200)))},\n", "more than 1,000 tokens"),
    ],
)
def test_bad_input_names_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(text)
    assert "Smith" not in str(error.value)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (Columns(target=["dx01"]), "at least one input"),
        (Columns(target=["DX01"], tokens=[["dx01..dx03"]]), "both the target and an input"),
        (Columns(sequences=["tr", "te"]), "four columns"),
    ],
)
def test_columns_that_cannot_work_are_refused(read, columns, cause):
    with pytest.raises(SettingsError, match=cause):
        read(HEADER, columns)


def test_ranges_keep_their_padding():
    assert expand(["dx09..dx10", "MED9..MED10", "age"]) == ["dx09", "dx10", "MED9", "MED10", "age"]


@pytest.mark.parametrize(
    ("cell", "tokens"),
    [
        ("I10 E11.9", ["I10", "E11.9"]),
        ("['I10', 'E119']", ["I10", "E119"]),
        ("insulin glargine, vitamin B12", ["insulin glargine", "vitamin B12"]),
        ("insulin, regular | aspirin", ["insulin, regular", "aspirin"]),
    ],
)
def test_a_cell_is_split(cell, tokens):
    assert split_cell(cell) == tokens


@given(st.text(alphabet="aB1 ,;|[]'\"\n\t.-"))
def test_splitting_loses_no_letter_or_digit(cell):
    tokens = split_cell(cell)
    assert [*filter(str.isalnum, "".join(tokens))] == [*filter(str.isalnum, cell)]
    assert not set("".join(tokens)) & set("\t\n")


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ((550, 11, math.nan, 150), "T1 SE"),
        ((4200, 98, 0, 90), "T2 SE"),
        ((2900, 32, 0, math.nan), "PD SE"),
        ((2600, 650, 0, 140), "FLUID SE"),
        ((9000, 110, 2500, 150), "FLAIR"),
        ((4500, 48, 170, 140), "STIR"),
        ((2000, 9, 860, 150), "T1 IR"),
        ((2300, 3, 900, 9), "T1 IR-GRE"),
        ((150, 4.6, 0, 70), "T1 GRE"),
        ((640, 20, 0, 20), "T2* GRE"),
        ((23, 3.6, 0, 20), "ANGIO GRE"),
        ((3.5, 1.5, 0, 60), "BALANCED GRE"),
        ((math.nan, 10, 0, 90), "UNKNOWN"),
    ],
)
def test_a_sequence_is_named_from_its_parameters(parameters, name):
    assert name_sequence(*parameters) == name
