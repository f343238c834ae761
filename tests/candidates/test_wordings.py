"""Which codes a wording suggests, before any judge weighs them."""

from functools import cache
from pathlib import Path

import pytest

from treecoder.candidates import Finder
from treecoder.ontology import load_ontology
from treecoder.text import Document

LINES = Path(__file__).with_name("cases.txt").read_text(encoding="utf-8").splitlines()


@cache
def finder():
    return Finder(load_ontology(), None)


@pytest.mark.parametrize(("note", "prefixes"), [line.split(" => ") for line in LINES if not line.startswith("#")])
def test_suggested_codes(note, prefixes):
    codes = sorted({candidate.named.code for candidate in finder().candidates(Document(note))})
    for prefix in prefixes.split():
        assert any(code.startswith(prefix.lstrip("-")) for code in codes) != prefix.startswith("-"), (prefix, codes)
