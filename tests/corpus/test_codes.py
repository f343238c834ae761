import json
from array import array

import pyarrow
import pyarrow.feather
import pytest
from support.mimic import write_mimic

from treecoder.corpus import Prediction, load_gold, read_gold, read_predictions
from treecoder.corpus.code_lists import read_conversions, read_labels
from treecoder.corpus.codes import codes_in
from treecoder.corpus.spelling import is_procedure
from treecoder.errors import InputError
from treecoder.result import Code, Result, Usage

CODES = {"01": ["I10", "E11.9"], "02": ["J45.909"]}
LAYOUTS = {
    "run.tsv": "01\ti10\n01\te11.9\n01\tI10\n02\tj45.909\n",
    "swapped.tsv": "I10\t01\tchecked\nE11.9\t01\tchecked\nJ45.909\t02\tchecked\n",
    "ragged.csv": "01,I10,E119\n02,J45909\n",
    "lists.csv": "Export\nEncounter ID;ICD-10 codes\n01;I10, E11.9\n02;['J45909']\nTotal;\n",
    "numbered.csv": "id,dx1,dx2\n01,I10,E11.9\n02,J45.909,N/A\n",
    "both.csv": "id,icd9,icd10\n01,4019,I10 E11.9\n02,49390,J45.909\n",
    "lines.jsonl": '{"id": "01", "codes": ["I10.", {"code": "e119"}]}\n{"id": "02", "codes": "J45.909"}\n',
    "lines": '{"id": "01", "codes": ["I10", "E11.9"]}\n{"id": "02", "codes": ["J45.909"]}\n',
    "rows.jsonl": '{"id": "01", "code": "I10"}\n{"id": "01", "code": "E119"}\n{"id": "02", "code": "J45909"}\n',
    "object.json": json.dumps({"notes/01.txt": ["I10", "E11.9"], "02": ["J45.909"]}, indent=1),
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_codes(write, name):
    path = write(name, LAYOUTS[name])
    assert read_gold(path) == CODES
    assert {id: found.codes for id, found in read_predictions(path).items()} == CODES


def test_procedures_are_counted_and_left_out(write):
    evidence = "a\tPROCEDIMIENTO\tb020\tTAC\t1 4\na\tDIAGNOSTICO\ti10\tHTA\t5 8\n"
    for path in (write("devX.tsv", evidence), write("g.csv", "id,codes\na,I10 0DTJ4ZZ\n")):
        gold = load_gold(path)
        assert (gold.codes, gold.left_out["procedure codes"]) == ({"a": ["I10"]}, 1)


def test_no_diagnosis_is_taken_for_a_procedure(ontology):
    assert not [node for node in ontology.root.leaves() if is_procedure(node.code)]
    assert all(map(is_procedure, codes_in("B2111ZZ 5a1955z XW0.33E5 HZ2ZZZZ BW03 0TTB 39.61")))
    assert not any(map(is_procedure, codes_in("GARBAGE, XXX, 401.9, 4019, B020")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,code\na,401.9\na,V58.66\nb,25000\n", "ICD-9"),
        ("id,code\na,V58.66\na,V4581\nb,V30.00\nb,V08\n", "ICD-9"),
        ("id,code\na,E9342\na,E849.0\nb,E8889\n", "ICD-9"),
        ("hadm_id,icd_code,icd_version\n1,V5866,9\n", "ICD-9"),
        ("a\tbw03zzz\n", "procedures, not diagnosis"),
        ("id,code\na,D51.9 Vitamin B12 deficiency\n", "line 2: words"),
        ("id,diagnosis\na,gout\nb,asthma\n", "line 2: words"),
        ("stay,billed\na,I10\nb,I10\n", "line 1: words"),
        ("id,code\n,I10\n", "line 2: the id is empty"),
        ("id,billed\na,I10\n", "--code-column"),
    ],
)
def test_unusable_gold_is_refused_by_name(write, text, message):
    with pytest.raises(InputError, match=message):
        read_gold(write("g.csv", text))


def test_mimic_joins_icd10_rows_to_notes_in_sequence(tmp_path):
    gold = load_gold(write_mimic(tmp_path))
    assert gold.codes == {"21": ["N18.3", "I10"], "22": ["J45.909"]}
    assert gold.is_mimic
    assert +gold.left_out == {"ICD-9 rows": 2, "admissions with no discharge summary": 1}
    assert list(read_gold(tmp_path / "hosp/diagnoses_icd.csv.gz")) == ["21", "22", "24"]


def test_split_files(tmp_path, write):
    write_mimic(tmp_path)
    feather = tmp_path / "split.feather"
    pyarrow.feather.write_feather(pyarrow.table({"_id": [21, 22, 99], "split": ["val", "test", "test"]}), feather)
    gold = load_gold(tmp_path, split_file=feather)
    assert (list(gold.codes), gold.left_out["ids in the split that have no gold"]) == (["22"], 1)
    assert list(read_gold(tmp_path, split_file=feather, split="dev")) == ["21"]
    assert list(read_gold(tmp_path, split_file=write("ids.csv", "21\n"))) == ["21"]
    with pytest.raises(InputError, match="It has: val, test"):
        read_gold(tmp_path, split_file=feather, split="train")


def test_results_are_ranked_by_score_and_a_retry_replaces_a_failure(write):
    def code(name, score):
        return Code(code=name, description="", score=score)

    failed = Result(id="a", complete=False, error="cut off")
    retry = Result(
        id="a", codes=[code("I10", 0.6), code("E11.9", 0.9)], runners_up=[code("R05.9", 0.2)], usage=Usage(calls=2)
    )
    found = read_predictions(write("p.jsonl", f"{failed.model_dump_json()}\n{retry.model_dump_json()}\n"))["a"]
    assert (found.codes, found.ranked) == (["I10", "E11.9"], ["E11.9", "I10", "R05.9"])
    assert found.complete and found.usage["calls"] == 2


@pytest.mark.parametrize("text", ["id;code;score\na;I10;0,2\na;E11.9;0,9\n", "a\tI10\t0.2\na\tE11.9\t0.9\n"])
def test_a_table_is_ranked_by_its_scores(write, text):
    assert read_predictions(write("p.csv", text))["a"].ranked == ["E11.9", "I10"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"id": "a", "codes": []}', "more than one result for id a"),
        ('{"id": "b", "cod', "line 2"),
        ('{"id": "b"}', "line 2"),
        ('{"id": "b", "codes": [], "format": 99}', "format"),
    ],
)
def test_doubtful_results_are_refused(write, second, message):
    with pytest.raises(InputError, match=message):
        read_predictions(write("p.jsonl", '{"id": "a", "codes": ["I10"]}\n' + second))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", '{"I10.": 0, "E11.9": 1}'),
        ("l.json", '["I10", "E119"]'),
        ("l.txt", "I10\nE11.9\n"),
        ("l.csv", "I10\nE119"),
    ],
)
def test_label_sets(write, name, text):
    assert read_labels(write(name, text)) == {"I10", "E11.9"}


def test_the_conversion_table(write):
    text = (
        "About this table,,\nCurrent code assignment,Effective,Previous Code(s) Assignment\n"
        "I20.2 ,2022,I20.0-I20.1 AND I20.8\nM04.8,2016,None\n"
    )
    assert read_conversions(write("c.csv", text)) == {"I20.2": [("I20.0", "I20.1"), ("I20.8", "I20.8")], "M04.8": []}


def test_results_saved_for_a_spreadsheet_read_back(write):
    text = "id,code,score,complete,truncated,signature\n'-1,I10,0.9,True,True,v1\nb,,,False,False,v1\n"
    assert read_predictions(write("p.csv", text)) == {
        "-1": Prediction(["I10"], ["I10"], truncated=True, signature="v1", scores=array("f", [0.9])),
        "b": Prediction([], [], complete=False, signature="v1"),
    }


@pytest.mark.parametrize("codes", ["V43.52XA V89.2XXA", "V43.52 S06.0X0A", "E88.89 E03.9 E87.1"])
def test_icd10_codes_that_start_with_v_or_e_are_gold(write, codes):
    assert read_gold(write("gold.csv", f"id,codes\na,{codes}\n")) == {"a": codes.split()}
