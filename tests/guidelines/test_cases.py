"""Whole notes through `builtin`, against the exact set that the guidelines give."""

from pathlib import Path

import pytest


def read_cases():
    for line in Path(__file__).with_name("cases.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            profile = line.strip("[]")
        elif line and not line.startswith("#"):
            note, _, codes = line.partition(" =>")
            case = profile, note.replace("\\n", "\n"), set(codes.split())
            yield pytest.param(*case, id=f"{profile}: {note[:60]}")


@pytest.mark.parametrize(("profile", "note", "expected"), list(read_cases()))
def test_reported_set(coder, profile, note, expected):
    codes = coder(profile).code(note).codes
    assert {code.code + "?" * (code.status == "uncertain") for code in codes} == expected
