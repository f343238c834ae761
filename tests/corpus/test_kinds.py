"""ICD-9 and procedures, in gold and predictions, and MIMIC-III's layout."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mimic import write_mimic, write_mimic_iii

from treecoder.corpus import load_gold, read_gold, read_notes, read_predictions, read_split
from treecoder.corpus.gold import read_train
from treecoder.corpus.spelling import Spelling, is_procedure
from treecoder.errors import InputError, SettingsError

BOTH = ["396.1", "311", "E915", "39.61", "31.1"]
ROWS = ("3961,diagnosis", "3961,procedure", "311,Diagnosis", "E915,diagnosis", "311,procedure")
LAYOUTS = {
    "dotted.csv": f"id,codes\na,{' '.join(BOTH)}\n",
    "rows.csv": "id,code,kind\n" + "".join(f"a,{row}\n" for row in ROWS),
    "columns.csv": "id,icd9_code,procedures\na,3961 311 E915,3961 311\n",
    "result.jsonl": json.dumps({"id": "a", "codes": BOTH[:3], "procedures": [{"code": code} for code in BOTH[3:]]}),
    "object.json": json.dumps({"a": BOTH}),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(("kind", "kept"), [("both", BOTH), ("diagnoses", BOTH[:3]), ("procedures", BOTH[3:])])
def test_the_same_digits_stay_apart_in_every_layout(tmp_path, name, kind, kept):
    (path := tmp_path / name).write_text(LAYOUTS[name])
    gold = load_gold(path, system=None, kind=kind)
    assert (gold.codes, gold.system, gold.kind) == ({"a": kept}, "icd9", kind)
    assert list(filter(gold.takes, read_predictions(path, gold.spelling)["a"].codes)) == kept


@pytest.mark.parametrize(("codes", "message"), [("4019 3961", "Write the dots"), ("401.9 I10", "holds ICD-10")])
def test_codes_that_cannot_be_told_apart_are_refused(tmp_path, codes, message):
    (path := tmp_path / "g.csv").write_text(f"id,codes\na,{codes}\n")
    with pytest.raises(InputError, match=message):
        load_gold(path, system=None, kind="both")


@given(st.text("0123459BEVZ.- ", max_size=9) | st.text(max_size=4), st.sampled_from(["icd9", "icd10"]))
def test_any_word_is_spelled_with_its_own_characters(word, system):
    for kind in ("diagnoses", "procedures", "both"):
        code = Spelling(system, kind).spell(word)
        assert code.replace(".", "").rstrip("-") == word.strip().upper().replace(".", "").rstrip("-")


@given(st.from_regex(r"[0-9]{3,4}", fullmatch=True))
def test_bare_digits_give_a_diagnosis_and_a_procedure_that_reading_again_does_not_change(digits):
    diagnosis, procedure = (Spelling("icd9", kind).spell(digits) for kind in ("diagnoses", "procedures"))
    assert (is_procedure(diagnosis), is_procedure(procedure)) == (False, True)
    assert list(map(Spelling("icd9", "both").spell, (diagnosis, procedure))) == [diagnosis, procedure]


def test_mimic_iii_gold_is_its_admissions_that_have_a_summary(tmp_path):
    gold = load_gold(write_mimic_iii(tmp_path), system=None, kind="both")
    assert gold.codes == {
        "31": ["396.1", "401.9", "39.61", "31.1"],
        "32": ["311"],
        "33": ["E888.9", "V58.66", "E915", "038.9", "00.66"],
    }
    assert gold.is_mimic and gold.left_out["admissions with no discharge summary"] == 2
    assert read_gold(tmp_path / "PROCEDURES_ICD.csv.gz", system=None, kind=None)["31"] == ["39.61", "31.1"]


def test_camls_training_file_is_found_beside_its_test_file(tmp_path):
    split = write_mimic_iii(tmp_path) / "test_full_hadm_ids.csv"
    gold = load_gold(tmp_path, split_file=split, system=None)
    assert (list(gold.codes), list(gold.outside), list(read_train(tmp_path, gold, split))) == (
        ["31"],
        ["32", "33"],
        ["33"],
    )


def test_mimic_iv_has_both_systems_and_a_split_can_choose(tmp_path):
    write_mimic(tmp_path)
    assert read_gold(tmp_path, system=None, kind="procedures") == {"21": ["5A1D70Z", "0210093"], "22": []}
    icd9 = {"23": ["274.9", "V58.66", "81.91"]}
    assert read_gold(tmp_path, system="icd9", kind="both") == icd9
    (split := tmp_path / "ids.csv").write_text("23\n")
    assert read_gold(tmp_path, split_file=split, system=None, kind="both") == icd9


def test_noteevents_gives_each_summary_with_its_addenda(tmp_path):
    notes = read_notes(write_mimic_iii(tmp_path))
    assert notes.ids() == ["31", "32", "33"]
    assert next(iter(notes)).text == "Valve disease.\nBypass was done.\n\nAlso hypertension."
    assert len(read_notes(tmp_path, id_column="ROW_ID").ids()) == 6


HEADER = "ROW_ID,SUBJECT_ID,HADM_ID,CATEGORY,TEXT\n"


def test_noteevents_as_a_data_frame_saves_it(tmp_path):
    (path := tmp_path / "notes.csv").write_text(f"{HEADER}1,1,31.0,Discharge summary,Gout.\n")
    assert read_notes(path).ids() == ["31"]
    path.write_text(f"{HEADER}1,1,31.0,Nursing,Gout.\n")
    with pytest.raises(InputError, match="--id-column ROW_ID"):
        read_notes(path).ids()


def test_noteevents_is_not_held_in_memory(tmp_path):
    rows = (f"{n},1,{n % 250},Discharge summary,{'Has gout. ' * 3000}\n" for n in range(500))
    (path := tmp_path / "NOTEEVENTS.csv").write_text(HEADER + "".join(rows))
    notes = read_notes(path)
    tracemalloc.start()
    try:
        assert sum(note.text.count("gout") for note in notes) == 500 * 3000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


def test_four_digits_beside_pcs_are_not_icd9(tmp_path):
    (path := tmp_path / "devP.tsv").write_text("a\tbt41zzz\na\t0270\nb\t0ty1\n")
    assert read_gold(path, system=None, kind=None) == {"a": ["BT41ZZZ", "0270"], "b": ["0TY1"]}


def test_icd9_codes_that_were_saved_as_numbers_are_refused(tmp_path):
    (path := tmp_path / "PROCEDURES_ICD.csv").write_text("HADM_ID,ICD9_CODE\n31,3961\n31,331\n33,66\n")
    with pytest.raises(InputError, match=r"66 .* leading zeros"):
        load_gold(path, system=None, kind=None)


def test_procedures_are_not_cut_where_none_are_scored(tmp_path):
    with pytest.raises(SettingsError, match="--kind"):
        load_gold(write_mimic_iii(tmp_path), system=None, kind=None, characters=3)


def test_camls_test_file_is_not_a_training_split(tmp_path):
    test, dev = write_mimic_iii(tmp_path) / "test_full_hadm_ids.csv", tmp_path / "dev_full_hadm_ids.csv"
    with pytest.raises(InputError, match="lists the test split, not train"):
        read_split(test, "train")
    assert read_split(dev) == read_split(dev, "val") == {"32"}
    (tmp_path / "train_full_hadm_ids.csv").unlink()
    assert list(read_train(tmp_path, load_gold(tmp_path, split_file=test, system=None), test)) == ["32", "33"]
