import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from treecoder import cli
from treecoder.audit import Audit, Auditor, compare, describe, summarise
from treecoder.errors import SettingsError
from treecoder.text import Patient


@pytest.fixture(scope="module")
def auditor():
    return Auditor()


def found(audit):
    return {" ".join(filter(None, (problem.kind, problem.code, problem.instead))) for problem in audit.problems}


def test_any_vocabulary_is_compared_and_summed():
    problems = compare(["99213", "36415", "81002"], {"99213": 0.9, "81002": 0.2, "93000": 0.8, "90471": 0.3}, 0.5, 0.1)
    audits = [Audit(id="a\x1b[2J", assigned=["99213", "36415", "81002"], problems=problems), Audit(assigned=["99213"])]
    summary = summarise(audits)
    assert found(audits[0]) == {"missing 93000", "unsupported 36415"}
    assert (summary.encounters, summary.assigned, summary.under_coded, summary.over_coded) == (2, 4, 1, 1)
    assert "Under-coded: 1 (50%)" in summary.as_text()
    assert "\x1b" not in describe(audits[0])


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("I12.9 N18.4 K21.9", []),
        ("i129 n184", []),
        ("I10 N18.4", ["conflict I10 I12.9"]),
        ("I50.21 I50.22 I50.30", [f"conflict I50.{each} I50.43" for each in (21, 22, 30)]),
        ("I11.0", ["missing I50.9"]),
        ("I12.9 N18.3", ["invalid N18.3"]),
        ("K21.9 E11.999 QQ1", ["invalid E11.999", "invalid QQ1"]),
        ("M17.11 M17.12", ["conflict M17.11 M17.0", "conflict M17.12 M17.0"]),
        ("E11.42 E11.9", ["conflict E11.9 E11.42"]),
        ("J18.9 R05.9", ["conflict R05.9"]),
        ("Z79.4 E11.9", ["conflict Z79.4"]),
        ("I50.23 I11.0", ["conflict I50.23"]),
        ("P22.1 Z38.00", ["conflict P22.1"]),
    ],
)
def test_codes_alone(auditor, codes, expected):
    assert found(auditor.audit(codes.split())) == set(expected)


def test_two_codes_that_exclude_each_other_are_one_conflict(auditor):
    [problem] = auditor.audit(["E10.9", "E11.9"]).problems
    assert (problem.kind, problem.guideline) == ("conflict", "I.A.12.a")


def test_age_sex_order_and_profile_are_heeded(auditor):
    assert found(auditor.audit(["N40.0"], patient=Patient(70, "female"))) == {"conflict N40.0"}
    assert not Auditor(ordered=False).audit(["Z79.4", "E11.9"]).problems
    assert found(Auditor(profile="mentions").audit(["I10", "N18.4", "R51"])) == {"invalid R51"}


@pytest.mark.parametrize(
    ("text", "codes", "expected"),
    [
        ("Assessment: GERD. Gout.", "K21.9 M10.9", []),
        ("Assessment: GERD. Gout.", "K21.9", ["missing M10.9"]),
        ("Assessment: GERD.", "K21.9 M10.9", ["unsupported M10.9"]),
        ("Denies chest pain. Assessment: gout.", "M10.9 R07.9", ["unsupported R07.9"]),
        ("Assessment: gout. History of MI in 2010.", "M10.9 I21.9", ["unsupported I21.9 I25.2"]),
        ("Mother had breast cancer. Assessment: gout.", "M10.9 C50.911", ["unsupported C50.911 Z80.3"]),
        ("Assessment: right knee osteoarthritis.", "M17.12", ["unsupported M17.12 M17.11"]),
        ("Assessment: CKD stage 4.", "N18.9", ["less_specific N18.9 N18.4"]),
        ("Assessment: iron deficiency anemia.", "D64.9", ["less_specific D64.9 D50.9"]),
        ("Assessment: CKD.", "N18.5", ["unsupported N18.5 N18.9"]),
        ("Assessment: CKD stage 4.", "N18", ["invalid N18 N18.4"]),
        ("Assessment:\n1. Hypertension.\n2. CKD stage 4.", "I10 N18.4", ["conflict I10 I12.9"]),
        ("Assessment:\n1. Hypertension.\n2. CKD stage 4.", "I12.9", ["missing N18.4"]),
        ("Assessment:\n1. Hypertension.\n2. CKD stage 4, not due to hypertension.", "I10 N18.4", []),
    ],
)
def test_codes_against_their_note(auditor, text, codes, expected):
    audit = auditor.audit(codes.split(), text)
    assert found(audit) == set(expected)
    for problem in audit.problems:
        assert all(text[span.start : span.end] == span.text for span in problem.evidence)
        assert problem.evidence or problem.kind == "unsupported"


def test_a_note_that_is_absent_or_unreadable_never_makes_its_codes_unsupported(auditor):
    assigned = {"good": ["K21.9"], "empty": ["K21.9", "R51"], "absent": ["K21.9"]}
    audits = list(auditor.audit_many(assigned, {"good": "Has GERD.", "empty": " ", "other": "Gout."}, jobs=1))
    assert [(audit.id, audit.complete, found(audit)) for audit in audits] == [
        ("good", True, set()),
        ("empty", False, {"invalid R51"}),
        ("absent", False, set()),
    ]


@given(st.integers(), st.lists(st.from_regex(r"[A-Z0-9][0-9A-Z.\-]{0,8}", fullmatch=True), max_size=3))
def test_any_codes_can_be_audited(auditor, seed, junk):
    chooser = random.Random(seed)
    nodes = [node for block in ("E11", "I12", "I50", "N18", "M17", "S72.0") for node in auditor.ontology[block].walk()]
    codes = [node.code for node in chooser.sample(nodes[:150], 6) + chooser.sample(nodes, 2)] + junk
    audit = auditor.audit(codes)
    invalid = {problem.code for problem in audit.problems if problem.kind == "invalid"}
    assert invalid == {code for code in audit.assigned if not auditor.ontology.is_billable(code)}


KIN = """E10 E10.9 E11 E11.9 E11.22 E11.65 R73.9 I50 I50.2 I50.9 I50.21 I50.22 I50.30 I10 I11 I11.0 I13 I12.9 N18 N18.3
N18.4 D63.1 D64.9 R06.02 R60.0 J44 J44.9 J18.9 J45.9 R05.9 A41 R65.21 F02.80 G30 M17.1 M17.12 M17.11 Z38 P22.1"""
NOTES = [None, "Assessment: type 2 diabetes, CKD 4, hypertension and systolic heart failure. No pneumonia or cough."]


@given(st.lists(st.sampled_from(KIN.split()), max_size=6, unique=True), st.sampled_from(NOTES))
@example(["E10", "E11.9"], None)
@example(["I50", "I10", "R06.02"], None)
@example(["I11.0", "R06.02"], None)
def test_a_problem_cites_only_assigned_codes_and_its_own_remedy(auditor, codes, text):
    for problem in auditor.audit(codes, text).problems:
        assert problem.code in codes or problem.kind == "missing"
        own_words = re.sub(r"Excludes1 at .*|The nearest is \S+", "", problem.reason)
        assert set(re.findall(r"\b[A-Z]\d\w(?:\.\w+)?", own_words)) <= {*codes, problem.code, problem.instead}


def test_a_code_that_the_coder_misses_stands_if_the_note_has_its_words(auditor):
    note = "Assessment: gout. The thoracic spine hurts, and that pain has lasted a week."
    assert "M54.6" not in [code.code for code in auditor.coder.code(note).codes]
    assert found(auditor.audit(["M10.9", "M54.6", "K21.9"], note)) == {"unsupported K21.9"}


def test_a_higher_sensitivity_only_adds_to_the_codes_in_question():
    note = (Path(__file__).parents[2] / "examples/discharge-summary.txt").read_text()
    audits = [Auditor(sensitivity=level).audit(["I50.1", "N18.5"], note) for level in ("low", "medium", "high")]
    low, medium, high = ({code for p in audit.problems for code in (p.code, p.instead)} for audit in audits)
    assert low <= medium <= high != low
    with pytest.raises(SettingsError, match="sensitivity"):
        Auditor(sensitivity="utmost")


def test_an_encounter_is_audited_against_all_its_documents(auditor, tmp_path, capsys):
    documents = {"h&p": "Assessment: CKD stage 4.", "summary": "Discharge diagnosis: gout."}
    audit = auditor.audit(["M10.9", "N18.9"], documents=documents)
    assert found(audit) == {"less_specific N18.9 N18.4"}
    assert [span.document for span in audit.problems[0].evidence] == ["h&p"]
    (codes := tmp_path / "codes.csv").write_text("encounter_id,code\n7,M10.9\n7,N18.9\n")
    rows = "".join(f"{id},7,{text}\n" for id, text in documents.items())
    (notes := tmp_path / "notes.csv").write_text(f"note_id,encounter_id,text\n{rows}")
    assert cli.main(["audit", str(codes), "--notes", str(notes), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["audits"][0]["problems"] == audit.model_dump()["problems"]


def test_a_problem_with_the_principal_diagnosis_comes_first(auditor):
    assert [problem.code for problem in auditor.audit(["I10", "N18.4", "R51"]).problems] == ["I10", "R51"]


@pytest.mark.real
def test_problems_are_ranked_by_their_effect_on_the_drg():
    auditor = Auditor(effects=True)
    note = "Discharge diagnoses:\n1. Pneumonia\n2. Acute kidney injury\n3. Gout"
    audit = auditor.audit(["J18.9", "R51"], note)
    assert (audit.drg, audit.problems[0].code) == ("195", "N17.9")
    assert {problem.code: problem.drg for problem in audit.problems} == {"N17.9": "194", "R51": None, "M10.9": None}
    assert "DRG in question: 1" in summarise([audit]).as_text()
    assert [problem.drg for problem in auditor.audit(["I50.23", "I11.0", "J18.9"]).problems] == [None]
    assert [problem.drg for problem in auditor.audit(["Z79.4", "J18.9"]).problems] == ["195"]
    with pytest.raises(SettingsError, match="--effects"):
        Auditor(effects=True, profile="outpatient")


@pytest.mark.parametrize(
    ("documented", "code"),
    [
        ("Mild malnutrition", "E43"),
        ("Chronic kidney disease stage 3a", "N17.9"),
        ("Chronic systolic heart failure", "I50.23"),
        ("Pneumonia", "J69.0"),
    ],
)
def test_upcoding_is_found_by_default(documented, code):
    audit = Auditor().audit([code], f"Discharge diagnosis: {documented}.")
    assert ("unsupported", code) in [(problem.kind, problem.code) for problem in audit.problems]


@pytest.mark.real
@pytest.mark.parametrize(
    ("documented", "codes", "code", "drg"),
    [
        ("Pneumonia\n2. Mild malnutrition", "J18.9 E43", "E43", "194"),
        ("Pneumonia\n2. CKD stage 3", "J18.9 N17.9", "N17.9", "195"),
        ("Pneumonia\n2. Gout", "J69.0 M10.9", "J69.0", "195"),
        ("Sepsis due to E. coli UTI\n2. Gout", "N39.0 M10.9", "A41.51", "872"),
    ],
)
def test_a_doubt_that_would_change_the_drg_is_raised_at_any_sensitivity(documented, codes, code, drg):
    audit = Auditor(effects=True, sensitivity="low").audit(codes.split(), f"Discharge diagnoses:\n1. {documented}")
    assert (code, drg) in [(problem.code, problem.drg) for problem in audit.problems]


@pytest.mark.real
def test_the_command_groups_by_the_tables_present_on_admission(tmp_path, capsys):
    rows = "".join(f"{poa},J18.9,Y\n{poa},L89.153,{poa}\n" for poa in "YN")
    (table := tmp_path / "codes.csv").write_text(f"id,code,poa\n{rows}")
    assert cli.main(["audit", str(table), "--effects", "--json"]) == 0
    assert [audit["drg"] for audit in json.loads(capsys.readouterr().out)["audits"]] == ["193", "195"]


def test_the_command_reads_one_table_and_writes_a_private_file(tmp_path, capsys):
    table, output = tmp_path / "visits.csv", tmp_path / "audit.jsonl"
    table.write_text("id,text,codes\n007,Has GERD. Has gout.,K21.9\n008,Has GERD.,K21.9\n")
    assert cli.main(["audit", str(table), "-j", "1"]) == 0
    assert '"gout"' in capsys.readouterr().out
    for _ in range(2):
        assert cli.main(["audit", str(table), "-j", "1", "-o", str(output), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["summary"]["problems"]["missing"]["codes"] == {"M10.9": 1}
    assert [Audit.model_validate_json(line).id for line in output.read_text().splitlines()] == ["007", "008"]
    assert output.stat().st_mode & 0o077 == 0


def test_the_command_needs_no_notes_and_spares_other_files(tmp_path, capsys):
    table = tmp_path / "codes.jsonl"
    table.write_text(content := '{"id": "a", "sex": "F", "age": 60, "codes": ["N40.0"]}\n')
    assert cli.main(["audit", str(table)]) == 0
    printed = capsys.readouterr().out
    assert "male patients" in printed
    assert "No notes were read" in printed
    assert cli.main(["audit", str(table), "-o", str(table)]) == 1
    assert table.read_text() == content


def test_the_command_fails_when_a_note_is_absent(tmp_path, capsys):
    (tmp_path / "codes.csv").write_text("id,code\na,K21.9\nb,K21.9\n")
    (tmp_path / "a.txt").write_text("Has GERD.")
    assert cli.main(["audit", str(tmp_path / "codes.csv"), "--notes", str(tmp_path / "a.txt"), "-j", "1"]) == 1
    assert "NOT AUDITED IN FULL: 1" in capsys.readouterr().out
