import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support.homes import home_beside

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
    monkeypatch.setenv("TREECODER_HOME", str(home_beside(home, tmp_path / "own-home")))


@pytest.fixture
def ray(tmp_path_factory):
    # Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless this file says.
    home = tmp_path_factory.getbasetemp() / "ray-home"  # one for all tests: Ray keeps its token here
    home.mkdir(exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to loopback
        import ray

        ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 * 2**20)
        yield ray
        ray.shutdown()
