"""Short notes that word a drug's effect, a spread, a crash or a visit in less usual ways."""

from functools import cache
from pathlib import Path

import pytest

from treecoder import Coder

_ROWS = Path(__file__).with_name("wordings.tsv").read_text(encoding="utf-8").splitlines()[1:]


@cache
def coder(profile):
    return Coder(profile=profile)


@pytest.mark.parametrize(("profile", "note", "wanted", "barred"), [row.split("\t")[:4] for row in _ROWS])
def test_wording(profile, note, wanted, barred):
    codes = [code.code for code in coder(profile).code(note.replace("\\n", "\n")).codes]
    assert all(any(code.startswith(prefix) for code in codes) for prefix in wanted.split()), codes
    assert not any(code.startswith(tuple(barred.split())) for code in codes), codes
