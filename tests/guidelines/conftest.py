from functools import cache

import pytest

from treecoder import Coder


@pytest.fixture(scope="session")
def coder():
    """The coder for a profile. The cases are training data too, so they keep the release of the other labels."""
    return cache(lambda profile: Coder(profile=profile, release="2026-04"))
