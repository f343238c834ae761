"""`builtin` from end to end: the long example, and what one list item may do to another."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from treecoder import code_note

SUMMARY = (Path(__file__).parents[1] / "examples/discharge-summary.txt").read_text(encoding="utf-8")
CLEAR = "I13.0 I50.23 J96.01 N17.9 N18.32 E87.6 D63.1 I48.0 I25.10 E11.22 E11.42 J44.9 G47.33 E03.9 K21.9 M10.9"
NOT_HIS = {
    "denied": "R07 R00 R55 R50 R04 K92 R51 R10 R11 R19 K59 R30 R31 R21 I20 J44.1 D50",
    "ruled out": "J18 I24 J93 I35 I31 N13 N20 U07 J09 J10 J11",
    "a relative's": "I21 C18",
    "past": "C61 F17",
    "part of another code": "I10 I11 I12 E11.9",
}


@pytest.fixture(scope="module")
def summary():
    return code_note(SUMMARY)


def test_the_long_example_has_its_clear_diagnoses_with_their_words(summary):
    assert summary.complete and not summary.truncated
    assert set(CLEAR.split()) <= {code.code for code in summary.codes}
    assert summary.codes[0].code == summary.principal[0] == "I13.0"
    for code in summary.codes:
        assert code.evidence and all(SUMMARY[span.start : span.end] == span.text for span in code.evidence)


@pytest.mark.parametrize("prefixes", NOT_HIS.values(), ids=NOT_HIS)
def test_the_long_example_has_nothing_that_the_patient_lacks(summary, prefixes):
    assert [code.code for code in summary.codes if code.code.startswith(tuple(prefixes.split()))] == []


def test_paper_codes_the_long_example_as_guided_does(summary):
    paper = code_note(SUMMARY, strategy="paper")
    assert paper.complete and not paper.truncated
    assert [code.code for code in paper.codes] == [code.code for code in summary.codes]


CANCER, REMISSION = "Metastatic pancreatic cancer, on FOLFIRINOX", "Alcohol dependence in remission"
PNEUMONIA, CHEST_PAIN = "Probable pneumonia", "Chest pain; MI was considered but ruled out"
ITEMS = {
    CANCER: "C25.9",
    REMISSION: "F10.21",
    PNEUMONIA: "J18.9",
    CHEST_PAIN: "R07.9",
    "Gout": "M10.9",
    "Hypothyroidism": "E03.9",
    "Left knee osteoarthritis": "M17.12",
    "Right carpal tunnel syndrome": "G56.01",
    "Cataract": "H26.9",
    "History of breast cancer": "Z85.3",
    "Migraine, no aura": "G43",
    "Mother had colon cancer": "Z80.0",
    "Glaucoma, confirmed by tonometry": "H40.9",
    "Sequela of right ankle sprain": "S93.401S",
    "Fracture of the left clavicle": "S42.002A",
}


def coded(items, bullet="{}.", profile="inpatient"):
    """Guideline I.B.5 folds a symptom into the diagnosis that explains it, so such a one counts as reported."""
    lines = (f"{bullet.format(number)} {item}\n" for number, item in enumerate(items, 1))
    result = code_note(f"Assessment:\n{''.join(lines)}", profile=profile)
    explained = [code for code in result.dropped if code.reasons[-1].guideline == "I.B.5"]
    return {(code.code, code.status) for code in result.codes + explained}


@pytest.mark.parametrize(("item", "code"), ITEMS.items())
def test_each_item_alone_has_its_code(item, code):
    assert any(found.startswith(code) for found, _ in coded([item]))


@given(
    st.lists(st.sampled_from(list(ITEMS)), min_size=2, max_size=6, unique=True),
    st.sampled_from(["{}.", "-", "#"]),
    st.sampled_from(["inpatient", "outpatient"]),
)
@example([CANCER, REMISSION], "{}.", "inpatient")
@example([REMISSION, CANCER], "-", "inpatient")
@example([CANCER, REMISSION], "-", "outpatient")
@example([PNEUMONIA, CHEST_PAIN], "{}.", "inpatient")
@example([CHEST_PAIN, PNEUMONIA], "-", "inpatient")
@example([PNEUMONIA, CHEST_PAIN], "-", "outpatient")
def test_an_unrelated_list_item_changes_no_other_code(items, bullet, profile):
    assert coded(items, bullet, profile) == set().union(*(coded([item], bullet, profile) for item in items))
