import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.result import Status
from treecoder.text import Document, Mention, Patient, is_english
from treecoder.text.layout import LONGEST_SENTENCE

MARK = re.compile(r"\[([^|\]]+)\|(\w+)\]")
CASES = Path(__file__).with_name("statuses.txt").read_text(encoding="utf-8").splitlines()[1:]


def section_of(text, words):
    document = Document(text)
    start = document.text.index(words)
    return Mention(document, start, start + len(words)).section


def sentences_of(document):
    return [document.text[sentence.start : sentence.end] for sentence in document.sentences]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("recase", [str, str.upper])
def test_status(case, recase):
    case = case.replace("\\n", "\n")
    document = Document(recase(MARK.sub(r"\1", case)))
    assert MARK.search(case)
    for mark in MARK.finditer(case):
        start = len(Document(MARK.sub(r"\1", case[: mark.start()])).text)
        mention = Mention(document, start, start + len(mark[1]))
        assert mention.words == mark[1].lower().replace("\n", " ")
        assert mark[2] in {mention.status, *mention.cues}, (mark[1], mention.cues)


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("gout", "body"),
        ("ASSESSMENT AND PLAN\n\n1. gout", "assessment"),
        ("A/P: gout", "assessment"),
        ("**Assessment & Plan:**\ngout", "assessment"),
        ("## Discharge Diagnoses\n- gout", "diagnoses"),
        ("Feels well. Past Medical History: gout", "past"),
        ("Discharge Diagnosis:\nPrimary:\nasthma\n\nSecondary:\ngout", "diagnoses"),
        ("PHYSICAL EXAM\n\nNECK\nsupple\n\nSKIN\ngout", "exam"),
        ("PHYSICAL EXAM\n\nwell\n\nMY THOUGHTS\ngout", "body"),
        ("Results:\nIMPRESSION: gout\n\nBrief Hospital Course:\nwell", "results"),
        ("RESULTS\n\nnormal\n\nIMPRESSION\n\ngout\n\nPLAN\n\nrest", "assessment"),
        ("Allergies: penicillin\ngout", "body"),
        ("HPI: well\nMRI of the foot: gout", "results"),
        ("HPI: well\nNeurologic exam: gout", "exam"),
        ("Hospital course:\nwell\nMRI: gout", "course"),
        ("CT A/P: gout", "results"),
        ("She is well. My impression is that she has gout.", "assessment"),
        ("Allergies:\r\npenicillin\r\ngout", "allergies"),
    ],
)
def test_section(text, section):
    assert section_of(text, "gout") == section


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Seen by Dr. Lee. Has E. coli sepsis.", ["Seen by Dr. Lee.", "Has E. coli sepsis."]),
        ("Has hepatitis C. No fever.", ["Has hepatitis C.", "No fever."]),
        ("CKD stage 3. Gout.", ["CKD stage 3.", "Gout."]),
        ("- asthma\n- gout", ["asthma", "gout"]),
        ("He was admitted with acute kidney\ninjury.", ["He was admitted with acute kidney injury."]),
    ],
)
def test_sentences(text, sentences):
    assert sentences_of(Document(text)) == sentences


@pytest.mark.parametrize(
    ("text", "patient"),
    [
        ("A 62-year-old right-handed man.", Patient(62, "male")),
        ("45 yo F with cough", Patient(45, "female")),
        ("71M with cough", Patient(71, "male", is_certain=False)),
        ("6-month-old girl", Patient(0.5, "female")),
        ("Age: 80  Sex: F", Patient(80, "female")),
        ("Term female infant born at 40 weeks to a 27 yo G1.", Patient(0, is_certain=False)),
        ("Delivered a term infant, born at noon.", Patient()),
        ("Her 5-year-old son is well. Temp 101 F.", Patient()),
    ],
)
def test_patient(text, patient):
    assert Document(text).patient == patient


PIECES = [
    "no ",
    "gout",
    ". ",
    ":",
    "\n",
    "\r\n",
    "- ",
    "1. ",
    "2. ",
    "PMH",
    "FH:",
    " mother ",
    "(",
    ")",
    "?",
    "İ",
    ", ",
    " ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_is_read_in_order_and_loses_no_condition(text):
    document = Document(text)
    edges = [edge for sentence in document.sentences for edge in (sentence.start, sentence.end)]
    assert edges == sorted(edges)
    assert sum(sentence.count("gout") for sentence in sentences_of(document)) == document.text.count("gout")
    assert document.text.count("gout") >= text.count("gout")
    assert {Mention(document, at, at + 1).status for at in range(len(document.text))} <= set(get_args(Status))


def test_a_note_without_punctuation_is_cut_between_words():
    sentences = sentences_of(Document("no fever " * 2000))
    assert all(len(sentence) <= LONGEST_SENTENCE for sentence in sentences)
    assert {word for sentence in sentences for word in sentence.split()} == {"no", "fever"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "HTN, CKD4, T2DM",
        "metformin 500 mg bid\nlisinopril 10 mg\nlevothyroxine 50 μg",
        "De Quervain tenosynovitis",
        "Ménière disease, Sjögren syndrome, café au lait spots",
        "LE edema, DES to LAD, EST neg, LA enlargement, AL amyloid",
        "s/p Roux-en-Y, de novo lesion",
    ],
)
def test_english_passes(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Paciente con hipertensión arterial.",
        "Dolor abdominal y fiebre.",
        "Le patient présente une pneumonie.",
        "Der Patient hat Diabetes mellitus Typ 2.",
        "Paciente com dor torácica.",
        "Paziente con polmonite.",
        "Patiënt heeft koorts.",
        "Пациент с гипертонией.",
        "患者有高血压",
    ],
)
def test_other_languages_are_caught(text):
    assert not is_english(text)
