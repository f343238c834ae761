import os
import subprocess
import sys
import time
from itertools import count, takewhile
from pathlib import Path

from treecoder import Coder
from treecoder.runs import processes

SCRIPT = """
import time
from treecoder import Coder
from treecoder.runs.processes import _Worker

def submit(self, note, submit=_Worker.submit):
    print("a worker has a note", flush=True)
    return submit(self, note)

_Worker.submit = submit
print("the script has started", flush=True)
deadline = time.monotonic() + 60
for result in Coder().code_many(iter(lambda: "Has gout.", None), jobs=2):
    assert time.monotonic() < deadline
"""


def test_workers_give_the_same_results_even_if_one_is_killed(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_A_DOUBLING", 0)
    submit, handed = processes._Worker.submit, []

    def submit_and_kill_later(worker, note):
        handed.append(worker)
        future = submit(worker, note)
        if len(handed) == 12:
            worker._process.kill()
        return future

    monkeypatch.setattr(processes._Worker, "submit", submit_and_kill_later)
    coder, texts = Coder(profile="outpatient"), ["Has gout \ud800.", " ", "Assessment: asthma — mild."]
    expected = [result.model_dump(exclude={"id"}) for result in coder.code_many(texts, jobs=1)]
    deadline = time.monotonic() + 60
    notes = (texts[n % 3] for n in takewhile(lambda n: len(handed) < 12 and time.monotonic() < deadline, count()))
    for n, result in enumerate(coder.code_many(notes, jobs=2)):
        assert (result.id, result.model_dump(exclude={"id"})) == (str(n), expected[n % 3])
    assert len(handed) >= 12


def test_a_few_notes_start_no_worker(monkeypatch):
    monkeypatch.setattr(processes, "_Worker", None)
    assert all(result.complete for result in Coder().code_many(["Has gout."] * 5))


def test_a_script_needs_no_guard_and_its_workers_die_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    # Each Python process keeps a copy of the pipe's writing end, so the pipe ends only when the last one does.
    os.mkfifo(pipe := tmp_path / "alive")
    (tmp_path / "sitecustomize.py").write_text(f"alive = open({str(pipe)!r}, 'w'); alive.write('+'); alive.flush()")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])}
    with (
        subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True, env=environment) as parent,
        pipe.open() as alive,
    ):
        said = [parent.stdout.readline() for _ in range(2)]
        parent.kill()
        assert alive.read() == "++"
    assert said == ["the script has started\n", "a worker has a note\n"]
