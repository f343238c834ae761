import asyncio
import csv
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import condition, guiding

from treecoder import Coder, code_note
from treecoder.corpus import read_notes
from treecoder.corpus.note import MOST_DOCUMENTS
from treecoder.corpus.reading import document_of
from treecoder.errors import InputError, SettingsError
from treecoder.runs import Run
from treecoder.runs.inputs import one_note

ADMISSION = "Assessment:\n1. Possible pneumonia.\n2. Heart failure.\n3. Hypothyroidism, on levothyroxine."
CONSULT = "Impression:\n1. Acute on chronic systolic heart failure. Diurese."
SUMMARY = "Discharge diagnoses:\n1. Heart failure.\n\nHospital course: She was diuresed and went home."


@pytest.fixture(scope="module")
def coder():
    return Coder()


def stay(*documents):
    return [{"id": f"d{n}", "kind": kind, "text": text} for n, (kind, text) in enumerate(documents, 1)]


def codes(result):
    return [code.code for code in result.codes]


def why_dropped(result, code):
    return " ".join(reason.text for each in result.dropped if each.code == code for reason in each.reasons)


def table(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def test_the_documents_make_one_result_and_evidence_names_its_own(coder):
    documents = stay(("H&P", ADMISSION), ("Cardiology consult", CONSULT), ("Discharge summary", SUMMARY))
    result = coder.code(documents=documents)
    assert codes(result) == ["I50.23", "E03.9"]
    assert result.documents == ["d1", "d2", "d3"]
    assert {span.document for span in result.codes[0].evidence} == {"d1", "d2", "d3"}
    assert "suspected" in why_dropped(result, "J18.9")
    assert result == code_note(documents=documents) == asyncio.run(coder.acode(documents=documents))
    assert codes(coder.code_many([{"id": "s", "documents": documents}])[0]) == codes(result)


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (("H&P", "Assessment: Possible cellulitis."), ("Progress note", "Assessment: Gout."), ["M10.9"]),
        (("H&P", "Assessment: Sepsis."), ("Progress note", "Assessment: Gout. Sepsis was ruled out."), ["M10.9"]),
        (("H&P", "Assessment: CKD stage 2."), ("Consult", "Assessment: CKD stage 4."), ["N18.4"]),
        (("Discharge summary", "Diagnoses: CKD stage 2."), ("Consult", "Assessment: CKD stage 4."), ["N18.2"]),
        (("Discharge summary", "Diagnoses: CKD stage 2."), ("Addendum", "Diagnosis: CKD stage 4."), ["N18.4"]),
        (("ED note", "Impression: Nausea."), ("Discharge summary", "Diagnoses: Gout."), ["M10.9"]),
        (("H&P", "Assessment: Gout."), ("Discharge summary", "Diagnoses: Probable pneumonia."), ["J18.9", "M10.9"]),
        (("H&P", "Assessment: Gout."), ("CT chest", "Impression: Pleural effusion."), ["M10.9"]),
        (("H&P", "Assessment: Gout."), ("Nursing note", "Assessment: Pneumonia."), ["M10.9"]),
        (("H&P", "Assessment: Gout."), ("Nurse practitioner note", "Assessment: Pneumonia."), ["J18.9", "M10.9"]),
        (
            ("H&P", "Assessment: Left hip fracture."),
            ("X-ray", "Impression: Displaced intertrochanteric fracture of the left femur."),
            ["S72.142A"],
        ),
        (
            ("H&P", "Assessment: Sacral pressure ulcer."),
            ("Wound care", "Assessment: Stage 3 sacral pressure ulcer."),
            ["L89.153"],
        ),
    ],
)
def test_who_may_diagnose_and_who_has_the_last_word(coder, earlier, later, expected):
    assert sorted(codes(coder.code(documents=stay(earlier, later)))) == expected


def test_outside_a_stay_a_test_that_a_physician_has_read_diagnoses():
    documents = stay(("Pathology", "Final diagnosis: Chronic gastritis."), ("Clinic note", "Assessment: Gout."))
    assert sorted(codes(code_note(documents=documents, profile="outpatient"))) == ["K29.50", "M10.9"]


@pytest.mark.parametrize(
    ("id", "kind", "text", "role"),
    [
        ("1", "DischargeSummary", "Gout.", "summary"),
        ("1", "", "NURSING NOTE\nResting.", "staff"),
        ("discharge_summary", "", "Gout.", "summary"),
        ("1", "", SUMMARY, "summary"),
        ("1", "", "Technique: CT of the chest.\nComparison: none.\nFindings: clear lungs.", "study"),
        ("1", "Radiology addendum", "Nodule.", "study"),
        ("1", "", "The nurse reports that he slept. Gout is better.", "provider"),
    ],
)
def test_a_documents_role_comes_from_its_kind_title_id_or_headings(id, kind, text, role):
    encounter = document_of(one_note("s", None, [{"id": id, "kind": kind, "text": text}], None, None, None))
    assert encounter.parts[0].role == role


@pytest.mark.parametrize(
    "dates",
    [
        ("2026-11-05", "2026-11-02"),
        ("2026-11-02 18:00", "2026-11-02 09:00"),
        ("02/12/2026", "30/11/2026"),
        ("01/12/2026", "29/11/26"),
        ("12/01/2026", "11/29/2026"),
    ],
)
def test_dates_order_the_documents(coder, dates):
    documents = stay(("Progress note", "Assessment: CKD stage 4."), ("Progress note", "Assessment: CKD stage 2."))
    result = coder.code(documents=[each | {"date": date} for each, date in zip(documents, dates, strict=True)])
    assert (result.documents, codes(result)) == (["d2", "d1"], ["N18.4"])


def test_the_last_date_picks_the_release(coder):
    documents = [{"text": ADMISSION, "date": "2026-09-28"}, {"text": SUMMARY, "date": "2026-10-02"}]
    assert coder.code(documents=documents).release == "2027"
    assert coder.code(documents=documents, date="2026-09-30").release == "2026-04"


PIECES = ["Gout.", "Assessment:", "no asthma", "\r\n", "\n\n", "  ", "CKD\u00a0stage 4", "&amp;", "é😀", "<p>", "HTN"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: " ".join([*pieces, "Anemia is treated."]))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_every_span_is_its_documents_own_text(coder, texts):
    result = coder.code(documents=texts)
    spans = [span for code in result.codes + result.dropped for span in code.evidence]
    assert spans
    assert all(texts[int(span.document) - 1][span.start : span.end] == span.text for span in spans)
    assert codes(coder.code(documents=texts[:1])) == codes(coder.code(texts[0]))


def test_a_model_sees_each_document_under_its_kind_and_day():
    prompts = []

    def model(messages, schema):
        prompts.append(messages[-1]["content"])
        named = [condition("systolic heart failure", "I50.23", confidence=95, principal=True)]
        return json.dumps(guiding(named)(SimpleNamespace(task=prompts[-1])))

    documents = stay(("H&P", ADMISSION), ("Consult", CONSULT))
    dated = [each | {"date": day} for each, day in zip(documents, ("2026-11-01", "2026-11-03"), strict=True)]
    result = Coder(model=model, model_weight=1, cache=False, rounds=2).code(documents=dated)
    assert f"=== H&P, day 1 ===\n{ADMISSION}\n\n=== Consult, day 3 ===\n{CONSULT}" in prompts[0]
    assert result.complete, result.error
    assert ("d2", "systolic heart failure") in [(span.document, span.text) for span in result.codes[0].evidence]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "Gout.", "documents": ["Gout."]}, "not both"),
        ({"documents": []}, "needs 1 to"),
        ({"documents": ["Gout."] * (MOST_DOCUMENTS + 1)}, "needs 1 to"),
        ({"documents": "Gout."}, "must be a list"),
        ({"documents": {"id": "a", "text": "Gout."}}, "must be a list"),
        ({"documents": ["Gout.", " "]}, "Document 2: The note is empty"),
        ({"documents": [{"id": "a", "text": 3}]}, "Document a: its text must be a str"),
        ({"documents": [{"id": "a", "body": "Gout."}]}, "Document a: The note has no `text`"),
        ({"documents": [("a", "Gout."), ("a", "Asthma.")]}, "Two documents have the id a"),
        ({"documents": [{"text": "Gout.", "date": "soon"}]}, "date cannot be read"),
        ({"documents": [{"text": "Gout.", "sex": sex} for sex in "FM"]}, "more than one sex"),
        ({"documents": [{"text": "Gout.", "mrn": mrn} for mrn in "12"]}, "more than one patient"),
    ],
)
def test_an_encounter_that_cannot_be_coded_whole_is_refused(coder, arguments, message):
    with pytest.raises(InputError, match=message):
        coder.code(**arguments)


def test_one_document_of_mimics_keeps_the_encounter_on_the_machine():
    remote = Coder(model="openai:m", base_url="https://llm.example/v1", strategy="direct")
    with pytest.raises(SettingsError, match="MIMIC"):
        remote.code(documents=[("a", "Gout."), ("10000032-DS-21", "Asthma.")])


ROWS = (
    ("Note ID", "Encounter ID", "Note type", "Note date", "Text"),
    ("n1", "e1", "Discharge summary", "2026-11-05", SUMMARY),
    ("n2", "e2", "H&P", "2026-11-01", "Assessment: Gout."),
    ("n3", "e1", "Consult", "2026-11-02", CONSULT),
)


def test_rows_that_share_an_encounter_id_are_coded_as_one(coder, tmp_path):
    results = list(coder.code_many(read_notes(table(tmp_path / "notes.csv", *ROWS))))
    assert [(each.id, each.documents, codes(each)) for each in results] == [
        ("e1", ["n3", "n1"], ["I50.23"]),
        ("e2", ["n2"], ["M10.9"]),
    ]


def test_the_id_column_or_the_wanted_ids_choose_between_rows_and_encounters(tmp_path):
    path, single = table(tmp_path / "notes.csv", *ROWS), table(tmp_path / "single.csv", *ROWS[:3])
    assert read_notes(path, id_column="note_id").ids() == ["n1", "n2", "n3"]
    assert read_notes(path, only={"n1", "n3"}).ids() == ["n1", "n3"]
    assert read_notes(path, only={"e1"}).ids() == ["e1"]
    assert read_notes(single).ids() == ["n1", "n2"]
    assert read_notes(single, id_column="encounter_id").ids() == ["e1", "e2"]


def test_documents_without_ids_are_numbered(tmp_path):
    [note] = read_notes(table(tmp_path / "notes.csv", ("hadm_id", "text"), ("7", ADMISSION), ("7.0", SUMMARY)))
    assert (note.id, [each.id for each in note.documents], note.is_mimic) == ("7", ["1", "2"], True)


def test_a_bad_row_fails_its_own_encounter_alone(coder, tmp_path):
    rows = (*ROWS, ("n4", "e2", "Consult", "", "NULL"), ("n5", "", "Consult", "", "Gout."))
    first, second, third = coder.code_many(read_notes(table(tmp_path / "notes.csv", *rows)))
    assert first.complete
    assert "Document n4: The note is empty" in second.error
    assert "Encounter ID is empty" in third.error


def test_a_run_notices_that_a_documents_kind_has_changed(coder, tmp_path):
    Run(coder, read_notes(table(tmp_path / "notes.csv", *ROWS))).save(tmp_path / "out.jsonl")
    changed = table(tmp_path / "notes.csv", *ROWS[:3], (*ROWS[3][:2], "Nursing", *ROWS[3][3:]))
    with pytest.raises(InputError, match=r"have changed .*: e1\."):
        Run(coder, read_notes(changed)).save(tmp_path / "out.jsonl")


@pytest.mark.real
def test_the_groups_of_a_data_frame_are_encounters(coder):
    import pandas

    frame = pandas.DataFrame(ROWS[1:], columns=ROWS[0])
    groups = frame.groupby("Encounter ID", sort=False)
    results = coder.code_many([{"id": id, "documents": rows} for id, rows in groups])
    assert [(result.id, result.documents) for result in results] == [("e1", ["n3", "n1"]), ("e2", ["n2"])]


@pytest.mark.parametrize(
    ("kind", "role"),
    [
        ("Attending addendum", "addendum"),
        ("Physician query response", "addendum"),
        ("Transfer note", "provider"),
        ("Wound care physician consult", "provider"),
        ("ED CT report", "study"),
        ("CDI query", "staff"),
        ("Discharge medication list", "staff"),
    ],
)
def test_the_most_telling_word_of_a_kind_gives_the_role(kind, role):
    [part] = document_of(one_note("e", None, stay((kind, "Has gout.")), None, None, None)).parts
    assert part.role == role


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("Severe sepsis with septic shock.", "Sepsis was ruled out. Gout.", {"M10.9"}),
        ("Aspiration pneumonia.", "Pneumonia was ruled out. Gout.", {"M10.9"}),
        ("DVT of left femoral vein.", "New DVT of right femoral vein.", {"I82.413"}),
        ("Sepsis.", "Septic shock was ruled out.", {"A41.9"}),
    ],
)
def test_a_denial_covers_a_diseases_kinds_and_a_new_side_is_no_correction(coder, earlier, later, expected):
    result = coder.code(documents=stay(("H&P", f"Assessment: {earlier}"), ("Progress note", f"Assessment: {later}")))
    assert set(codes(result)) == expected
