import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.ontology.titles import wordings
from treecoder.text.abbreviations import read_short_forms
from treecoder.text.words import normaliser
from treecoder.wordlists import expand, read_rows

NORMALISER = normaliser()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("renal calculi", "nephrolithiasis"),
        ("enlarged liver and spleen", "hepatosplenomegaly"),
        ("oesophageal tumours", "neoplasm of the esophagus"),
        ("CKD stage IV", "chronic kidney disease, stage 4"),
        ("Sjögren’s", "sjogren"),
        ("Me\u0301nie\u0300re disease", "Meniere disease"),
        ("non-ischemic", "nonischaemic"),
    ],
)
def test_wordings_of_one_condition_read_alike(one, other):
    assert NORMALISER.concepts(one) == NORMALISER.concepts(other)


@pytest.mark.parametrize(("one", "other"), [("mucositis", "mucosa"), ("malaria", "malar"), ("mets", "met")])
def test_words_that_only_share_a_stem_stay_apart(one, other):
    assert NORMALISER.concepts(one) != NORMALISER.concepts(other)


def test_a_short_form_takes_the_meaning_that_its_cues_give_or_none():
    assert NORMALISER.concepts("multiple sclerosis") <= NORMALISER.concepts("relapsing MS")
    assert NORMALISER.concepts("mitral stenosis") <= NORMALISER.concepts("rheumatic MS")
    assert NORMALISER.concepts("MS") == {"ms"}


def test_no_short_form_is_its_own_cue():
    forms = read_short_forms()
    assert [short for short, meanings in forms.items() for each in meanings if short.lower() in each.cues] == []


PIECES = [*"ae /-.,'’ß4İ\n\u0301", "CKD", "type ", "stage ", "hepatitis ", "non-", "s/p ", "left and ", "due to "]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_words_lie_in_order_within_any_text(text):
    words = NORMALISER.words(text)
    assert all(0 <= word.start < word.end <= len(text) and word.concept for word in words)
    assert [word.start for word in words] == sorted(word.start for word in words)


@pytest.mark.parametrize(
    ("title", "reading"),
    [
        ("Embolism and thrombosis of renal vein", "thrombosis of renal vein"),
        ("Acute and subacute endocarditis, unspecified", "Acute endocarditis"),
        ("Flail joint, ankle and foot", "Flail joint, foot"),
    ],
)
def test_and_in_a_title_means_or(title, reading):
    assert NORMALISER.concepts(reading) in map(NORMALISER.concepts, wordings(title))


def test_every_code_in_the_lexicon_exists(ontology):
    codes = [code for code, _ in read_rows("lexicon/conditions/*.txt")]
    codes += [code for _, listed in read_rows("lexicon/neoplasm-sites.txt") for code in listed.split()]
    assert [code for code in codes if code != "-" and code not in ontology] == []


def test_no_phrase_is_both_a_condition_and_not_one():
    said = {True: {}, False: {}}
    for code, listed in read_rows("lexicon/conditions/*.txt"):
        for phrase in expand(listed):
            said[code == "-"][frozenset(word.form for word in NORMALISER.words(phrase))] = phrase
    assert [phrase for forms, phrase in said[True].items() if forms in said[False]] == []
