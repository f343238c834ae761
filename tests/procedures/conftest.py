import pytest
from support.pcs import write_files

from treecoder.ontology.releases import add_release


@pytest.fixture
def tables(empty_cache, tmp_path):
    return add_release(write_files(tmp_path))
