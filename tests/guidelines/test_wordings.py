"""Short notes in less usual words and layouts, each with the codes that it must and must not give."""

from pathlib import Path

import pytest

_ROWS = [
    row for path in sorted(Path(__file__).parent.glob("*.tsv")) for row in path.read_text("utf-8").splitlines()[1:]
]


@pytest.mark.parametrize(("profile", "note", "wanted", "barred"), [row.split("\t")[:4] for row in _ROWS])
def test_wording(coder, profile, note, wanted, barred):
    codes = [code.code for code in coder(profile).code(note.replace("\\n", "\n")).codes]
    assert all(any(code.startswith(prefix) for code in codes) for prefix in wanted.split()), codes
    assert not any(code.startswith(tuple(barred.split())) for code in codes), codes
