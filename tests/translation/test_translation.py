import json
import re

import pytest
from support.fakes import FakeModel, condition, guiding, items

from treecoder import Coder, Result
from treecoder.cli import main
from treecoder.drg import group_stay
from treecoder.errors import SettingsError
from treecoder.judges.llm import llm_judge
from treecoder.ontology import load_ontology
from treecoder.profiles import INPATIENT
from treecoder.questions import Case
from treecoder.result import PENDING, Code, Evidence
from treecoder.storage import home
from treecoder.text import Document, Patient
from treecoder.translation import Translator, offers

pytestmark = pytest.mark.usefixtures("icd9")


def translated(marked, field="codes", patient=None, judge=None, **fields):
    """The result of a note whose evidence is marked as `[words|CODE]`."""
    note, codes = "", []
    tree = load_ontology("pcs-2026" if field == "procedures" else "2027")
    for before, words, code in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
        note += before + words
        evidence = [Evidence(start=len(note) - len(words), end=len(note), text=words)] if words else []
        codes += [Code(code=code, description=tree[code].title, score=0.9, evidence=evidence)] if code else []
    result = Result(release="2027", procedure_release="pcs-2026", **{field: codes}, **fields)
    case = Case(Document(note, patient), load_ontology(), INPATIENT, 0.5)
    return Translator(procedures=True).translate(result, case, judge)


def names(codes):
    return " ".join(code.code for code in codes)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[HTN|I10].", "401.9"),
        ("Benign [hypertension|I10].", "401.1"),
        ("Malignant   essential\u00a0[hypertension|I10].", "401.0"),
        ("[Hypertension|I10], not malignant.", "401.9"),
        ("[Hypertension|I10]. The rash is benign.", "401.9"),
        ("[Hypertension|I10], [benign cough|R05.9].", "401.9 786.2"),
        ("Cough. Benign hypertension.[|I10]", "401.1"),
        ("[Vomiting|R11.10].", "787.03"),
        ("Persistent [vomiting|R11.10].", "536.2"),
        ("[Mild intermittent asthma|J45.20].", "493.90"),
        ("[Mild intermittent asthma|J45.20], allergic.", "493.00"),
        ("Intrinsic [asthma|J45.20].", "493.10"),
        ("[Tobacco use|Z72.0].", "305.1"),
        ("[Low back pain|M54.50] and [COVID-19|U07.1].", "724.2 079.89"),
        ("[Vertigo|H81.09].", "386.00"),
        ("[Hydronephrosis from a stone|N13.2] in the ureter.", "592.1 591"),
        ("[Sepsis|A41.9].", "038.9 995.91"),
        ("[Sepsis|A41.9] with [septic shock|R65.21].", "038.9 785.52 995.92"),
        ("Uncontrolled [diabetes mellitus|E11.9].", "250.02"),
        ("[Diabetic kidney disease|E11.22] and [hyperglycemia|E11.65].", "250.42"),
        ("[Gestational diabetes|O24.419].", "648.83"),
        ("[Gestational diabetes|O24.419]. [Live birth|Z37.0].", "648.81 V27.0"),
        ("A [fall|W19.XXXA].", "E888.9"),
    ],
)
def test_the_words_choose_among_the_targets(marked, expected):
    assert names(translated(marked).codes) == expected


def test_the_patients_sex_chooses():
    found = [names(translated("[Pelvic pain|R10.20].", patient=Patient(sex=sex)).codes) for sex in ("female", "male")]
    assert found == ["625.9", "789.09"]


def test_two_codes_that_become_one_share_their_evidence():
    result = translated("[Smokes|F17.210]; [chews tobacco|Z72.0]. [HTN|I10].", principal=["Z72.0", "F17.210", "I10"])
    assert (names(result.codes), result.principal) == ("305.1 401.9", ["305.1", "401.9"])
    assert [span.text for span in result.codes[0].evidence] == ["Smokes", "chews tobacco"]
    assert re.fullmatch(r"From ICD-10-CM F17.210 \(.*\) and Z72.0 \(Tobacco use\).", result.codes[0].reasons[0].text)


def test_nothing_is_dropped_silently():
    result = translated("[30 weeks|Z3A.30]. Old [fall|W19.XXXD]. [Sepsis|A41.9], [shock|R65.21]. [Gout|M10.9].")
    assert [(code.code, code.reasons[0].text.split()[2], code.reasons[-1].text) for code in result.dropped] == [
        ("", "Z3A.30", "ICD-9-CM has no code for it."),
        ("", "W19.XXXD", "ICD-9-CM has no code for it."),
        ("", "M10.9", "ICD-9-CM has no code for it."),
        ("995.91", "A41.9", "995.92 covers it."),
    ]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[Laparoscopic appendectomy|0DTJ4ZZ].", "47.01"),
        ("Incidental [laparoscopic appendectomy|0DTJ4ZZ].", "47.11"),
        ("[Tonsillectomy|0CTPXZZ].", "28.2"),
        ("[Tonsillectomy|0CTPXZZ] and [adenoidectomy|0CTQXZZ].", "28.3"),
        ("Cemented [knee arthroplasty|0SRC0J9].", "81.54"),
        ("[Remdesivir|XW033E5].", ""),
    ],
)
def test_procedures_are_translated(marked, expected):
    result = translated(marked, "procedures")
    assert (names(result.procedures), result.procedure_release) == (expected, "icd9-procedures-32")
    assert len(result.dropped_procedures) == (not expected)


def test_a_whole_result_is_in_icd9():
    note = "Assessment:  1. Benign hypertension. 2. Low back pain. Denies cough."
    result = Coder(system="icd9", runners_up=5).code(note, date="2009-03-01")
    tree = load_ontology(result.release)
    assert (result.release, names(result.codes), names(result.dropped)) == ("icd9-32", "401.1 724.2", "786.2")
    assert result.principal == ["401.1", "724.2"]
    for code in result.codes + result.dropped + result.runners_up:
        assert (code.description, code.path[-1]) == (tree[code.code].title, code.code)
        assert all(note[span.start : span.end] == span.text for span in code.evidence)
    assert "system=icd9" in result.signature


def test_an_llm_is_asked_once_and_only_about_real_choices():
    model = FakeModel(guiding(picks={"HTN": ["401.0"], "appendix out": ["47.11"]}))
    judge = llm_judge(model, Coder().settings)
    result = translated("[HTN|I10]. [Cough|R05.9]. [Vomiting|R11.10].", judge=judge)
    [prompt] = model.prompts
    assert items(prompt) == [("HTN", ["401.0", "401.1", "401.9"]), ("Vomiting", ["536.2", "787.03"])]
    assert "ICD-9-CM" in prompt.task
    assert (names(result.codes), result.usage.calls) == ("401.0 786.2 787.03", 1)
    assert translated("[Cough|R05.9].", judge=judge).usage.calls == 0
    assert names(translated("[appendix out|0DTJ4ZZ]", "procedures", judge=judge).procedures) == "47.11"


_NAMED = json.dumps({"conditions": [condition("HTN", "I10")], "choices": []})


def test_an_unreadable_choice_fails_the_note():
    def model(messages, schema):
        return "I cannot say." if "given in ICD-9-CM" in messages[-1]["content"] else _NAMED

    failed = Coder(system="icd9", model=model, model_weight=1).code("HTN.")
    assert (failed.complete, failed.codes, failed.release, failed.usage.calls) == (False, [], "icd9-32", 1)


def test_the_choice_is_one_more_round_of_request_files(tmp_path):
    choice = {"n": 1, "reason": "", "picks": [{"option": 2, "confidence": 90}], "status": "present"}
    folder, answers = tmp_path / "requests", tmp_path / "answers.jsonl"

    def coded():
        return Coder(system="icd9", model="openai:gpt-test", model_weight=1, requests=folder).code("HTN.")

    for content in (_NAMED, json.dumps({"conditions": [], "choices": [choice]})):
        assert coded().counts == {PENDING: 1}
        [request] = map(json.loads, max(folder.glob("requests-*.jsonl")).read_text().splitlines())
        body = {
            "choices": [{"finish_reason": "stop", "message": {"content": content}}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }
        response = {"status_code": 200, "body": body}
        answers.write_text(json.dumps({"custom_id": request["custom_id"], "response": response}))
        assert main(["requests", "load", str(folder), str(answers)]) == 0
    result = coded()
    assert (names(result.codes), result.usage.calls, result.usage.input_tokens) == ("401.1", 2, 200)


def test_the_commands_code_look_up_and_report(tmp_path, capsys):
    (note := tmp_path / "note.txt").write_text("Assessment: hypertension. 30 weeks pregnant. She fell at home.")
    results, page = tmp_path / "results.jsonl", tmp_path / "page.html"
    assert main(["code", str(note), "--system", "icd9", "--trace", "-o", str(results)]) == 0
    (gold := tmp_path / "gold.csv").write_text("id,code\nnote,4019\n")
    assert main(["report", str(results), "--notes", str(note), "--gold", str(gold), "-o", str(page)]) == 0
    assert '"gold":["401.9"]' in page.read_text()
    assert all(words in page.read_text() for words in ('"system":"ICD-9-CM"', 'id="tree-icd9-'))
    for query, title in {
        "4019": "401.9  Unspecified essential",
        "47.01": "47.01  Laparoscopic appendectomy",
        "0SRC0JZ": "81.54  Total knee replacement",
        "low back pain": "724.2  Lumbago",
        "knee total": "81.54  Total knee replacement",
    }.items():
        assert main(["lookup", "--system", "icd9", query]) == 0
        assert title in capsys.readouterr().out
    assert main(["lookup", "--system", "icd9", "401.5"]) != 0


def test_a_report_knows_icd9_results_that_name_no_release(tmp_path):
    (notes := tmp_path / "notes.csv").write_text("id,text,code\na,Hypertension.,4019\n")
    result = Result(id="a", codes=[{"code": "401.9", "description": "", "score": 1}])
    (results := tmp_path / "results.jsonl").write_text(result.model_dump_json())
    assert main(["report", str(results), "--gold", str(notes), "-o", str(page := tmp_path / "page.html")]) == 0
    assert '"system":"ICD-9-CM"' in page.read_text()


def test_prepare_compiles_the_gems():
    assert main(["prepare", "--system", "icd9"]) == 0
    assert any(home("compiled").glob("gem-*/gem.msgpack"))


def test_what_needs_icd10_says_so(tmp_path, capsys):
    (codes := tmp_path / "codes.csv").write_text("id,code\na,401.9\n")
    stay = ["--age", "50", "--sex", "male", "--discharge-status", "01", "--procedures", "none"]
    for command in (["audit", str(codes)], ["drg", "--codes", "401.9", *stay]):
        assert main([*command, "--system", "icd9"]) != 0
        assert "ICD-9-CM" in capsys.readouterr().err
    with pytest.raises(SettingsError, match="ICD-9-CM"):
        group_stay(translated("[HTN|I10]."), age=50, sex="male", discharge_status="01", procedures=[])
    with pytest.raises(SettingsError, match="--system icd9"):
        Coder(release="icd9-32")


def test_the_tables_of_conventions_name_real_icd10_codes(ontology):
    codes = [node.code for node in ontology.root.leaves()]
    for rule in offers._table(of_procedures=False):
        assert any(map(rule.sources.match, codes)), rule.sources.pattern


def test_a_dry_run_counts_the_call_that_translates(tmp_path, capsys):
    (note := tmp_path / "note.txt").write_text("Assessment: hypertension.")
    for system, calls in (("icd10", "1 call,"), ("icd9", "2 calls,")):
        flags = ["--model", "openai:gpt-test", "--strategy", "direct", "--system", system]
        assert main(["code", str(note), "--dry-run", *flags]) == 0
        assert calls in capsys.readouterr().out
