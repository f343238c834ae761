import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from treecoder.ontology import load_ontology

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="also run the tests on extras, real models and servers")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--real"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("real")])
        items[:] = [item for item in items if not item.get_closest_marker("real")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.getoption("--real"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def home():
    """Keep the tests out of the user's own home. TREECODER_TEST_HOME saves compiling the release on each run."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        folder = os.environ.get("TREECODER_TEST_HOME", scratch)
        patch.setenv("TREECODER_HOME", folder)
        patch.delenv("OPENAI_API_KEY", raising=False)
        patch.delenv("OPENAI_BASE_URL", raising=False)
        yield Path(folder)


@pytest.fixture(scope="session")
def ontology(home):
    return load_ontology()


@pytest.fixture
def empty_cache(home, tmp_path, monkeypatch):
    """A home that shares all but the stored answers with the session's."""
    (own := tmp_path / "own-home").mkdir()
    for name in ("compiled", "models"):
        (home / name).mkdir(mode=0o700, exist_ok=True)
        (own / name).symlink_to(home / name)
    monkeypatch.setenv("TREECODER_HOME", str(own))
