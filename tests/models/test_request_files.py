import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import field_validator
from support.echo import Echo, ask, model_at
from support.scripted_server import Http, completion, error, first

from treecoder.cli import main
from treecoder.errors import AnswerError, AnswerPendingError, InputError, PromptTooLongError, SettingsError
from treecoder.models.answer_files import load_answers


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "requests"


@pytest.fixture
def model(server, folder):
    return model_at(server, requests=folder)


def write(model, *tasks, **keywords):
    with pytest.raises(AnswerPendingError):
        ask(model, *tasks, **keywords)


def files(folder):
    return sorted(folder.glob("requests-*.jsonl"))


def waiting(folder):
    lines = [line for path in files(folder) for line in path.read_text().splitlines()]
    return [json.loads(line)["body"]["messages"][-1]["content"].split()[-1] for line in lines]


def answer(server, folder):
    path = folder.parent / "answers.jsonl"
    path.write_bytes(b"".join(server.answer_file(file.read_bytes()) for file in files(folder)))
    return path


def test_round_trip_through_the_command_line(server, folder, model, capsys):
    write(model, "a", "b", "a")
    write(model_at(server, requests=folder), "b", "c")
    assert waiting(folder) == ["a", "b", "c"]
    assert not server.keys
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.iterdir()])
    line = json.loads(files(folder)[0].read_text().splitlines()[0])
    assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
    assert main(["requests", "status", str(folder)]) == 0
    assert main(["requests", "load", str(folder), str(answer(server, folder))]) == 0
    assert capsys.readouterr().out == "requests-0001.jsonl: 3 requests, not submitted\n3 answers stored\n"
    assert not files(folder)
    live = model_at(server)
    assert ask(model, *"abc") == ask(live, *"abc") == ["a", "b", "c"]
    assert live.meter.spent.calls == 0


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 2), ("MAX_BYTES", 1200)])
def test_files_are_split_at_the_limits(folder, model, monkeypatch, limit, value):
    monkeypatch.setattr(f"treecoder.models.request_files.{limit}", value)
    write(model, *"abcde")
    assert [len(path.read_text().splitlines()) for path in files(folder)] == [2, 2, 1]


def test_several_writers_add_each_request_once(server, folder):
    tasks = [str(number) for number in range(40)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: write(model_at(server, requests=folder), *tasks), range(3)))
    assert sorted(waiting(folder)) == sorted(tasks)


def test_a_torn_last_line_is_written_again(server, folder, model):
    write(model, "a", "b")
    [path] = files(folder)
    path.write_bytes(path.read_bytes()[:-30])
    write(model_at(server, requests=folder), "a", "b")
    assert waiting(folder) == ["a", "b"]


def test_part_of_the_answers_leaves_the_rest_waiting(server, folder, model):
    write(model, *"abc")
    path = answer(server, folder)
    path.write_text(path.read_text()[:-30])
    assert +load_answers(folder, [path]) == {"stored": 2, "unreadable": 1}
    write(model, *"abcd")
    assert waiting(folder) == ["c", "d"]


@pytest.mark.parametrize(
    "fault", [error(500), Http(200, completion('{"task": 1}')), Http(200, completion('{"task": "a"}', "length"))]
)
def test_a_request_that_fails_twice_fails_its_note(server, folder, model, fault):
    server.fault = lambda body: fault
    for _ in range(2):
        write(model, "a")
        path = answer(server, folder)
        assert +load_answers(folder, [path]) == {"failed": 1}
        assert +load_answers(folder, [path]) == {"not waiting": 1}
    with pytest.raises(AnswerError, match="failed twice"):
        ask(model, "b", "a")
    assert waiting(folder) == ["b"]


def test_loading_says_why_answers_failed_and_quotes_none(server, folder, model, capsys):
    server.fault = lambda body: Http(200, completion('{"patient": "Mrs Quimby"}'))
    write(model, "a", "b")
    main(["requests", "load", str(folder), str(answer(server, folder))])
    [said] = capsys.readouterr().err.splitlines()
    assert said.startswith("2 failed: ") and "shape" in said and "Quimby" not in said


def test_an_answer_that_only_the_shape_can_refuse_is_a_failed_attempt(server, folder, model):
    class Picky(Echo):
        @field_validator("task")
        def refuse(cls, task):
            raise ValueError

    for _ in range(2):
        write(model, "a", shape=Picky)
        load_answers(folder, [answer(server, folder)])
    with pytest.raises(AnswerError, match="failed twice"):
        ask(model, "a", shape=Picky)


def test_vllm_reports_a_long_prompt_and_expiry_is_no_failure(folder, model, tmp_path):
    write(model, "long", "late")
    long, late = (json.loads(line)["custom_id"] for line in files(folder)[0].read_text().splitlines())
    too_long = {"error": {"message": "This model's maximum context length is 4096 tokens.", "code": 400}}
    lines = [
        {"custom_id": long, "response": {"status_code": 400, "body": None}, "error": too_long},
        {"custom_id": late, "response": None, "error": {"code": "batch_expired"}},
    ]
    (tmp_path / "out").write_text("\n".join(map(json.dumps, lines)))
    assert +load_answers(folder, [tmp_path / "out"]) == {"failed": 1, "not run": 1}
    with pytest.raises(PromptTooLongError):
        ask(model, "long")
    assert waiting(folder) == ["late"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_answers_as_windows_saves_them(server, folder, model, encoding):
    write(model, "a", "b")
    path = answer(server, folder)
    path.write_text(path.read_text().replace("\n", "\r\n\r\n"), encoding)
    assert +load_answers(folder, [path]) == {"stored": 2}


def test_mistakes_are_named_and_lose_nothing(server, folder, model, tmp_path):
    write(model, "a")
    with pytest.raises(InputError, match="Batch output format"):
        load_answers(folder, files(folder))
    with pytest.raises(InputError, match="holds no request files"):
        load_answers(tmp_path, files(folder))
    with pytest.raises(SettingsError, match="another folder"):
        model_at(server, "openai:other", requests=folder)
    with pytest.raises(SettingsError, match="--no-cache"):
        model_at(server, requests=folder, cache=False)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="this version"):
        model_at(server, requests=folder)
    assert waiting(folder) == ["a"]


def test_submit_and_collect_leave_nothing_on_the_server(server, folder, model):
    server.fault = first(error(500))
    for _ in range(2):
        write(model, "a", "b")
        for _ in range(2):
            assert main(["requests", "submit", str(folder)]) == 0
        assert main(["requests", "collect", str(folder)]) == 3
        server.finish_batches()
        assert main(["requests", "collect", str(folder)]) == 0
        assert not server.files
    assert ask(model, "a", "b") == ["a", "b"]
    assert (len(server.batches), len(server.requests)) == (2, 3)


def test_a_submitted_file_is_not_added_to(server, folder, model, capsys):
    write(model, "a")
    main(["requests", "submit", str(folder)])
    write(model, "a", "b")
    main(["requests", "status", str(folder)])
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "requests-0001.jsonl: batch-0 is in progress",
        "requests-0002.jsonl: 1 requests, not submitted",
    ]


def test_a_batch_whose_id_was_lost_is_not_bought_again(server, folder, model):
    write(model, "a")
    main(["requests", "submit", str(folder)])
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"batch-0"', "null"))
    main(["requests", "submit", str(folder)])
    assert list(server.batches) == ["batch-0"]
    assert "batch-0" in manifest.read_text()


@pytest.mark.parametrize(("told", "refusals"), [(["--queue-tokens", "30000"], range(1)), ([], range(1, 4))])
def test_batches_are_paced_under_the_limit_on_queued_tokens(server, folder, model, told, refusals):
    server.queue_tokens = 30_000
    tasks, note = [str(number) for number in range(100)], "Has gout. " * 400
    write(model, *tasks, note=note)
    assert main(["requests", "submit", str(folder), *told]) == 0
    for _ in range(20):
        server.finish_batches()
        if (status := main(["requests", "collect", str(folder)])) != 3:
            break
    assert status == 0 and not server.files and not files(folder)
    assert ask(model, *tasks, note=note) == tasks and len(server.requests) == len(tasks)
    assert sum(batch["status"] == "failed" for batch in server.batches.values()) in refusals


def test_collect_starts_only_what_was_submitted(server, folder, model):
    write(model, "a", "b")
    main(["requests", "submit", str(folder), "--queue-tokens", "1"])
    write(model, "c")
    for expected in (3, 0):
        server.finish_batches()
        assert main(["requests", "collect", str(folder)]) == expected
    assert waiting(folder) == ["c"]


@pytest.mark.parametrize("code", ["invalid_request", "token_limit_exceeded"])
def test_a_rejected_batch_is_deleted_and_can_be_submitted_again(server, folder, model, capsys, code):
    write(model, "a")
    main(["requests", "submit", str(folder)])
    server.batches["batch-0"].update(status="failed", errors={"data": [{"code": code}]})
    assert main(["requests", "collect", str(folder)]) == 1
    assert code in capsys.readouterr().err
    assert not server.files
    main(["requests", "submit", str(folder)])
    assert len(server.batches) == 2
