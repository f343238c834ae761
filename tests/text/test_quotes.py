import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.text.quotes import QuoteFinder, fold


def quoted(note, quote):
    return [note[start:end] for start, end in QuoteFinder(note, 0, len(note)).find(quote)]


@pytest.mark.parametrize(
    ("note", "quote", "words"),
    [
        ("Has Crohn’s\r\n  disease.", "crohn's disease", ["Crohn’s\r\n  disease"]),
        ("A non–small cell cancer", "nonsmall-cell", ["non–small cell"]),
        ("Atrial ﬁbrillation", "fibrillation", ["ﬁbrillation"]),
        ("Me\u0301nie\u0300re disease", "Ménière", ["Me\u0301nie\u0300re"]),
        ("😀 MI, then vomiting, then mi", "MI", ["MI", "mi"]),
        ("Two seizures", "seizure", ["seizures"]),
        ("Afebrile, mild", "febrile", []),
        ("Afebrile, mild", "MI", []),
        ("Stage 4 disease", "stage 3 disease", []),
        ("Any note.", "...", []),
    ],
)
def test_matches_the_words_and_nothing_else(note, quote, words):
    assert quoted(note, quote) == words


@given(st.text(), st.text(max_size=4))
def test_a_match_begins_with_the_quote(note, quote):
    assert all(fold(words).startswith(fold(quote)) for words in quoted(note, quote))


@given(st.lists(st.text("abcé1", min_size=1), min_size=1), st.data())
def test_any_run_of_words_is_found(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    assert quoted(", ".join(words), " ".join(words[start : start + 3]).upper())
