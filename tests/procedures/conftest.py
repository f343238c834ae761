import pytest
from support.homes import home_beside
from support.pcs import write_files

from treecoder.ontology.releases import add_release


@pytest.fixture(scope="session")
def home_with_tables(home, tmp_path_factory):
    """One for all the tests, since each home's releases stay in memory."""
    return home_beside(home, tmp_path_factory.mktemp("home"))


@pytest.fixture
def tables(home_with_tables, tmp_path, monkeypatch):
    monkeypatch.setenv("TREECODER_HOME", str(home_with_tables))
    return add_release(write_files(tmp_path))
