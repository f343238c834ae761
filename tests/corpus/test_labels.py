import csv
import json

import pyarrow
import pyarrow.parquet
import pytest

from treecoder.corpus import Label, load_gold
from treecoder.errors import InputError

ROWS = [
    {"id": "a", "profile": "", "labels": []},
    {
        "id": "b",
        "profile": "Outpatient",
        "labels": [
            {"codes": ["i10"]},
            {"codes": ["Z79.82"], "required": False},
            {"codes": ["0DTJ4ZZ"]},
            {"codes": ["I63512", "I63.89"], "principal": True, "start": 0, "end": 6},
        ],
    },
]
LABELS = [Label(("I10",)), Label(("Z79.82",), required=False), Label(("I63.512", "I63.89"), True, True, (0, 6))]


def save(path, rows):
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"labels": json.dumps(row["labels"])} for row in rows)
    else:
        path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("name", ["g.jsonl", "g.parquet", "g.csv"])
def test_labels_and_profiles_are_read(tmp_path, name):
    gold = load_gold(save(tmp_path / name, ROWS))
    assert gold.labels == {"a": [], "b": LABELS}
    assert gold.labels_of("b") == LABELS
    assert gold.codes == {"a": [], "b": ["I63.512", "I10"]}
    assert gold.profiles == {"b": "outpatient"}
    assert gold.left_out["procedure codes"] == 1


def test_labels_win_over_codes_unless_the_column_is_named(tmp_path):
    path = save(tmp_path / "g.jsonl", [row | {"codes": ["K21.9"]} for row in ROWS])
    assert load_gold(path).labels["b"] == LABELS
    plain = load_gold(path, code_column="codes")
    assert (plain.labels, plain.codes["b"], plain.profiles) == ({}, ["K21.9"], {"b": "outpatient"})


def test_a_split_cuts_labels_and_profiles(tmp_path):
    (tmp_path / "ids.csv").write_text("a\n")
    gold = load_gold(save(tmp_path / "g.jsonl", ROWS), split_file=tmp_path / "ids.csv")
    assert (gold.labels, gold.profiles) == ({"a": []}, {})


@pytest.mark.parametrize(
    ("text", "is_ordered"),
    [
        ("id,labels\na,E11.9 I10\n", False),
        ("id,code,seq_num\na,E11.9,\na,I10,\n", False),
        ("id,code,seq_num\na,I10,2\na,E11.9,1\n", True),
    ],
)
def test_plain_gold_has_a_principal_only_if_it_is_numbered(tmp_path, text, is_ordered):
    (tmp_path / "g.csv").write_text(text)
    gold = load_gold(tmp_path / "g.csv")
    assert not gold.labels
    assert gold.labels_of("a") == [Label(("E11.9",), principal=is_ordered), Label(("I10",))]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["I10"], "list of objects"),
        ("Smith has gout", "list of objects"),
        ({"codes": ["I10"]}, "list of objects"),
        ([{"code": "I10"}], "`codes`"),
        ([{"codes": []}], "`codes`"),
        ([{"codes": ["Smith"]}], "`codes`"),
        ([{"codes": ["M10.9 Smith has gout"]}], "`codes`"),
        ([{"codes": ["I10"], "required": "Smith"}], "`required` must be true or false"),
        ([{"codes": ["I10"], "principal": 1}], "`principal` must be true or false"),
        ([{"codes": ["I10"], "start": 3}], "`start` and `end`"),
        ([{"codes": ["I10"], "start": 3, "end": 2}], "`start` and `end`"),
        ([{"codes": ["I10"], "start": "Smith", "end": 2}], "`start` and `end`"),
    ],
)
def test_a_bad_label_is_refused_by_line_and_not_quoted(tmp_path, labels, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}") as error:
        load_gold(save(tmp_path / "g.jsonl", [*ROWS, {"id": "c", "labels": labels}]))
    assert "smith" not in str(error.value).partition("line 3")[2].lower()
