"""A user's strategy and judge, typed keywords, and the manual's section on them."""

import asyncio
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from openai import OpenAI
from support.coding_server import coding_server
from support.plugins import Knowing, circulatory_only, gout_model

import treecoder
from treecoder import Coder, code_note
from treecoder.errors import AnswerError, SettingsError
from treecoder.judges.builtin.weights import SHIPPED
from treecoder.judges.weighing import known_notes
from treecoder.questions import Name
from treecoder.settings import Keywords, Settings

pytestmark = pytest.mark.usefixtures("empty_cache")

PACKAGE = Path(treecoder.__file__).parent
NOTE = "Assessment: hypertension and gout. Denies angina."


def codes(result):
    assert result.complete, result.error
    return [code.code for code in result.codes]


def test_an_own_strategy_asks_builtin_and_the_guidelines_follow():
    result = Coder(strategy=circulatory_only, trace=True).code(NOTE)
    assert codes(result) == ["I10"] and [span.text for span in result.codes[0].evidence] == ["hypertension"]
    assert [code.code for code in result.dropped] == ["I20.9"]
    assert {step.kind for step in result.trace.steps} == {"choose"}
    assert "strategy=circulatory_only-" in result.signature


def test_an_own_strategy_asks_an_llm():
    def first_listed(search):
        [[verdict]] = yield [Name(codes_only=True)]
        verdict.node = search.ontology[verdict.code]
        search.find([verdict])

    result = Coder(strategy=first_listed, model=gout_model).code(NOTE)
    assert codes(result) == ["M10.9"] and result.usage.calls == 1


@pytest.mark.parametrize(
    ("strategy", "expected"), [("guided", ["M10.9"]), ("paper", ["M10.9", "I48.0"]), (circulatory_only, ["I48.0"])]
)
def test_an_own_judge_decides_under_any_strategy(strategy, expected):
    coder = Coder(judge=Knowing("M10.9", "I48.0"), strategy=strategy)
    assert set(codes(result := coder.code(NOTE))) == set(expected)
    assert list(coder.code_many({"a": NOTE})) == [asyncio.run(coder.acode(NOTE, "a"))]
    assert "model=Knowing-" in result.signature


def test_an_own_judge_assesses_and_sets_the_threshold():
    class Doubting(Knowing):
        threshold = 0.2

        def assess(self, case, question):
            for verdict in question.found:
                verdict.probability = {"I10": 0.3}.get(verdict.node.code, 0.1)
            return list(question.found)

    assert codes(code_note(NOTE, judge=Doubting("I10", "M10.9"))) == ["I10"]
    assert codes(code_note(NOTE, judge=Doubting("I10", "M10.9"), threshold=0.5)) == []


def test_a_judge_that_cannot_answer_fails_the_note():
    class Silent(Knowing):
        def choose(self, case, question):
            raise AnswerError("No answer.")

    result = Coder(judge=Silent()).code(NOTE)
    assert (result.complete, result.error) == (False, "No answer.")


def test_judges_that_differ_in_an_attribute_are_told_apart():
    one, other = (code_note(NOTE, judge=Knowing(code)) for code in ("I10", "M10.9"))
    assert (codes(one), codes(other)) == (["I10"], ["M10.9"]) and one.signature != other.signature


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"judge": Knowing}, "instance of a subclass"),
        ({"judge": Knowing(), "model": gout_model}, "one or the other"),
        ({"model": gout_model, "base_url": "http://localhost/v1"}, "runs in this process"),
        ({"strategy": "depth-first"}, "Setting strategy"),
        ({"model": None}, "Setting model"),
    ],
)
def test_a_wrong_object_is_refused_at_once(settings, message):
    with pytest.raises(SettingsError, match=message):
        Coder(**settings)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"model": gout_model, "strategy": "direct", "cache": False}, "M10.9"),
        ({"strategy": circulatory_only}, "I10"),
        ({"judge": Knowing("M10.9"), "profile": "outpatient"}, "M10.9"),
    ],
    ids=["model", "strategy", "judge"],
)
def test_a_coder_with_own_objects_pickles(settings, code):
    result = (coder := Coder(**settings)).code(NOTE)
    copy = pickle.loads(pickle.dumps(coder))
    assert codes(result) == [code] and copy.code(NOTE) == result
    assert copy.settings.given.keys() == settings.keys()  # a function's concurrency depends on it


@pytest.mark.parametrize(("setting", "file"), [("examples", "examples.txt"), ("prompts", "direct.jinja")])
def test_code_note_notices_an_edited_prompt(tmp_path, setting, file):
    prompts = []

    def model(messages, schema):
        prompts.append(str(messages))
        return gout_model(messages, schema)

    path = tmp_path / file
    for words in ("First wording.", "Other wording."):
        path.write_text(words)
        code_note(NOTE, model=model, strategy="direct", **{setting: tmp_path if setting == "prompts" else path})
        assert words in prompts.pop()


def test_code_note_notices_edited_weights_and_otherwise_keeps_its_coder(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("treecoder.single.Coder", lambda **settings: made.append(settings) or Coder(**settings))
    fitted = Path(shutil.copy(SHIPPED / "mentions.json", tmp_path))
    before, again = (code_note(NOTE, profile="mentions", fitted=fitted) for _ in range(2))
    assert "I10" in codes(before) and again == before and len(made) == 1
    fitted.write_text(re.sub(r'"threshold": ?[\d.]+', '"threshold":1.0', fitted.read_text()))
    assert codes(code_note(NOTE, profile="mentions", fitted=fitted)) == []


def test_the_signature_changes_with_each_table(tmp_path, monkeypatch):
    def signature():
        return Coder(judge=Knowing(), strategy="paper").signature  # it compiles no terms

    before = signature()
    copy = shutil.copytree(PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr("treecoder.wordlists._PACKAGE", copy)
    assert signature() == before
    tables, unnoticed = sorted(copy.rglob("*.txt")), []
    assert {"cues.txt", "contexts.txt", "combinations.txt", "synonyms.txt"} <= {table.name for table in tables}
    for table in tables:
        table.write_bytes(table.read_bytes() + b"\n# edited\n")
        if before == (before := signature()):
            unnoticed.append(table.name)
    assert unnoticed == []


def test_the_typed_keywords_are_the_settings():
    assert list(Keywords.__annotations__) == list(Settings.model_fields)


TYPED = """\
from support.plugins import Knowing, circulatory_only, gout_model
from treecoder import Coder, code_note

Coder(profile="outpatient", model=gout_model, strategy=circulatory_only, fitted="site.json")
code_note("x", profile="outpatient", judge=Knowing())
Coder(profile="outpatent")
code_note("x", profile="outpatent")
Coder(profle="outpatient")
Coder(model=len)
"""


@pytest.mark.real
def test_mypy_rejects_a_wrong_keyword(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(TYPED)
    (tmp_path / "treecoder").symlink_to(PACKAGE)
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parent))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--no-site-packages", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", said, re.MULTILINE)
    assert errors == [("6", "arg-type"), ("7", "arg-type"), ("8", "call-arg"), ("9", "arg-type")], said


def test_the_manual_s_examples_print_what_they_say(capsys):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    section = page.partition("\n## Plugging in\n")[2].partition("\n## ")[0]
    model, *others = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    with coding_server() as server, OpenAI(base_url=server.url, api_key="none") as client:
        exec(model, names := {"client": client})
        assert names["result"].complete and len(server.requests) == len(known_notes())
    assert len(others) == 2
    for program in others:
        exec(program, {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*  # (.*)", program, re.MULTILINE) != []
