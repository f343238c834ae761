import subprocess
import sys

import pytest

from treecoder import storage

KILLED = """
import os, sys, pathlib
from treecoder import storage
if sys.argv[2] == "named":
    storage._nameless_file = lambda folder: None
with storage.replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"a note")
    file.flush()
    os._exit(9)
"""


def test_a_kill_leaves_no_draft(tmp_path):
    if not storage._nameless_file(tmp_path):
        pytest.skip("this disk has no nameless files")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "report.html", "nameless"]).returncode == 9
    assert list(tmp_path.iterdir()) == []


def test_where_it_does_the_next_attempt_clears_it(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "report.html", "named"])
    assert len(list(tmp_path.iterdir())) == 1
    storage.check_replaceable(tmp_path / "report.html", b"<", "a report")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(storage, "_nameless_file", lambda folder: None)
    with storage.replacing(path := tmp_path / "out") as file:
        file.write(b"first")
    with pytest.raises(KeyError), storage.replacing(path) as file:
        file.write(b"second")
        raise KeyError
    assert (list(tmp_path.iterdir()), path.read_bytes(), path.stat().st_mode & 0o077) == ([path], b"first", 0)
