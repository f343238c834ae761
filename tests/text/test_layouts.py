"""Layout does not change meaning."""

import random
import re
import runpy
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treecoder import Coder
from treecoder.text import Document, Mention, Patient

LAYOUTS = runpy.run_path(str(Path(__file__).parents[2] / "eval" / "layout_changes.py"))["LAYOUTS"]
MARK = re.compile(r"\[([^|\[\]]+)\|(\w+)\]")
ASSERTIONS = Path(__file__).with_name("assertions.txt").read_text(encoding="utf-8").splitlines()[1:]

SECTIONS = {
    "Chief Complaint": ["Cough", "Follow-up of several problems."],
    "History of Present Illness": [
        "The patient is a 61-year-old man who has had a cough for a week. He denies fever, chest pain or hemoptysis."
    ],
    "Past Medical History": ["Glaucoma\nPsoriasis", "- Glaucoma\n- Psoriasis\n- Migraine"],
    "Family History": ["His mother had colon cancer.", "Mother: stroke\nFather: epilepsy"],
    "Review of Systems": ["Negative for dysuria, melena and syncope.", "No rash\nNo dizziness"],
    "Physical Exam": ["Lungs: clear, with no wheezing.\nHeart: no murmur."],
}
PROBLEMS = ["Type 2 diabetes", "Non-Hodgkin lymphoma", "Hypothyroidism", "Acute bronchitis", "Osteoporosis", "Gout"]
PLANS = ["Continue the same dose.", "He will call if he has any bleeding or jaundice.", "No sign of pneumonia."]


@cache
def coder():
    return Coder(profile="outpatient")


def invent(seed):
    """A note in one of the usual styles, and the names of its problems."""
    draw = random.Random(seed)
    head = draw.choice(["{}:\n", "{}: ", "{}\n", "{}\n\n"]).format
    case = draw.choice([str, str.upper])
    item = draw.choice(
        ["{0}. {1}: {2} {3}", "# {1}\n{2} {3}", "{1}.\n• {2}\n• {3}", "{1}\n- {2}\n- {3}", "{1}\n{2} {3}"]
    )
    problems = draw.sample(PROBLEMS, 3)
    parts = [head(case(name)) + draw.choice(bodies) for name, bodies in SECTIONS.items() if draw.random() < 0.7]
    items = (item.format(number, name, *draw.sample(PLANS, 2)) for number, name in enumerate(problems, 1))
    return "\n\n".join([*parts, head(case("Assessment and Plan")) + "\n\n".join(items)]), problems


def mention_of(text, words):
    document = Document(text)
    start = document.text.index(words)
    return Mention(document, start, start + len(words))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_codes_and_problems_outlast_the_layout(layout):
    for seed in range(30):
        note, problems = invent(seed)
        text = LAYOUTS[layout](note)
        codes = coder().code(text).codes
        assert {code.code for code in codes} == {code.code for code in coder().code(note).codes}, text
        assert all(text[span.start : span.end] == span.text for code in codes for span in code.evidence)
        sentences = [mention_of(text, name).sentence for name in problems]
        assert all(sentence.opens_line and sentence.section == "assessment" for sentence in sentences), text
        under = [sentence.problem for sentence in Document(text).sentences if sentence.start >= sentences[0].start]
        assert set(under) == {sentence.problem for sentence in sentences}, text


@pytest.mark.parametrize("case", ASSERTIONS)
def test_assertion(case):
    note = MARK.sub(r"\1", case).replace("\\n", "\n")
    for layout in ("as written", "one line", "wrapped at 40"):
        found = {words: mention_of(LAYOUTS[layout](note), words).status for words, _ in MARK.findall(case)}
        assert found == dict(MARK.findall(case)), layout


@pytest.mark.parametrize(
    ("note", "code"),
    [
        ("Assessment: osteo-\nporosis.", "M81.0"),
        ("Assessment: pneumo-\nnia.", "J18.9"),
        ("Assessment: Fracture of the R \nfemoral neck.", "S72.001A"),
        ("Right distal radius fracture, no open wound.", "S52.501A"),
        ("Right clavicle fracture, follow up with ortho in 2 weeks.", "S42.001A"),
        ("Right clavicle fracture, at risk of nonunion.", "S42.001A"),
        ("Follow-up of right clavicle fracture.", "S42.001D"),
    ],
)
def test_code(note, code):
    assert [each.code for each in coder().code(note).codes] == [code]


@pytest.mark.parametrize(
    ("note", "patient"),
    [
        ("A 62-year-old man.", Patient(62, "male")),
        ("71M with cough", Patient(71, "male", is_certain=False)),
        ("Tmax 102 F with rigors.", Patient()),
        ("Walks 50 m with a cane. She is an 80 yo woman.", Patient(80, "female")),
    ],
)
def test_patient(note, patient):
    assert Document(note).patient == patient


@pytest.mark.parametrize(
    ("note", "kind", "section", "heading"),
    [
        ("gout", "visit", "body", ""),
        ("AXIS III: gout", "visit", "assessment", "axis iii"),
        ("Hospital Course: well. Discharge Diagnosis: gout", "discharge", "diagnoses", "discharge diagnosis"),
        ("ANESTHESIA: Local. POSTOPERATIVE DIAGNOSIS: gout", "operative", "diagnoses", "postoperative diagnosis"),
        ("REASON FOR EXAM: gout. TECHNIQUE: Two views.", "radiology", "complaint", "reason for exam"),
        ("GROSS DESCRIPTION: A nodule of gout.", "pathology", "results", "gross description"),
        ("HPI: Foot pain. ED COURSE: Treated for gout.", "emergency", "course", "ed course"),
    ],
)
def test_kind_and_heading(note, kind, section, heading):
    mention = mention_of(note, "gout")
    assert (mention.document.kind, mention.section, mention.sentence.heading) == (kind, section, heading)


PIECES = [
    "no ",
    "gout",
    ". ",
    ".",
    ":",
    "\n",
    "\r\n",
    "- ",
    "-",
    "1. ",
    "2. ",
    "PMH",
    " Plan ",
    "**",
    "# ",
    "[ ]",
    "[x] ",
]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, " ", "No ", "(", "?"]) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_is_read_in_order_and_keeps_its_offsets(text):
    document = Document(text)
    edges = [edge for sentence in document.sentences for edge in sentence[:2]]
    assert edges == sorted(edges)
    assert sum(document.text[each.start : each.end].count("gout") for each in document.sentences) >= text.count("gout")
    for found in re.finditer("gout", document.text):
        assert Mention(document, *found.span()).status
        assert document.evidence(*found.span()).text.startswith("g")
