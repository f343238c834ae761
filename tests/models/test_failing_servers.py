import json

import pytest
from support.coding_server import coding_server, flags, write_notes
from support.echo import ask, model_at
from support.scripted_server import Http, completion, error, prompt_of

from treecoder.cli import main
from treecoder.errors import AnswerError, SpendingCapError

NOTES = {str(n): f"Mrs Quimby, visit {n}, has gout." for n in range(60)}


@pytest.fixture
def code(empty_cache, tmp_path, capsys):
    def run(server, notes=NOTES):
        path = write_notes(tmp_path / "notes.jsonl", notes)
        status = main(["code", str(path), *flags(server), "--concurrency", "2", "--json"])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        (lambda body: error(400, f"Region closed: {prompt_of(body)}"), "Region closed"),
        (lambda body: Http(400, [{"error": {"message": "Please pass a valid API key"}}]), "valid API key"),
        (lambda body: error(500, "CUDA out of\nmemory\x1b[2J"), "CUDA out of memory?"),
        (lambda body: Http(200, b"<html>Sign in</html>"), "Sign in"),
        (lambda body: Http(200, completion("Your trial has ended.")), "trial has ended"),
        (lambda body: Http(200, completion('{"other": 1}')), "other"),
        (lambda body: "drop", "dropping"),
    ],
)
def test_a_server_that_always_fails_stops_the_run_with_its_own_words(code, fault, shown):
    with coding_server(fault=fault) as server:
        status, out, err = code(server)
    assert status == 1 and shown in err.splitlines()[-1] and "Quimby" not in out + err
    assert len({prompt_of(body) for body in server.requests}) < 10


def test_notes_that_fail_on_a_sound_server_fail_alone(code):
    def fault(body):
        return error(400, prompt_of(body)) if "Quimby" in prompt_of(body) else None

    with coding_server(fault=fault) as server:
        status, out, err = code(server, dict(list(NOTES.items())[:9]) | {"good": "Has gout."})
    assert status == 1 and "Quimby" not in out + err
    assert [json.loads(line)["complete"] for line in out.splitlines()] == [False] * 9 + [True]


def test_a_lone_note_also_shows_why_the_server_fails(server):
    server.fault = lambda body: error(400, "Region closed")
    with pytest.raises(AnswerError, match="Region closed"):
        ask(model_at(server), "a")


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 0, "completion_tokens": 0}, {"completion_tokens": 1}], ids=str)
@pytest.mark.parametrize("cap", [{"cap_tokens": 500}, {"cap_dollars": 0.0005}], ids=str)
def test_a_cap_holds_when_the_server_counts_no_tokens(server, caplog, cap, usage):
    server.fault = lambda body: Http(200, completion('{"task": "a"}', **usage))
    with pytest.raises(SpendingCapError):
        ask(model_at(server, concurrency=1, price_input=1, price_output=1, **cap), *"abcd", note="Has gout. " * 100)
    assert len(server.requests) == 2 and caplog.text.count("estimated") == 1
