import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import ClassVar

import diskcache
import pytest
from pydantic import field_validator
from support.echo import Echo, ask, model_at
from support.scripted_server import ScriptedServer, error

from treecoder.cli import main
from treecoder.errors import AnswerError, SetupError
from treecoder.models.cache import Cache, StoredAnswer
from treecoder.models.protocol import Prompt
from treecoder.result import Usage


def test_a_repeated_run_makes_no_calls_and_reports_the_first_cost(server):
    request = [(Prompt("system", "note", "task"), Echo)]
    bought = model_at(server).generate(request)
    again = model_at(server)
    assert again.generate(request) == bought
    assert bought[0].usage.input_tokens > 0
    assert (len(server.requests), again.meter.spent.calls) == (1, 0)


@pytest.mark.parametrize(
    "change",
    [{"model": "openai:other"}, {"temperature": 0}, {"reasoning_effort": "low"}, {"max_output_tokens": 9}],
    ids=str,
)
def test_a_setting_that_can_change_the_answer_misses(server, change):
    ask(model_at(server), "a")
    ask(model_at(server, **change), "a")
    assert len(server.requests) == 2


def test_another_note_shape_or_server_misses(server):
    class Described(Echo):
        """Other instructions."""

    ask(model_at(server), "a")
    ask(model_at(server), "a", note="Another note.")
    ask(model_at(server), "a", shape=Described)
    assert len(server.requests) == 3
    with ScriptedServer(lambda body: {"task": "other"}) as other:
        assert ask(model_at(other), "a") == ["other"]


def test_with_the_cache_off_nothing_is_stored(server, empty_home):
    model = model_at(server, cache=False)
    assert ask(model, "a") == ask(model, "a")
    assert len(server.requests) == 2
    assert not (empty_home / "cache").exists()


def test_a_failure_is_not_stored_but_its_neighbours_are(server):
    server.fault = lambda body: error(400) if server.answer(body)["task"] == "bad" else None
    with pytest.raises(AnswerError):
        ask(model_at(server, concurrency=1), "a", "bad", "b")
    server.fault = lambda body: None
    model = model_at(server)
    assert ask(model, "a", "bad", "b") == ["a", "bad", "b"]
    assert model.meter.spent.calls == 1


@pytest.mark.parametrize("refusal", [ValueError, AnswerError])
def test_a_stored_answer_that_no_longer_validates_is_asked_again(server, refusal):
    class Stricter(Echo):
        same_schema_as: ClassVar = Echo

        @field_validator("task")
        def mended(cls, task):
            if task != "mended":
                raise refusal("not mended")
            return task

    ask(model_at(server), "a")
    with pytest.raises(AnswerError):
        ask(model_at(server), "a", shape=Stricter)
    assert Cache().count() == 0
    server.answer = lambda body: {"task": "mended"}
    assert ask(model_at(server), "a", shape=Stricter) == ask(model_at(server), "a") == ["mended"]


def test_identical_requests_in_flight_are_bought_once(server):
    server.latency = 0.05
    model = model_at(server)
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda _: ask(model, "a", "a"), range(6))) == [["a", "a"]] * 6
    assert len(server.requests) == 1


def test_processes_share_it_and_agree_on_the_first_answer():
    script = (
        "import os; from treecoder.models.cache import *\n"
        "cache, mine = Cache(), StoredAnswer(text=str(os.getpid()), usage=Usage())\n"
        "print([cache.keep(str(key), mine).text for key in range(50)])"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(3)]
    assert len({run.communicate()[0] for run in runs}) == 1
    assert Cache().count() == 50


def test_its_files_are_private_and_nothing_is_evicted():
    cache = Cache()
    cache.keep("large", StoredAnswer(text="x" * 100_000, usage=Usage()))
    assert len(cache.get("large").text) == 100_000
    assert all(path.stat().st_mode & 0o077 == 0 for path in [cache.folder, *cache.folder.rglob("*")])
    assert diskcache.Cache(cache.folder).eviction_policy == "none"


def test_a_pickled_row_is_a_miss():
    cache = Cache()
    answer = StoredAnswer(text="{}", usage=Usage())
    cache.keep("key", answer)
    with closing(sqlite3.connect(cache.folder / "cache.db")) as database, database:
        row = (diskcache.core.MODE_PICKLE, pickle.dumps(answer.model_dump_json()))
        database.execute("UPDATE Cache SET mode = ?, value = ? WHERE key = 'key'", row)
    assert cache.get("key") is None


@pytest.mark.parametrize("damage", ["newer", "corrupt"])
def test_an_unreadable_cache_names_the_cure_and_the_cure_works(empty_home, damage):
    folder = empty_home / "cache"
    folder.mkdir(parents=True)
    if damage == "newer":
        with diskcache.Cache(folder) as rows:
            rows["format"] = 99
    else:
        (folder / "cache.db").write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match="treecoder cache clear"):
        Cache()
    assert main(["cache", "clear"]) == 0
    assert Cache().count() == 0


def test_clear_leaves_no_text_on_disk(empty_home, capsys):
    subprocess.run(
        [
            sys.executable,
            "-c",
            "from treecoder.models.cache import *; Cache().keep('k', StoredAnswer(text='Quimby', usage={}))",
        ],
        check=True,
    )
    in_use = Cache()  # as by a run that goes on
    main(["cache", "info"])
    main(["cache", "clear"])
    assert in_use.get("k") is None
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["1", "0"]
    assert not any(b"Quimby" in path.read_bytes() for path in (empty_home / "cache").iterdir())
