import pytest
from support.service import serving


@pytest.fixture(scope="session")
def service(home):
    with serving("--jobs", 2, "--max-megabytes", 1) as running:
        yield running
