"""Procedures through `Coder`, under `builtin` and a model."""

import csv
import json
import textwrap
from pathlib import Path

import pytest
from support.browser import chromium, download, opened, shown

from treecoder import Coder, Result, cli
from treecoder.audit import Auditor
from treecoder.corpus import Gold, Note
from treecoder.errors import SettingsError
from treecoder.fitting import fit
from treecoder.judges.builtin.procedures import weights
from treecoder.text import Document

pytestmark = pytest.mark.usefixtures("tables")

REPORT = """PREOPERATIVE DIAGNOSIS: Acute cholecystitis.
POSTOPERATIVE DIAGNOSIS: Acute cholecystitis.
PROCEDURE PERFORMED: Laparoscopic cholecystectomy.
INDICATIONS: She had an appendectomy in 1998.
DESCRIPTION OF PROCEDURE: The abdomen was prepped and draped. Trocars were placed, and the liver was inspected. The
gallbladder was dissected off the liver bed and removed."""


def done(result):
    assert result.complete, result.error
    return [code.code for code in result.procedures]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (REPORT, "0FT44ZZ"),
        ("Underwent open cholecystectomy on hospital day 2.", "0FT40ZZ"),
        ("PROCEDURE: Left total knee arthroplasty, cemented.", "0SRD0J9"),
        ("POSTOPERATIVE DIAGNOSIS: Left inguinal hernia.\nPROCEDURE: Inguinal hernia repair with mesh.", "0YU60JZ"),
        ("PROCEDURE: Total abdominal hysterectomy and bilateral oophorectomy.", "0UT90ZZ 0UT20ZZ"),
        ("PROCEDURE: CABG x3, with LIMA to LAD and SVG to OM and RCA.", "021109W 02100Z9"),
        ("Bilateral total knee arthroplasty was performed.", "0SRC0JZ 0SRD0JZ"),
        (
            "Major Surgical or Invasive Procedure:\nEGD\nColonoscopy\n\nBrief Hospital Course: Anemia.",
            "0DJ08ZZ 0DJD8ZZ",
        ),
        ("PROCEDURE: Colonoscopy.", "0DJD8ZZ"),
        ("PROCEDURE: Colonoscopy with biopsy of the sigmoid colon.", "0DBN8ZX"),
        ("Hospital course: She required mechanical ventilation for 6 days.", "5A1955Z"),
        ("Hospital course: She required mechanical ventilation for 48 hours.", "5A1945Z"),
        ("Laparoscopic appendectomy was performed. History of cholecystectomy. Colonoscopy is planned.", "0DTJ4ZZ"),
        ("Past surgical history: Appendectomy.\nAssessment: Pneumonia.", ""),
        ("Pneumonia. Status post cholecystectomy 10 years ago.", ""),
        ("Gallstones. Scheduled for laparoscopic cholecystectomy next month.", ""),
        ("Gallstones. She declined cholecystectomy.", ""),
        ("Anemia. Colonoscopy was not performed.", ""),
        ("S/p laparoscopic appendectomy in 2015, now with cough.", ""),
        ("Underwent laparoscopic appendectomy on March 3, 2026.", "0DTJ4ZZ"),
        ("Appendectomy scar noted. Post-cholecystectomy diarrhea.", ""),
        ("The risks of colonoscopy were explained.", ""),
        ("Screening colonoscopy was performed.", "0DJD8ZZ"),
        ("PROCEDURE PLANNED: Right total knee arthroplasty.\nHPI: Knee pain.", ""),
        ("Procedures: Appendectomy (2010).\nRecommend colonoscopy.", ""),
        ("Planned procedure:\nLaparoscopic cholecystectomy", ""),
        ("Her mother had a hysterectomy.", ""),
    ],
)
def test_builtin(text, codes):
    assert done(Coder(procedures=True).code(text)) == codes.split()


def test_procedures_leave_the_diagnoses_alone_and_quote_the_note():
    plain, full = Coder().code(REPORT), Coder(procedures=True).code(REPORT)
    assert (plain.procedures, plain.procedure_release, full.procedure_release) == ([], "", "pcs-2026")
    assert plain.codes == full.codes and plain.signature != full.signature
    spans = full.procedures[0].evidence
    assert "cholecystectomy" in spans[0].text and all(REPORT[span.start : span.end] == span.text for span in spans)
    assert Result.model_validate_json(full.model_dump_json()) == full


@pytest.mark.parametrize("lay_out", [lambda text: " ".join(text.split()), lambda text: textwrap.fill(text, 40)])
def test_layout_changes_nothing(lay_out):
    assert done(Coder(procedures=True).code(lay_out(REPORT))) == ["0FT44ZZ"]


def test_what_was_not_done_is_listed_with_its_reason():
    [dropped] = Coder(procedures=True).code("History of appendectomy.").dropped_procedures
    assert (dropped.code[:4], dropped.status) == ("0DTJ", "historical") and "before" in dropped.reasons[0].text


def test_a_cancelled_operation_leaves_no_status_code():
    result = Coder(procedures=True).code("Gallstones. Cholecystectomy was cancelled because of fever.")
    assert "Z90.49" not in [code.code for code in result.codes] and done(result) == []


def test_the_index_adds_names():
    [best, *_] = Coder(procedures=True).procedures.look_up("Quillfeather operation")
    assert best.node.code == "0FT00ZZ"


def test_the_walk_from_the_root_reaches_the_same_code():
    assert done(Coder(procedures=True, strategy="paper").code(REPORT)) == ["0FT44ZZ"]


def naming(*procedures, pick=None):
    """A model that gives these procedures, and in a second round the option with the code `pick`."""
    asked = []

    def model(messages, schema):
        task = messages[-1]["content"]
        is_pcs = "ICD-10-PCS" in messages[0]["content"]
        if "Item 1" not in task:
            diagnoses = [named("cholecystitis", "Acute cholecystitis", "K81.0")]
            return json.dumps({"conditions": procedures if is_pcs else diagnoses, "choices": []})
        asked.extend([task] * is_pcs)
        numbers = [int(line.split()[0]) for line in task.splitlines() if line.split()[1:2] == [pick]]
        picks = [{"option": number, "confidence": 90} for number in numbers]
        choices = [
            {"n": n + 1, "reason": "", "picks": picks, "status": "present"} for n in range(task.count("\nItem "))
        ]
        return json.dumps({"conditions": [], "choices": choices})

    return Coder(model=model, model_weight=1, procedures=True, family="gpt", cache=False), asked


@pytest.mark.parametrize("listed", ["Colonoscopy. Open cholecystectomy.", "Open cholecystectomy. Colonoscopy."])
def test_the_principal_procedure_is_ranked_by_its_own_field(listed):
    judge = Coder(procedures=True).procedures
    candidates = judge.candidates(document := Document(f"Procedures: {listed}"))
    assert not any(candidate.features for candidate in candidates)
    ranked = sorted(judge.opinion(document), key=lambda verdict: -verdict.principal)
    assert [verdict.node.code for verdict in ranked] == ["0FT40ZZ", "0DJD8ZZ"]


def test_the_signature_names_the_weights_without_reading_them_again(tmp_path, monkeypatch):
    before = Coder(procedures=True).signature
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    assert Coder(procedures=True).signature == before
    assert [path for path in read if path.parent == weights.SHIPPED] == []

    (tmp_path / "procedures-billing.json").write_bytes(read_bytes(weights.SHIPPED / "procedures-billing.json") + b" ")
    monkeypatch.setattr(weights, "SHIPPED", tmp_path)
    monkeypatch.setattr(
        "treecoder.judges.builtin.procedures.judge.shipped_weights", weights.shipped_weights.__wrapped__
    )
    assert Coder(procedures=True).signature != before


def named(quote, name, code, status="present", principal=False):
    return {"quote": quote, "name": name, "code": code, "status": status, "confidence": 90, "principal": principal}


GALLBLADDER = ("cholecystectomy", "Resection, Gallbladder, Percutaneous Endoscopic Approach")


def test_a_model_s_valid_answer_stands_in_one_call():
    past = named("appendectomy", "Resection, Appendix, Open Approach", "0DTJ0ZZ", "historical")
    liver = named("liver was inspected", "Resection, Liver, Open Approach", "0FT00ZZ", principal=True)
    coder, asked = naming(past, named(*GALLBLADDER, "0FT44ZZ"), liver)
    result = coder.code(REPORT)
    assert (done(result), asked, result.usage.calls) == (["0FT00ZZ", "0FT44ZZ"], [], 2)
    assert [code.code for code in result.dropped_procedures] == ["0DTJ0ZZ"]


@pytest.mark.parametrize("slip", ["0FT48ZZ", "0FT04ZZ", "0FT4", "51.23"])
def test_the_tree_mends_a_code_that_is_not_in_it_or_does_not_fit_its_name(slip):
    coder, asked = naming(named(*GALLBLADDER, slip), pick="0FT44ZZ")
    assert (done(coder.code(REPORT)), len(asked)) == (["0FT44ZZ"], 1)


def test_a_model_may_find_no_procedure():
    coder, asked = naming()
    result = coder.code(REPORT)
    assert (done(result), result.notice, len(asked)) == ([], None, 1)


def test_both_sides_become_the_bilateral_code():
    sides = [
        named("oophorectomy", f"Resection, Ovary, {side}, Open Approach", code)
        for side, code in (("Right", "0UT00ZZ"), ("Left", "0UT10ZZ"))
    ]
    assert done(naming(*sides)[0].code("Cholecystitis. Both ovaries were taken, by oophorectomy.")) == ["0UT20ZZ"]


def test_both_requests_go_in_one_file(tmp_path):
    coder = Coder(model="openai:gpt-x", model_weight=1, procedures=True, requests=tmp_path / "asked")
    assert not coder.code(REPORT).complete
    [file] = (tmp_path / "asked").glob("requests-*.jsonl")
    assert ["ICD-10-PCS" in line for line in file.read_text().splitlines()] == [False, True]


def test_the_command_shows_and_saves_them(tmp_path, capsys):
    (note := tmp_path / "n.txt").write_text(REPORT)
    assert cli.main(["code", str(note), "--procedures"]) == 0
    assert "Procedures\n0FT44ZZ" in capsys.readouterr().out
    assert cli.main(["code", str(note), "--procedures", "-o", str(tmp_path / "out.csv")]) == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["code"], row["kind"], row["release"]) for row in csv.DictReader(file)]
    assert (rows[0], rows[-1]) == (("K81.0", "diagnosis", "2027"), ("0FT44ZZ", "procedure", "pcs-2026"))


def test_many_notes_give_what_one_does():
    coder = Coder(procedures=True)
    assert list(coder.stream([Note("a", REPORT)])) == [coder.code(REPORT, "a")]


@pytest.mark.real
def test_they_are_reviewed_in_the_report_and_exported_as_gold(tmp_path, capsys):
    notes, results, gold, report = (tmp_path / name for name in ("a.txt", "out.jsonl", "gold.jsonl", "report.html"))
    notes.write_text(REPORT)
    gold.write_text('{"id": "a", "codes": ["K81.0"], "procedures": ["0FT44ZZ", "0DTJ4ZZ"]}')
    assert cli.main(["code", str(notes), "--procedures", "-o", str(results)]) == 0
    assert cli.main(["report", str(results), "--notes", str(notes), "--gold", str(gold), "-o", str(report)]) == 0
    with chromium() as browser, opened(browser, report) as page:
        assert shown(page, ".procedures.missed .pick code") == ["0DTJ4ZZ"]
        page.click(".procedures.reported .pick:has(.tag.hit)")
        assert "cholecystectomy" in shown(page, "mark.picked")[0]
        assert shown(page, ".path > li > .branch code") == ["0FT44ZZ"[:n] for n in range(1, 8)]
        assert shown(page, ".left code")[-2:] == ["0FT40ZZ", "0FT44ZG"]
        page.keyboard.type("arcopen appendectomy\n")
        page.get_by_role("button", name="Make principal").click()
        page.click("#finish")
        download(page, "#export", gold)
    assert json.loads(gold.read_text())["procedures"] == ["0DTJ0ZZ", "0FT44ZZ"]
    capsys.readouterr()
    assert cli.main(["eval", "--gold", str(gold), "--pred", str(results), "--kind", "procedures", "--json"]) == 0
    [system] = json.loads(capsys.readouterr().out)["systems"]
    assert (system["micro_precision"], system["micro_recall"], system["first_code"]) == (1, 0.5, 0)


@pytest.mark.real
def test_a_drg_needs_no_procedures_typed_in(tmp_path, capsys):
    (note := tmp_path / "n.txt").write_text(REPORT)
    assert cli.main(["drg", str(note), "--age", "40", "--sex", "f", "--discharge-status", "home", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["procedures"], found["candidates"][0]["drg"]) == (["0FT44ZZ"], "419")


def test_a_failed_note_still_names_its_tables():
    [result] = Coder(procedures=True).code_many([""], jobs=1)
    assert (result.complete, result.procedure_release) == (False, "pcs-2026")


def test_what_takes_only_diagnoses_refuses_procedures(tmp_path):
    with pytest.raises(SettingsError, match="only diagnoses"):
        Auditor(procedures=True)
    with pytest.raises(SettingsError, match="only ICD-10-CM diagnoses"):
        fit([], Gold({}), tmp_path / "weights.json", procedures=True)


def test_an_operative_report_outranks_the_summary_that_retells_it():
    summary = (
        "DISCHARGE DIAGNOSIS: Cholecystitis.\nPROCEDURES: Cholecystectomy. Left total knee arthroplasty, cemented."
    )
    documents = [{"id": "op", "text": REPORT}, {"id": "ds", "kind": "Discharge summary", "text": summary}]
    result = Coder(procedures=True).code(documents=documents)
    found = {code.code: {span.document for span in code.evidence} for code in result.procedures}
    assert found == {"0FT44ZZ": {"op"}, "0SRD0J9": {"ds"}}
