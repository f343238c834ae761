import json
import signal
import subprocess
import sys
import time

import pytest
from support.coding_server import coding_server, flags, write_notes
from support.scripted_server import error, first

from treecoder.runs.journal import locked


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_results_are_private_and_in_the_notes_order(code, notes, out):
    assert code("-o", out) == (0, "6 notes: 6 coded.\n")
    assert [line["id"] for line in lines(out)] == list(notes)
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("padding", [b"", b"\0" * 50])
def test_a_file_cut_anywhere_ends_as_the_unbroken_one(code, out, padding):
    code("-o", out)
    whole = out.read_bytes()
    first_end = whole.index(b"\n")
    for size in (0, 1, 9, 40, first_end, first_end + 1, first_end + 5, len(whole) // 2, len(whole) - 1, len(whole)):
        out.write_bytes(whole[:size] + padding)
        assert code("-o", out)[0] == 0
        assert out.read_bytes() == whole


def test_only_the_failed_note_is_asked_again(code, out, tmp_path):
    with coding_server(fault=first(None, error(400, code="content_filter"))) as server:
        command = [*flags(server), "--no-cache", "--concurrency", 1, "-o"]
        status, said = code(*command, out)
        assert status == 1 and "5 coded, 1 failed" in said and "001: " in said
        status, said = code(*command, out)
        assert status == 0 and "1 coded, 5 kept" in said and "New spending: 1 call," in said
        code(*command, tmp_path / "clean.jsonl")
    assert out.read_bytes() == (tmp_path / "clean.jsonl").read_bytes()


def test_a_cap_stops_cleanly_and_loses_no_paid_answer(code, out):
    with coding_server() as server:
        command = [*flags(server), "--no-cache", "--cap-calls", 4, "-o", out]
        status, said = code(*command)
        assert status == 1 and "--cap-calls 4" in said and "4 coded, 2 still to do" in said
        assert code(*command)[0] == 0
    assert len(server.requests) == len(lines(out)) == 6


def test_notes_may_be_added_and_failed_ones_mended_or_removed(code, notes, out):
    notes |= {"a": " ", "b": " "}
    assert code("-o", out)[0] == 1
    del notes["a"]
    notes |= {"b": "Has gout.", "c": "Has asthma."}
    assert code("-o", out) == (0, "8 notes: 2 coded, 6 kept from before.\n")
    assert [line["id"] for line in lines(out)] == list(notes)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda notes: None, ["--profile", "mentions"], "profile=inpatient"),
        (lambda notes: notes.update({"002": "Has gout."}), [], "have changed since"),
        (lambda notes: notes.pop("002"), [], "not in this run: 002"),
    ],
)
def test_other_settings_or_notes_are_not_mixed_in(code, notes, out, change, arguments, message):
    code("-o", out)
    before = out.read_bytes()
    change(notes)
    status, said = code("-o", out, *arguments)
    assert status == 1 and message in said and said.count("\n") == 1
    assert out.read_bytes() == before


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
@pytest.mark.parametrize("content", [b"my thesis", b'{"id":"000","text":"Has gout."}', b'{"note_digest":"x"}\n'])
def test_another_programs_file_is_never_touched(code, tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    status, said = code("-o", path)
    assert status == 1 and "Name another output" in said
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("old", "new", "message"), [(b'"id"', b'"id', "line 1"), (b'"format":1', b'"format":9', "format")]
)
def test_a_damaged_or_newer_file_is_refused(code, out, old, new, message):
    code("-o", out)
    out.write_bytes(changed := out.read_bytes().replace(old, new, 1))
    status, said = code("-o", out)
    assert status == 1 and message in said and out.read_bytes() == changed


def test_a_second_run_on_the_same_output_is_refused(code, out):
    with locked(out):
        status, said = code("-o", out)
    assert status == 1 and "Another run" in said and not out.exists()


def test_a_full_disk_stops_the_run_and_the_same_command_finishes_it(code, out):
    resource = pytest.importorskip("resource")
    code("-o", out)
    whole = out.read_bytes()
    out.unlink()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) // 2 + 7, limits[1]))
    try:
        status, said = code("-o", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and "Run the same command again" in said
    assert code("-o", out)[0] == 0 and out.read_bytes() == whole


def test_ctrl_c_stores_the_answers_under_way(code, notes, out, tmp_path):
    with coding_server(latency=0.3) as server:
        arguments = [*flags(server), "--concurrency", "2", "-o", str(out)]
        source = write_notes(tmp_path / "notes.jsonl", notes)
        command = [sys.executable, "-m", "treecoder", "code", source, *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            while len(server.requests) < 3 and child.poll() is None:
                time.sleep(0.01)
            child.send_signal(signal.SIGINT)
            assert "Traceback" not in child.communicate()[1]
        assert child.returncode == 130
        assert code(*arguments)[0] == 0
    assert len(server.requests) == len(lines(out)) == 6


@pytest.mark.parametrize("parts", [(1, 2, 3), (0, 1, 2)])
def test_shards_cover_each_note_once(code, notes, tmp_path, parts):
    for part in parts:
        assert code("--shard", f"{part}/3", "-o", tmp_path / f"{part}.jsonl")[0] == 0
    shards = [[line["id"] for line in lines(tmp_path / f"{part}.jsonl")] for part in parts]
    assert sorted(id for shard in shards for id in shard) == list(notes)
    assert max(map(len, shards)) < len(notes)


def test_request_files_are_waited_for_and_then_finish_the_run(code, out, tmp_path):
    from treecoder.models.answer_files import load_answers

    folder = tmp_path / "requests"
    with coding_server() as server:
        command = [*flags(server), "--requests", folder, "-o", out]
        status, said = code(*command)
        assert status == 3 and "6 waiting" in said and f"treecoder requests load {folder}" in said
        assert not server.requests and not any(line["complete"] for line in lines(out))
        (answers := tmp_path / "a.jsonl").write_bytes(server.answer_file(next(folder.glob("req*")).read_bytes()))
    load_answers(folder, [answers])
    assert code(*command)[0] == 0 and all(line["codes"] for line in lines(out))


def test_resuming_makes_a_copied_file_private_again(code, out):
    code("-o", out)
    out.chmod(0o644)
    assert code("-o", out)[0] == 0
    assert out.stat().st_mode & 0o077 == 0
