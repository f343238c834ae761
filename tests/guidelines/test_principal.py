import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.guidelines import apply_guidelines
from treecoder.guidelines.principal import rank_codes
from treecoder.profiles import PROFILES
from treecoder.questions import Case, Verdict
from treecoder.text import Document, Mention

WORDS = {
    "hypertension": "I10",
    "pneumonia": "J18.9",
    "sepsis": "A41.9",
    "cellulitis": "L03.90",
    "acute kidney injury": "N17.9",
    "acute systolic heart failure": "I50.21",
    "GERD": "K21.9",
    "gout": "M10.9",
    "asthma": "J45.909",
    "insomnia": "G47.00",
    "former smoker": "Z87.891",
    "annual physical": "Z00.00",
}


def coded(text, ontology, profile="inpatient"):
    document = Document(text)
    verdicts = [
        Verdict(0.9, ontology[code], "present", (Mention(document, *match.span()),))
        for words, code in WORDS.items()
        for match in re.finditer(words, text, re.IGNORECASE)
    ]
    return apply_guidelines(Case(document, ontology, PROFILES[profile], 0.5), verdicts)


def ranked(codes, ontology):
    return [node.code for node in rank_codes([ontology[code] for code in codes], ontology)]


@pytest.mark.parametrize(
    ("text", "profile", "first"),
    [
        ("Discharge diagnoses:\nCellulitis\nPneumonia", "inpatient", "L03.90"),
        ("Discharge diagnoses:\nPneumonia\nCellulitis", "inpatient", "J18.9"),
        ("Secondary diagnoses:\nPneumonia\n\nPrincipal diagnosis:\nGout", "inpatient", "M10.9"),
        ("Discharge diagnoses:\nPneumonia\nSepsis", "inpatient", "A41.9"),
        ("Discharge diagnoses:\nAcute systolic heart failure\nPneumonia\nHypertension", "inpatient", "I11.0"),
        ("Hospital course:\nA man with GERD and gout was admitted for acute kidney injury.", "inpatient", "N17.9"),
        ("Assessment:\n1. Hypertension\n2. Cellulitis", "outpatient", "I10"),
        ("Chief complaint: insomnia\n\nAssessment:\nAsthma and insomnia.", "outpatient", "G47.00"),
        ("Assessment:\nA man with asthma who presents with a rash.\n1. Gout\n2. Asthma", "outpatient", "M10.9"),
        ("Assessment:\n1. Gout\n2. Annual physical", "outpatient", "Z00.00"),
    ],
)
def test_the_note_says_what_comes_first(ontology, text, profile, first):
    result = coded(text, ontology, profile)
    assert result.principal[0] == result.codes[0].code == first


def test_five_are_offered_and_none_under_mentions(ontology):
    text = "Assessment: pneumonia, cellulitis, GERD, gout, asthma, insomnia, former smoker."
    assert len(coded(text, ontology).principal) == 5
    assert coded(text, ontology, "mentions").principal == []
    assert coded("Former smoker.", ontology).principal == []


@pytest.mark.parametrize(
    ("codes", "first", "barred"),
    [
        ("R65.21 J18.9 A41.9 N17.9", "A41.9", "R65.21"),
        ("I50.23 N18.4 I13.0 E78.5", "I13.0", "I50.23 N18.4"),
        ("F02.80 G30.9", "G30.9", "F02.80"),
        ("W19.XXXA S72.001A Z79.01 I10", "S72.001A", "W19.XXXA Z79.01"),
        ("B96.20 N39.0 Z68.41 E66.01", "N39.0", "B96.20 Z68.41"),
        ("J18.9 O99.513 Z3A.30", "O99.513", "Z3A.30"),
        ("P22.1 Z38.00", "Z38.00", ""),
        ("C50.911 Z51.11", "Z51.11", ""),
        ("J12.82 J96.01 U07.1", "U07.1", "J12.82"),
        ("T45.1X5A D70.1 Z59.00", "D70.1", "T45.1X5A Z59.00"),
        ("A41.9 T81.44XA", "T81.44XA", "A41.9"),
    ],
)
def test_the_codes_alone_say_what_comes_first(ontology, codes, first, barred):
    offered = ranked(codes.split(), ontology)
    assert offered[0] == first
    assert not set(offered) & set(barred.split())


@given(st.integers())
def test_order_plays_no_part(ontology, seed):
    pool = "A41.9 J18.9 I50.23 I11.0 N17.9 E11.22 N18.4 D63.1 K21.9 I10 E78.5 Z79.4 L03.90 R55 S72.001A".split()  # noqa: SIM905
    codes = random.Random(seed).sample(pool, 8)
    assert ranked(codes, ontology) == ranked(sorted(codes), ontology)
