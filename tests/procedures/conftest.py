import pytest
from support.pcs import write_files

from treecoder.ontology.releases import add_release


@pytest.fixture(scope="session")
def home_with_tables(home, tmp_path_factory):
    """One for all the tests, since each home's releases stay in memory."""
    own = tmp_path_factory.mktemp("home")
    for name in ("compiled", "models"):
        (home / name).mkdir(mode=0o700, exist_ok=True)
        (own / name).symlink_to(home / name)
    return own


@pytest.fixture
def tables(home_with_tables, tmp_path, monkeypatch):
    monkeypatch.setenv("TREECODER_HOME", str(home_with_tables))
    return add_release(write_files(tmp_path))
