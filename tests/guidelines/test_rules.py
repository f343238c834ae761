"""The rules alone, on verdicts and code sets that no judge produced."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.guidelines import apply_guidelines, review_codes
from treecoder.ontology import code_tables
from treecoder.ontology.references import references
from treecoder.profiles import INPATIENT, PROFILES
from treecoder.questions import Case, Verdict
from treecoder.text import Document, Mention, Patient

TABLES = sorted(Path(code_tables.__file__).with_name("tables").glob("*.txt"))
CODE = re.compile(r"\b[A-Z]\d[\dA-Z](?:\.[\dA-Z]+)?")


def rows(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]


TABLE_CODES = sorted({code for path in TABLES for row in rows(path) for code in CODE.findall(row)})


@pytest.fixture
def apply(ontology):
    def run(*found, text="", profile="inpatient", runners_up=0):
        document = Document(text)
        verdicts = [
            Verdict(score, ontology[code], status, tuple(Mention(document, *span) for span in spans))
            for code, score, status, *spans in found
        ]
        return apply_guidelines(Case(document, ontology, PROFILES[profile], 0.5), verdicts, runners_up)

    return run


def present(codes):
    return [(code, 0.9, "present") for code in codes.split()]


def codes_of(coded):
    return " ".join(code.code for code in coded.codes)


@pytest.mark.parametrize("path", TABLES, ids=lambda path: path.stem)
def test_tables_name_real_codes(path, ontology):
    # The ends of a range need not be codes.
    named = {code for row in rows(path) for code in CODE.findall(re.sub(r"\S+-\S+", "", row))}
    assert {code for code in named if code not in ontology} == set()


@pytest.mark.parametrize(
    ("note", "inside", "outside"),
    [
        ("gestational diabetes (O24.4-)", "O24.410", "O24.32"),
        ("stage (N18.1-N18.4, N18.9)", "N18.31", "N18.5"),
        ("hypothyroidism, acquired (E00-E03.-)", "E03.9", "E04.1"),
        ("diabetic cataract (E08-E13 with .36)", "E11.36", "E11.9"),
        ("vitamin B12 deficiency (D51.-) (T36-T50 with fifth or sixth character 5)", "D51.0", "T36.0X1A"),
    ],
)
def test_references(note, inside, outside):
    assert inside in references(note)
    assert outside not in references(note)


NOISE = st.text("ABE019.-(), with")


@given(NOISE, NOISE)
def test_any_note_can_be_searched_for_references(before, after):
    named = references(f"{before}(N18.1-N18.4, I50.-){after}")
    assert [code for code in ("N18.31", "N18.5", "I50.9", "I51.9") if code in named] == ["N18.31", "I50.9"]


@pytest.mark.parametrize(
    ("found", "reported"),
    [
        ("N18.4 I10", "I12.9 N18.4"),
        ("I50.22 N18.6 I10", "I13.2 I50.22 N18.6"),
        ("Z79.4 G62.9 E11.9", "E11.42 Z79.4"),
        ("R65.21", "A41.9 R65.21"),
        ("M17.11 M17.12", "M17.0"),
        ("M17.0 M17.12", "M17.0"),
        ("M25.561 M25.562 M25.569", "M25.561 M25.562"),
        ("M25.511 M25.569", "M25.511 M25.569"),
        ("J45.901 J45.40", "J45.41"),
        ("S93.401A S93.419A", "S93.411A"),
        ("S93.401A S93.412A", "S93.401A S93.412A"),
        ("S52.531A S52.531D", "S52.531D"),
        ("R19.5 R19.7", "R19.5 R19.7"),
        ("I48.0 I48.92", "I48.0 I48.92"),
        ("M17.11 M25.562", "M17.11 M25.562"),
        ("Z68.41", ""),
    ],
)
def test_codes_without_evidence_are_combined(apply, found, reported):
    assert set(codes_of(apply(*present(found))).split()) == set(reported.split())


@pytest.mark.parametrize(
    "sequence", ["I12.9 N18.4", "G30.9 F02.80", "A41.9 R65.21", "N39.0 B96.20", "S72.002A W19.XXXA", "E11.42 Z79.4"]
)
def test_sequence(apply, sequence):
    first, second = sequence.split()
    assert codes_of(apply((second, 0.9, "present"), (first, 0.6, "present"))) == sequence


def test_every_edit_has_a_reason_and_keeps_the_evidence(apply):
    coded = apply(("I10", 0.9, "present", (0, 3)), ("N18.4", 0.7, "present", (5, 9)), text="HTN. CKD4.")
    combined = coded.codes[0]
    assert (combined.code, combined.score) == ("I12.9", 0.7)
    assert [evidence.text for evidence in combined.evidence] == ["HTN", "CKD4"]
    assert [(reason.action, reason.guideline) for reason in combined.reasons] == [("changed", "I.C.9.a.2")]
    assert [(code.code, code.reasons[0].action) for code in coded.dropped] == [("I10", "dropped")]


def test_a_judge_status_is_trusted_without_evidence(apply):
    found = [("C50.919", 0.9, "family"), ("I82.409", 0.9, "historical"), ("R07.9", 0.9, "negated")]
    found += [("J18.9", 0.9, "uncertain"), ("U07.1", 0.9, "uncertain"), ("J44.9", 0.4, "present")]
    assert set(codes_of(apply(*found)).split()) == {"Z80.3", "Z86.718", "J18.9"}
    assert set(codes_of(apply(*found, profile="outpatient")).split()) == {"Z80.3", "Z86.718"}


def test_mentions_applies_no_rule(apply):
    found = [("I10", 0.6, "negated"), ("N18.4", 0.9, "present"), ("I10", 0.2, "present"), ("R05.9", 0.3, "present")]
    coded = apply(*found, profile="mentions", runners_up=5)
    assert codes_of(coded) == "N18.4 I10"
    assert [code.code for code in coded.runners_up] == ["R05.9"]


def test_an_unclear_excludes1_is_flagged_and_both_codes_stay(apply):
    coded = apply(*present("F45.8 G47.63"))
    assert set(codes_of(coded).split()) == {"F45.8", "G47.63"}
    assert ("flagged", "I.A.12.a") in {(r.action, r.guideline) for code in coded.codes for r in code.reasons}


def test_a_clear_excludes1_is_settled(apply):
    assert codes_of(apply(*present("M54.50 S39.012A"))) == "S39.012A"


@pytest.mark.parametrize(
    ("patient", "code", "kept"),
    [
        (Patient(60, "female"), "N40.0", []),
        (Patient(60, "male"), "C50.911", ["C50.921"]),
        (Patient(60, None), "P59.9", []),
        (Patient(8, None), "Z00.00", ["Z00.129"]),
        (Patient(), "N40.0", ["N40.0"]),
    ],
)
def test_age_and_sex(ontology, patient, code, kept):
    assert list(review_codes([ontology[code]], ontology, patient).entries) == kept


@given(
    st.lists(st.tuples(st.sampled_from(TABLE_CODES), st.sampled_from(["present", "historical", "family"])), max_size=25)
)
def test_any_verdicts_give_distinct_billable_codes_and_every_loss_a_reason(ontology, chosen):
    nodes = [(next(node.leaves()), status) for code, status in chosen if (node := ontology.get(code))]
    document = Document("Gout at 30 weeks.")
    verdicts = [Verdict(0.9, node, status, (Mention(document, 0, 4),)) for node, status in nodes]
    coded = apply_guidelines(Case(document, ontology, INPATIENT, 0.5), verdicts)
    reported = [code.code for code in coded.codes]
    assert len(set(reported)) == len(reported)
    assert all(map(ontology.is_billable, reported))
    assert all(code.reasons[-1].action == "dropped" for code in coded.dropped)
    accounted = {code.code for code in coded.codes + coded.dropped}
    assert {node.code for node, status in nodes if status == "present"} <= accounted
