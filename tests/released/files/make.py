"""How the files of this folder were made. It runs at commit a45088b only: see README.md."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from support import plmicd
from support.fakes import condition
from support.scripted_server import ScriptedServer, prompt_of

FILES = Path(__file__).resolve().parent
PREPARED = Path(os.environ["TREECODER_HOME"])
LLM = "--model openai:gpt-test"

NOTE = "Assessment: insomnia and anemia. Café visits help. Also has gout."
NOTES = {
    "007": "Seen at the café 🩺.\r\nHypertension with CKD stage 4. Denies chest pain.",
    "b": NOTE,
    "c": "Has GERD. Mother had breast cancer.",
    "empty": "",
}
TITLES = {"insomnia": "Insomnia, unspecified", "anemia": "Anemia, unspecified"}
CODES = {"insomnia": "G47.00", "anemia": "D64.9", "GERD": "K21.9", "asthma": "J45.909", "hypothyroidism": "E03.9"}
ON_THE_WAY = "Diseases of the nervous system|Episodic and paroxysmal|Sleep disorders|Insomnia$|Insomnia, unspecified"

TABULAR = """<ICD10CM.tabular><version>1999</version><chapter><name>14</name><desc>Some diseases (A00-T99)</desc>
<section id="A00-T99"><desc>A block (A00-T99)</desc>
<diag><name>E85</name><desc>Amyloidosis</desc></diag>
<diag><name>I43</name><desc>Cardiomyopathy in diseases classified elsewhere</desc></diag>
<diag><name>N18</name><desc>Chronic kidney disease</desc>
  <useAdditionalCode><note>code for an invented cause (E85)</note></useAdditionalCode>
  <diag><name>N18.3</name><desc>Chronic kidney disease, stage 3</desc></diag>
  <diag><name>N18.9</name><desc>Chronic kidney disease, unspecified</desc></diag></diag>
</section></chapter></ICD10CM.tabular>"""
INDEX = """<ICD10CM.index><version>1999</version><letter><mainTerm><title>Waxy<nemod>(glassy)</nemod></title>
<term level="1"><title>heart</title><code>E85</code><manif>I43</manif></term></mainTerm></letter></ICD10CM.index>"""


def treecoder(line, status=0):
    done = subprocess.run([sys.executable, "-m", "treecoder", *line.split()], stdout=subprocess.PIPE, text=True)
    assert done.returncode == status, line
    return done.stdout


def write(name, notes):
    plmicd.write_rows(Path(name), [{"id": id, "text": text} for id, text in notes.items()])


def start(name):
    """Work in an empty folder, with a home that holds only the downloads and the compiled release."""
    Path(scratch, name, "home/compiled").mkdir(parents=True)
    os.chdir(Path(scratch, name))
    for path in [PREPARED / "models", *PREPARED.glob("compiled/*2026-04*")]:
        ("home" / path.relative_to(PREPARED)).symlink_to(path)
    os.environ["TREECODER_HOME"] = str(Path("home").resolve())


def keep(*patterns):
    with zipfile.ZipFile(FILES / f"{Path.cwd().name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted({path for pattern in patterns for path in Path().glob(pattern) if path.is_file()}):
            archive.write(path)


def answer(body):
    note, _, task = prompt_of(body).rpartition("<note>")[2].partition("</note>")
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    named = [word for word in CODES if word in note]
    if "codes" in fields:
        return {"codes": [{"description": TITLES.get(word, ""), "code": CODES[word]} for word in named]}
    if "answers" in fields:
        options = re.findall(r"^(\d+)\. (.*)", task, re.MULTILINE)
        verdicts = [(int(n), bool(re.match(ON_THE_WAY, title))) for n, title in options]
        return {"answers": [{"n": n, "yes": yes, "reason": "sleeps badly" if yes else "no"} for n, yes in verdicts]}
    numbers = re.findall(r"^Item (\d+)", task, re.MULTILINE)
    choices = [{"n": int(n), "reason": "fits", "options": [1], "status": "present", "confidence": 90} for n in numbers]
    return {"conditions": [] if choices else [condition(word, CODES[word]) for word in named], "choices": choices}


def answers(folder, about=b""):
    lines = [line for path in Path(folder).glob("requests-*") for line in path.read_bytes().splitlines()]
    return server.answer_file(b"\n".join(line for line in lines if about in line))


def journals():
    write("notes.jsonl", NOTES)
    write("note.jsonl", {"b": NOTE})
    treecoder("code notes.jsonl --trace --runners-up 2 -o builtin.jsonl", 1)
    for suffix in ("csv", "parquet"):
        treecoder(f"code notes.jsonl -o table.{suffix}", 1)
    for strategy in ("direct", "paper", "guided"):
        treecoder(f"code note.jsonl {LLM} --base-url {server.url} --strategy {strategy} --trace -o {strategy}.jsonl")
    treecoder("report builtin.jsonl --notes notes.jsonl -o report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(Path("report.html").resolve().as_uri())
        page.keyboard.type("jarcE78.5\ndd")
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(FILES / "reviewed-gold.jsonl")
    keep("*.jsonl", "table.*")


def cache():
    write("note.jsonl", {"b": NOTE})
    for flags, rounds, status in (
        ("--strategy direct", 1, 0),
        ("--strategy direct --base-url http://localhost:8000/v1 --model openai:own --temperature 0", 1, 0),
        ("--strategy paper", 5, 0),
        ("--strategy guided", 3, 0),
        ("--strategy guided --profile outpatient", 1, 3),
    ):
        command = f"code note.jsonl {LLM} {flags} --requests batch"
        for _ in range(rounds):
            treecoder(command, 3)
            Path("answers.jsonl").write_bytes(answers("batch"))
            treecoder("requests load batch answers.jsonl")
        print(treecoder(f"{command} --json", status))
        shutil.rmtree("batch")
    for family in ("common", "gpt"):
        shutil.copytree(FILES.parents[2] / "prompts" / family, "my-prompts", dirs_exist_ok=True)
    print(treecoder("cache info"))
    keep("note.jsonl", "home/cache/*", "my-prompts/*")


def requests():
    write("notes.jsonl", {word: f"Has {word}." for word in CODES})
    command = f"code notes.jsonl {LLM} --strategy direct --requests batch -o codes.jsonl"
    treecoder(command, 3)
    failing = answers("batch", b"Has hypothyroidism").replace(b'"stop"', b'"length"')
    for loaded, status in ((answers("batch", b"Has insomnia") + answers("batch", b"Has anemia"), 3), (b"", 1)):
        Path("answers.jsonl").write_bytes(loaded + failing)
        treecoder("requests load batch answers.jsonl")
        treecoder(command, status)
    Path("answers.jsonl").write_bytes(answers("batch"))
    keep("notes.jsonl", "answers.jsonl", "batch/*", "home/cache/*")


def release():
    with zipfile.ZipFile("cdc.zip", "w") as archive:
        archive.writestr("t.xml", TABULAR)
        archive.writestr("i.xml", INDEX)
    treecoder("release add cdc.zip")
    write("note.jsonl", {"a": "CKD stage 3. Waxy glassy heart."})
    treecoder("code note.jsonl --release 1999 -o results.jsonl")
    keep("*.jsonl", "home/releases/**/*", "home/compiled/tree-*-1999-*")


def fitted():
    rows = []
    for number in range(60):
        word = list(CODES)[number % 5]
        text = f"Has {word}. HTN with CKD stage 4." + " Has gout." * (number % 3 == 0)
        codes = [CODES[word], "I12.9", "N18.4"] + ["R10.83"] * (number % 2)
        rows.append({"id": number, "text": text + " Has the gripes." * (number % 2), "codes": codes})
    plmicd.write_rows(Path("gold.jsonl"), rows)
    texts = ["Has anemia. HTN with CKD stage 4. Has gout. Has the gripes.", "Has asthma. Has gout.", "Has the gripes."]
    write("notes.jsonl", dict(enumerate(texts)))
    for profile in ("inpatient", "mentions"):
        treecoder(f"fit --gold gold.jsonl --profile {profile} -o {profile}.json")
        treecoder(f"code notes.jsonl --profile {profile} --fitted {profile}.json -o {profile}.jsonl")
    keep("notes.jsonl", "inpatient.*", "mentions.*")


def plm_icd():
    plmicd.write_encoder("encoder", width=16)
    plmicd.write_rows(Path("gold.jsonl"), plmicd.labelled_notes())
    write("notes.jsonl", {row["id"]: row["text"] for row in plmicd.labelled_notes(4, seed=1)})
    treecoder(f"plm-icd train gold.jsonl --encoder encoder -o model {' '.join(plmicd.flags(epochs=12))}")
    treecoder("plm-icd predict model notes.jsonl --runners-up 2 -o predicted.jsonl")
    keep("notes.jsonl", "predicted.jsonl", "model/**/*")


def records():
    pairs, draw = {"0389": "3893", "41401": "3607", "5409": "4701"}, random.Random(0)
    rows = [
        f"{code},{draw.randint(1, 90)},{draw.choice('fm')},{draw.choice(['4019', '2724'])},{pairs[code]}"
        for code in draw.choices(list(pairs), k=300)
    ]
    for name, chosen in (("stays.csv", rows), ("new.csv", [*rows[:3], "0389,70,f,4019,", "5409,,m,2724,3607;4701"])):
        Path(name).write_text("\n".join(["dx01,age,sex,dx02,pc01", *chosen]))
    inputs = "--numbers age --categories sex --tokens pc01"
    treecoder(f"records train stays.csv --target dx01 {inputs} -o gru")
    treecoder(f"records train stays.csv --target dx01,dx02 {inputs} --network feedforward -o feedforward")
    for network in ("gru", "feedforward"):
        treecoder(f"records predict {network} new.csv -o {network}.jsonl")
    treecoder("records embed stays.csv --codes dx01,dx02 --dimensions 4 -o embeddings")
    treecoder("records vectors embeddings new.csv -o vectors.jsonl")
    keep("new.csv", "*.jsonl", "gru/*", "feedforward/*", "embeddings/*")


def manual():
    pages = [FILES.parents[2] / "README.md", *sorted(FILES.parents[2].glob("docs/*.md"))]
    programs = {
        f"{page.name} {number}": program
        for page in pages
        if page.name != "architecture.md"
        for number, program in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), 1)
    }
    text = "\n".join(f"{json.dumps(name)} = '''\n{program}'''\n" for name, program in programs.items())
    (FILES / "programs.toml").write_text(text)


with tempfile.TemporaryDirectory() as scratch, ScriptedServer(answer) as server:
    for make in (journals, cache, requests, release, fitted, plm_icd, records, manual):
        if make.__name__ in sys.argv[1:]:
            start(make.__name__.replace("_", "-"))
            make()
