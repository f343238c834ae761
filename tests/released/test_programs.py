"""Programs that follow the manual of version 0.1.0 keep working. files/programs.toml holds them, word for word."""

import ast
import asyncio
import doctest
import inspect
import json
import pkgutil
import re
import sys
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from openpyxl import Workbook
from support.coding_server import answer
from support.scripted_server import ScriptedServer

from treecoder import Coder, Result, TreecoderError, code_note

real = pytest.mark.real

FILES = Path(__file__).parent / "files"
PROGRAMS = tomllib.loads((FILES / "programs.toml").read_text(encoding="utf-8"))
NOTES = "id,text\n007,Assessment: gout.\nb,Assessment: GERD.\nempty,\n"


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a program as a notebook would. Gives its names, its `printed` lines and its bare expressions' `values`."""

    def run(program, **names):
        values = []
        monkeypatch.setattr(sys, "displayhook", lambda value: value is None or values.append(value))
        cell = ast.Interactive(ast.parse(program).body)
        capsys.readouterr()
        running = eval(compile(cell, "<manual>", "single", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(running):
            asyncio.run(running)
        return SimpleNamespace(**names, printed=capsys.readouterr().out.splitlines(), values=values)

    return run


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def codes(result):
    return [code.code for code in result.codes]


def test_the_readme(run):
    first, second = run(PROGRAMS["README.md 1"]).printed
    assert first == "I12.9 ['HTN', 'CKD stage 4']"
    assert second.startswith("N18.4 ")


def test_code_note(run):
    [line] = run(PROGRAMS["python.md 1"]).printed
    assert line.startswith("E11.40 Type 2 diabetes mellitus with diabetic neuropathy, unspecified ['")
    assert "neuropathy" in line.partition("[")[2]


def test_a_coder_with_an_llm(run, caplog):
    """The one change to a program: it is pointed at the scripted server."""
    gout = {"quote": "gout", "name": "Gout, unspecified", "status": "present", "code": "M10.9", "confidence": 90}

    def naming_gout(body):
        reply = answer(body)
        return reply | {"conditions": [gout]} if reply.get("conditions") else reply

    with ScriptedServer(naming_gout) as server:
        before, after = PROGRAMS["python.md 2"].split('model="openai:NAME"')
        program = f'{before}model="openai:NAME", base_url="{server.url}"{after}'
        ran = run(program, text="Assessment: gout.", notes=["Assessment: gout.", "Diagnosis: gout."])
        one, awaited, many = ran.values
        assert [codes(result) for result in (one, awaited, *many)] == [["M10.9"]] * 4
    assert (len(many), many[1].id) == (2, "1")
    assert ran.coder.model.meter.spent.calls == len(server.requests) > 0
    warning = next(record for record in caplog.records if record.name == "treecoder")
    assert warning.levelname == "WARNING" and "127.0.0.1" in warning.getMessage()


def test_a_run_that_can_be_resumed(run):
    write("study.toml", 'profile = "outpatient"\nconcurrency = 32\n')
    write("notes.csv", NOTES)
    ran = run(PROGRAMS["python.md 3"], Coder=Coder)
    assert ran.printed[0].startswith("2 1 {'empty': ")
    results = [Result.model_validate_json(line) for line in Path("results.jsonl").read_bytes().splitlines()]
    assert [(result.id, codes(result)) for result in results] == [("007", ["M10.9"]), ("b", ["K21.9"]), ("empty", [])]
    assert "outpatient" in results[0].signature
    assert run(PROGRAMS["python.md 3"], Coder=Coder).printed[0].startswith("0 1 ")


def test_reading_notes(run):
    book = Workbook()
    for row in (["Note ID", "text"], ["007", "Has gout."], ["blank", None]):
        book.active.append(row)
    book.save("ward3.xlsx")
    write("letters/a.txt", "Has GERD.")
    ran = run(PROGRAMS["inputs.md 1"])
    assert list(ran.values[0]) == ["007", "blank", "a"]
    assert [(note.id, note.text) for note in ran.notes if not note.error] == [("007", "Has gout."), ("a", "Has GERD.")]


def test_the_profiles_session():
    session = doctest.DocTestParser().get_doctest(PROGRAMS["profiles.md 1"], {}, "profiles.md", None, 0)
    assert doctest.DocTestRunner(verbose=False).run(session) == (0, 4)


def test_the_trace(run):
    printed = run(PROGRAMS["search.md 1"], code_note=code_note, text="Assessment: gout.").printed
    assert printed == ["1 ['13']", "2 ['M05-M14']", "3 ['M10']", "4 ['M10.9']"]


def test_the_tree(run):
    [line] = run(PROGRAMS["releases.md 1"]).printed
    assert line.startswith("Hypertensive chronic kidney disease with stage 1 through stage 4")
    assert " True ['9', 'I10-I1A', 'I12', 'I12.9'] " in line
    assert "identify the stage of chronic kidney disease" in line


def test_an_audit(run):
    ran = run(PROGRAMS["audit.md 1"])
    assert ran.values == [[("less_specific", "N18.9", "N18.4")]]
    assert "conflict" in "\n".join(ran.printed).lower()


def test_an_evaluation(run):
    write("codiesp/dev/devD.tsv", "n1\te11.9\nn1\ti10\nn2\tm10.9\nn2\tk21.9\n")
    write("codiesp/dev/text_files_en/n1.txt", "Diabetes and hypertension.")
    write("codiesp/dev/text_files_en/n2.txt", "Gout and GERD.")
    write("ours.jsonl", '{"id": "n1", "codes": ["E11.9", {"code": "I10"}]}\n{"id": "n2", "codes": ["M10.9", "R50.9"]}')
    [(micro_f1, (low, high))] = run(PROGRAMS["evaluation.md 1"]).values
    assert micro_f1 == pytest.approx(0.75)
    assert low < 0.75 < high


def test_a_report(run):
    run(PROGRAMS["report.md 1"])
    page = Path("report.html").read_text(encoding="utf-8")
    assert [words for words in ("HTN and CKD stage 4.", "Has GERD.", "I12.9", "K21.9") if words not in page] == []


@real
def test_a_drg(run):
    assert run(PROGRAMS["audit.md 2"]).values == [[("I11.0", "291"), ("N17.9", "682")]]


@real
def test_plm_icd(run):
    with zipfile.ZipFile(FILES / "plm-icd.zip") as archive:
        archive.extractall()
    write("notes.csv", "id,text\na,the patient was seen today with gout and fever\n")
    [result] = run(PROGRAMS["plm-icd.md 1"]).results
    assert (result.id, set(codes(result))) == ("a", {"M10.9", "R50.9"})


@real
def test_records(run):
    """The second diagnosis gives the first away."""
    header = ",".join(["age", "sex", *(f"dx{number:02}" for number in range(2, 16))])
    pairs = [("4280", "4019"), ("0389", "5990")] * 100
    stays = [f"{first},{20 + n % 61},{'ffm'[n % 3]},{second}{',' * 13}" for n, (first, second) in enumerate(pairs)]
    write("stays.csv", "\n".join([f"dx01,{header}", *stays]))
    write("new.csv", "\n".join([header, *(stay.partition(",")[2] for stay in stays[:2])]))
    assert run(PROGRAMS["records.md 1"]).printed == ["1 4280", "2 0389"]


@real
def test_ray(run, ray):
    from pyarrow import parquet, table

    parquet.write_table(table({"id": ["a", "empty"], "text": ["Assessment: gout.", ""]}), "notes.parquet")
    coded, failed = sorted(run(PROGRAMS["running.md 1"]).rows, key=lambda row: row["id"])
    assert (coded["id"], coded["complete"], list(coded["codes"])) == ("a", True, ["M10.9"])
    assert codes(Result.model_validate_json(coded["result"])) == ["M10.9"]
    assert not failed["complete"] and failed["error"] and failed["codes"] is None


def test_every_program_has_a_test():
    assert set(re.findall(r'PROGRAMS\["(.+?)"\]', Path(__file__).read_text(encoding="utf-8"))) == set(PROGRAMS)


# What the manual names

IMPORTS = """
treecoder:Coder treecoder:code_note treecoder:Result treecoder:TreecoderError
treecoder.audit:Auditor treecoder.audit:summarise
treecoder.corpus:load_gold treecoder.corpus:read_notes treecoder.corpus:read_predictions
treecoder.evaluation:Evaluator treecoder.evaluation.metrics:score_sets
treecoder.ontology:load_ontology treecoder.report:write_report treecoder.runs:Run treecoder.runs:read_settings
"""
IMPORTS_OF_EXTRAS = """
treecoder.drg:group_stay treecoder.plmicd.loading:load_model treecoder.runs.cluster:code_dataset
treecoder.records:CodeEmbeddings treecoder.records:Columns treecoder.records:RecordModel
treecoder.records:read_records treecoder.records:train
"""
ERRORS = "InputError ModelError SettingsError SetupError SpendingCapError TemplateError"

SERVER = "--model --base-url --context --max-output-tokens --no-cache --reasoning-effort --temperature --timeout"
SETTINGS = f"""{SERVER} --cap-calls --cap-dollars --cap-tokens --concurrency --examples --fitted --index --max-questions
    --price-cached --price-input --price-output --profile --prompts --refine --release --requests --resolve --rounds
    --strategy --threshold --allow-remote guided paper direct inpatient outpatient mentions description"""
COLUMNS = "--id-column --text-column --code-column"
COMMANDS = {
    "code": f"""{SETTINGS} --runners-up --trace --dry-run --explain --json --settings --shard --id-column --text-column
        -j -o --format jsonl csv tsv parquet codiesp""",
    "eval": f"""{SETTINGS} {COLUMNS} --runners-up --trace --conversions --fold --no-fold --gold --json --labels
        --markdown --notes --plot --pred --resamples --save --split --split-file --train --without
        --protocol strict boyle codiesp edin""",
    "audit": f"{SETTINGS} {COLUMNS} --json --notes --unordered -o",
    "drg": "--age --codes --discharge-status --grouper --principal --procedures --release --sex",
    "report": f"{COLUMNS} --first --gold --ids --notes -o",
    "fit": f"{COLUMNS} --gold --notes --profile --split --split-file -o",
    "export": f"{COLUMNS} --gold --strategy --family gpt llama -o",
    "lookup": "",
    "prepare": "--index --model --release",
    "check-model": SERVER,
    "release add": "--name",
    "release list": "",
    "cache info": "info",
    "cache clear": "clear",
    "requests load": "",
    "requests submit": "",
    "requests status": "",
    "requests collect": "",
    "plm-icd train": """--batch-size --bf16 --encoder --epochs --held-out --label-rate --learning-rate --max-tokens
        --min-count --no-from-titles --notes --preprocessing --seed --split-file --warm-up -o""",
    "plm-icd predict": "--encoder --runners-up --split-file -o",
    "records train": """--ablate --categories --commonest --encounter --id --json --missing --numbers --patient --seed
        --sequences --target --tokens --network gru feedforward -o""",
    "records predict": "-o",
    "records audit": "-o",
    "records embed": "--codes --dimensions --encounter --id --missing -o",
    "records nearest": "",
    "records vectors": "--pooling sum max -o",
    "records projector": "-o",
}


@pytest.mark.parametrize(
    "path", [*IMPORTS.split(), *(pytest.param(path, marks=real) for path in IMPORTS_OF_EXTRAS.split())]
)
def test_an_import_path_exists(path):
    assert callable(pkgutil.resolve_name(path))


@pytest.mark.parametrize("name", ERRORS.split())
def test_an_error_class_exists(name):
    assert issubclass(pkgutil.resolve_name(f"treecoder.errors:{name}"), TreecoderError)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_its_flags_and_choices(treecoder, command):
    words = set(re.findall(r"[\w-]+", treecoder(f"{command} --help").out))
    assert {*command.split(), *COMMANDS[command].split()} - words == set()


def test_the_settings_are_keywords_and_templates_have_their_variables():
    write("examples.txt", "CRI means chronic renal insufficiency.")
    write("my-prompts/system.jinja", "{{ profile }}, {{ strategy }}: {{ examples }}")
    write("my-prompts/note.jinja", "[{{ note }}]")
    write("my-prompts/choose.jinja", "{{ siblings }}: {{ options[0] }}")
    coder = Coder(
        **{"model": "openai:gpt-test", "base_url": "http://localhost:8000/v1", "requests": "batch", "cache": True},
        **{"strategy": "paper", "profile": "outpatient", "release": "2026-04", "index": "none", "fitted": None},
        **{"threshold": 0.4, "runners_up": 1, "trace": True, "max_questions": 9, "refine": True, "rounds": 2},
        **{"resolve": "description", "prompts": "my-prompts", "examples": "examples.txt", "concurrency": 2},
        **{"context": 8192, "temperature": 0.25, "reasoning_effort": "none", "max_output_tokens": 777, "timeout": 5},
        **{"cap_calls": 9, "cap_tokens": 9, "cap_dollars": 9, "price_input": 1, "price_cached": 1, "price_output": 1},
    )
    assert not coder.code("Has CRI.").complete
    body = json.loads(Path("batch/requests-0001.jsonl").read_text())["body"]
    assert (body["model"], body["temperature"], body["reasoning_effort"]) == ("gpt-test", 0.25, "none")
    for words in ("outpatient, paper: CRI means", "[Has CRI.]", "True: Certain infectious"):
        assert words in json.dumps(body["messages"])
