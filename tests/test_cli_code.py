import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.coding_server import coding_server, flags, write_notes

from treecoder.cli import main

NOTE = "Denies chest pain.\nAssessment: gout."


@pytest.fixture
def code(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("note.txt").write_text(NOTE)
    return lambda *arguments: (main(["code", *map(str, arguments)]), *capsys.readouterr())


def test_the_table_shows_each_code_with_its_words(code):
    status, out, err = code("note.txt")
    assert (status, err) == (0, "")
    assert re.search(r'M10\.9 +\d\.\d\d +present +Gout, unspecified\n +"gout"', out)
    assert "principal diagnosis: M10.9" in out and "R07.9" not in out


def test_dropped_findings_and_the_trace_are_shown_on_request(code):
    _, out, _ = code("note.txt", "--explain", "--trace")
    assert re.search(r"Dropped\nR07\.9 .* negated .*\n.*\n +Dropped: ", out) and re.search(r"yes .* M10\.9", out)


def test_text_cannot_command_the_terminal(code):
    write_notes(Path("notes.jsonl"), {"[red]\x1b[2J\u202e": NOTE, "\x1b]0;x\x07": " "})
    status, out, err = code("notes.jsonl")
    assert status == 1 and "[red]" in out and "NOT CODED" in out and "1 failed" in err
    assert not set(out + err) & set("\x1b\x07\u202e")


def test_json_lines_come_from_standard_input_to_standard_output(code, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(NOTE.encode())))
    _, out, _ = code("-", "--json")
    [found] = json.loads(out)["codes"]
    assert [NOTE[span["start"] : span["end"]] for span in found["evidence"]] == ["gout"]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"", [], "empty"),
        (bytes(range(256)) + b"\0" * 99 + b"x", [], "binary"),
        (b"%PDF-1.7", [], "PDF"),
        ("Paciente de 70 años que acude por dolor en el pecho y que no tiene fiebre. ".encode() * 3, [], "English"),
        (b"Gout.", ["--strategy", "direct"], "needs an LLM"),
        (b"Gout.", ["--model", "llama"], "Unknown model"),
        (b"Gout.", ["--shard", "4/3"], "I/N"),
        (b"Gout.", ["-j", "0"], "at least 1"),
        (b"Gout.", ["-o", "out.xlsx"], ".csv"),
        (b"Gout.", ["-o", "note.txt", "--json"], "another output"),
        (b"Gout.", ["note.txt"], "more than one note: note"),
        (b"Gout.", ["--settings", "note.txt"], "not TOML"),
    ],
)
def test_bad_input_gets_one_line(code, content, arguments, message):
    Path("note.txt").write_bytes(content)
    status, out, err = code("note.txt", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


def test_flags_override_the_settings_file_whose_paths_start_at_its_folder(code):
    Path("study").mkdir()
    Path("study/examples.txt").write_text("An example.")
    Path("study/s.toml").write_text('profile = "mentions"\nmax-questions = 7\nexamples = "examples.txt"\n')
    with coding_server() as server:
        _, out, _ = code("note.txt", "--json", "--settings", "study/s.toml", "--profile", "outpatient", *flags(server))
    assert {"profile=outpatient", "max_questions=7"} <= set(json.loads(out)["signature"].split())
    assert "An example." in json.dumps(server.requests)


@pytest.mark.parametrize("strategy", ["guided", "paper", "direct"])
def test_a_dry_run_sends_and_writes_nothing(code, strategy):
    with coding_server() as server:
        prices = ["--price-input", 1, "--price-output", 4]
        status, out, _ = code("note.txt", "--dry-run", "-o", "out.jsonl", *prices, *flags(server, strategy))
    assert status == 0 and not server.requests and not Path("out.jsonl").exists()
    assert "sent to 127.0.0.1" in out and re.search(r"[1-9]\d* calls?, [1-9][\d,]+ tokens in, \d+ out, \$", out)


def test_a_dry_run_is_near_what_the_run_then_spends(code):
    write_notes(Path("notes.jsonl"), {str(n): f"Visit {n}. {NOTE}" for n in range(120)})
    with coding_server() as server:
        _, estimate, _ = code("notes.jsonl", "--dry-run", *flags(server))
        _, _, spent = code("notes.jsonl", "--no-cache", *flags(server))
    expected, real = (int(re.search(r"120 calls, ([\d,]+)", text)[1].replace(",", "")) for text in (estimate, spent))
    assert expected == pytest.approx(real, rel=0.3)


def test_a_dry_run_names_the_notes_that_would_fail(code):
    Path("notes.csv").write_text("id,text,age\na,Has gout.,70\nb,Has gout.,elderly\n")
    status, out, _ = code("notes.csv", "--dry-run", "--model", "openai:gpt-test", "--strategy", "direct")
    assert status == 0 and ": 1 call," in out and re.findall(r"Note (\w) would fail: .*age", out) == ["b"]


def test_mimic_needs_allow_remote_beyond_loopback(code, monkeypatch):
    Path("notes.csv").write_text("hadm_id,text\n1,Has gout.\n")
    monkeypatch.setattr("treecoder.models.endpoint.is_loopback", lambda host: False)
    with coding_server() as server:
        status, _, err = code("notes.csv", *flags(server))
        assert status == 1 and "--allow-remote" in err and not server.requests
        assert code("notes.csv", "--allow-remote", *flags(server))[0] == 0


def test_one_note_loads_no_heavy_library():
    note = Path(__file__).parents[1] / "examples/clinic-visit.txt"
    script = f"import sys, treecoder.cli; treecoder.cli.main(['code', {str(note)!r}]); print(*sys.modules)"
    command = [sys.executable, "-c", script]
    main(["code", str(note)])  # a first run compiles the release
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split()
    heavy = {"openai", "jinja2", "pyarrow", "simple_icd_10_cm", "sklearn", "scipy", "asyncio", "joblib", "tqdm"}
    assert "treecoder.coder" in modules and not heavy.intersection(modules)
