import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from itertools import count, islice, takewhile
from pathlib import Path

import pytest

from treecoder import Coder
from treecoder.judges.builtin.weights import SHIPPED
from treecoder.runs import flow, processes

SCRIPT = """
import os, time
from treecoder import Coder

PARENT = os.getpid()

class Mine(Coder):
    def stream(self, notes, **options):
        for result in super().stream(notes, **options):
            if os.getpid() != PARENT:
                print("noise", flush=True)
                result.counts["by a worker"] = 1
            yield result

print("the script has started", flush=True)
deadline, said = time.monotonic() + 60, False
try:
    for result in Mine().code_many(iter(lambda: "Has gout.", None), jobs=2):
        assert time.monotonic() < deadline
        if "by a worker" in result.counts and not said:
            said = True
            print("a worker has coded a note", flush=True)
except KeyboardInterrupt:
    print("stopped")
"""
SAID = ["the script has started\n", "a worker has coded a note\n"]


@pytest.fixture
def workers(monkeypatch):
    """The workers that are started, which is from the third note on."""
    started, start = [], processes._Worker.__init__

    def start_and_list(worker, *arguments):
        start(worker, *arguments)
        started.append(worker)

    monkeypatch.setattr(processes, "SECONDS_PER_DOUBLING", 0)
    monkeypatch.setattr(processes._Worker, "__init__", start_and_list)
    return started


@pytest.fixture
def script(tmp_path):
    """The running script, and a pipe that gets a `+` from each Python process and ends only when the last one does."""
    (path := tmp_path / "script.py").write_text(SCRIPT)
    os.mkfifo(pipe := tmp_path / "alive")
    (tmp_path / "sitecustomize.py").write_text(f"alive = open({str(pipe)!r}, 'w'); alive.write('+'); alive.flush()")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, path], env=environment, start_new_session=True, **output) as parent,
        pipe.open() as alive,
    ):
        yield parent, alive
        parent.kill()


def until(condition):
    """The same note, over and over."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        yield "Has gout."


def test_workers_give_the_same_results_even_if_one_is_killed(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_PER_DOUBLING", 0)
    submit, handed = processes._Worker.submit, []

    def submit_and_kill_later(worker, note):
        handed.append(worker)
        future = submit(worker, note)
        if len(handed) == 12:
            worker._child.process.kill()
        return future

    monkeypatch.setattr(processes._Worker, "submit", submit_and_kill_later)
    coder, texts = Coder(profile="outpatient"), ["Has gout \ud800.", " ", "Assessment: asthma — mild."]
    expected = [result.model_dump(exclude={"id"}) for result in coder.code_many(texts, jobs=1)]
    deadline = time.monotonic() + 60
    notes = (texts[n % 3] for n in takewhile(lambda n: len(handed) < 12 and time.monotonic() < deadline, count()))
    for n, result in enumerate(coder.code_many(notes, jobs=2)):
        assert (result.id, result.model_dump(exclude={"id"})) == (str(n), expected[n % 3])
    assert len(handed) >= 12


def test_a_few_notes_start_no_worker(workers, monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_PER_DOUBLING", 0.25)
    assert all(result.complete for result in Coder().code_many(["Has gout."] * 5)) and not workers


def test_no_note_waits_for_a_worker_to_start(workers, monkeypatch):
    monkeypatch.setattr(Coder, "__reduce__", lambda coder: (time.sleep, (60,)))
    start = time.monotonic()
    assert all(result.complete for result in Coder().code_many(["Has gout."] * 20, jobs=2))
    assert len(workers) == 1 and time.monotonic() - start < 30


def test_a_worker_that_read_other_weights_gets_no_note(workers, tmp_path):
    fitted = Path(shutil.copy(SHIPPED / "mentions.json", tmp_path))
    coder = Coder(profile="mentions", fitted=fitted)
    fitted.write_bytes(fitted.read_bytes() + b" ")
    results = coder.code_many(until(lambda: False), jobs=2)
    list(islice(results, 3))
    workers[0]._receiver.submit(int).result()  # it has now been heard
    assert {result.signature for result in islice(results, 20)} == {coder.signature}
    assert workers[0]._child.process.poll() is None and not workers[0].has_room()


def test_a_coder_that_a_worker_cannot_rebuild_runs_in_one_process(workers):
    class Unpicklable(Coder):
        lock = threading.Lock()

    class Extended(Coder):
        def __init__(self, extra=None, **settings):
            super().__init__(**settings)
            self.extra = extra

    for coder in (Unpicklable(), Extended(extra=1)):
        assert all(result.codes for result in coder.code_many(["Has gout."] * 10, jobs=2)) and not workers


def test_few_results_wait_behind_a_stalled_worker(workers, monkeypatch):
    read, ahead, stall, receive = [], [], threading.Event(), processes._Worker._receive

    def receive_late(worker, note):
        if not stall.is_set():
            time.sleep(1)
            ahead.append(len(read) - int(note.id))
            stall.set()
        return receive(worker, note)

    monkeypatch.setattr(flow, "_HELD_PER_SLOT", 2)
    monkeypatch.setattr(processes._Worker, "_receive", receive_late)
    list(Coder().code_many((read.append(text) or text for text in until(stall.is_set)), jobs=2))
    assert ahead[0] <= 11


def test_a_script_needs_no_guard_and_its_workers_are_silent_and_die_with_it(script):
    parent, alive = script
    assert [parent.stdout.readline() for _ in SAID] == SAID
    parent.kill()
    assert alive.read() == "++" and parent.communicate() == ("", "")


@pytest.mark.parametrize("lines", [1, 2], ids=["while a worker starts", "while it codes"])
def test_ctrl_c_is_left_to_the_script(script, lines):
    parent, alive = script
    assert alive.read(2) == "++" and [parent.stdout.readline() for _ in range(lines)] == SAID[:lines]
    time.sleep(0.05)
    os.killpg(parent.pid, signal.SIGINT)  # as a terminal does
    assert parent.communicate() == ("stopped\n", "") and alive.read() == ""
