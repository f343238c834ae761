import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treecoder import code_note
from treecoder.text import Document
from treecoder.text.normalise import Normalised

ODD = [
    *"\r\n\t\f\u00a0\u00ad\u200b\ufeff\u2011\u2013\u2028ﬁﬄＡİß😀-<>&;\\ ",
    *["\r\n", "\\n", "\\r\\n", "\\t", "-\n", "\u00ad\n", "<b>", "</p>", "<br />\n", "<td>", '<a href="x">'],
    *["&amp;", "&nbsp;", "&shy;", "&#64257;", "&#304;", "&#1;", "&fjlig;", "&nope;"],
]
NOISE = st.lists(st.sampled_from(ODD) | st.text("abn", max_size=3) | st.text(max_size=2), max_size=15).map("".join)


@pytest.mark.parametrize(
    ("source", "text", "words", "cited"),
    [
        ("x.\r\nGout\r\n", "x.\nGout\n", "Gout", "Gout"),
        ("atrial ﬁbrillation", "atrial fibrillation", "fibrillation", "ﬁbrillation"),
        ("<b>Has</b>&nbsp;<i>go\u00adut</i>", "Has gout", "gout", "go\u00adut"),
        ("\ufeffnon\u2011healing ulcer", "non-healing ulcer", "non-healing", "non\u2011healing"),
        ("one\\nchest&#160;pain", "one\nchest pain", "chest pain", "chest&#160;pain"),
    ],
)
def test_plain_words_lead_back_to_the_note_s_own(source, text, words, cited):
    document = Document(source)
    assert document.text == text
    assert document.evidence(text.index(words), text.index(words) + len(words)).text == cited


@given(NOISE)
@settings(max_examples=400)
def test_spans_lie_in_order_within_the_source(source):
    normalised = Normalised(source)
    length = len(normalised.text)
    characters = [normalised.source_span(at, at + 1) for at in range(length)]
    assert all(0 <= start < end <= len(source) for start, end in characters)
    assert all(edges == tuple(sorted(edges)) for edges in zip(*characters, strict=True))
    for start in range(length + 1):
        empty = normalised.source_span(start, start)
        assert 0 <= empty[0] == empty[1] <= len(source)
        for end in range(start + 1, length + 1):
            assert normalised.source_span(start, end) == (characters[start][0], characters[end - 1][1])


@given(NOISE)
@settings(max_examples=400)
def test_lower_case_moves_no_offset(source):
    document = Document(source)
    assert len(document.lower) == len(document.text)


@given(NOISE, NOISE)
@settings(max_examples=400)
def test_plain_words_amid_any_noise_are_cited_exactly(before, after):
    document = Document(f"{before}. Q gout Q .{after}")
    start = document.text.index("Q gout Q") + 2
    evidence = document.evidence(start, start + 4)
    assert (evidence.start, evidence.end, evidence.text) == (len(before) + 4, len(before) + 8, "gout")


@given(
    NOISE, st.sampled_from([" ", "\u00a0", "&nbsp;", "</b> <b>", " \u200b"]), st.sampled_from(["fi", "ﬁ", "fi\u00ad"])
)
def test_evidence_is_the_note_s_own_text(noise, space, letters):
    words = f"atrial{space}{letters}brillation"
    note = f"The patient is here for {noise.replace(chr(0), '')}.\n\nAssessment: <b>{words}</b>."
    [evidence] = next(code.evidence for code in code_note(note).codes if code.code == "I48.91")
    assert note[evidence.start : evidence.end] == evidence.text == words
