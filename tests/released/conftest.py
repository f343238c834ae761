"""These tests hold later releases to version 0.1.0, so they import only what its manual shows."""

import shutil

import pytest

from treecoder import Coder
from treecoder.cli import main


@pytest.fixture(scope="session")
def borrowed_home(home, tmp_path_factory):
    """Links to the downloads and to what is already compiled. It is shared because each home loads its own tree."""
    Coder()
    folder = tmp_path_factory.mktemp("home")
    (folder / "compiled").mkdir()
    for path in [home / "models", *home.glob("compiled/*")]:
        if path.suffix != ".lock":
            (folder / path.relative_to(home)).symlink_to(path)
    return folder


@pytest.fixture(autouse=True)
def own_folder(borrowed_home, tmp_path, monkeypatch):
    """An empty working folder, whose `home` has no cache and no added release."""
    for path in borrowed_home.iterdir():
        if path.name not in ("compiled", "models"):
            shutil.rmtree(path)
    (tmp_path / "home").symlink_to(borrowed_home)
    monkeypatch.setenv("TREECODER_HOME", str(borrowed_home))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def treecoder(capsys):
    """Run a command, check its exit status, and give its `out` and `err`."""

    def run(line, status=0):
        capsys.readouterr()
        try:
            ended = main(line.split())
        except SystemExit as stop:
            ended = stop.code
        printed = capsys.readouterr()
        assert status is None or ended == status, printed.err
        return printed

    return run
