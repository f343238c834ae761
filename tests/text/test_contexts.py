"""Model-written cases of the words around a mention, and of misspellings."""

import pytest

from treecoder.text.document import Document
from treecoder.text.mention import Mention
from treecoder.text.words import normaliser


@pytest.mark.parametrize(
    ("text", "words", "context", "holds"),
    [
        ("New left breast cancer. History of right breast cancer, cured.", "breast cancer", "eradicated", False),
        ("Lung cancer. Her melanoma is in remission.", "Lung cancer", "eradicated", False),
        ("Breast cancer. S/p left mastectomy, no recurrence.", "Breast cancer", "eradicated", True),
        ("Colon cancer. The cancer is in remission.", "Colon cancer", "eradicated", True),
        ("Colon cancer, all therapy completed.", "Colon cancer", "eradicated", True),
        ("Seen after curative excision of melanoma.", "melanoma", "eradicated", True),
        ("Melanoma, scheduled for curative excision.", "Melanoma", "eradicated", False),
        ("Newly diagnosed lung cancer and a melanoma excised in 2008.", "melanoma", "under treatment", False),
        ("Tibia fracture, open or closed not stated.", "Tibia fracture", "open", False),
        ("Tibia fracture, open.", "Tibia fracture", "open", True),
    ],
)
def test_context(text, words, context, holds):
    start = text.index(words)
    assert bool(Mention(Document(text), start, start + len(words)).says(context)) is holds


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("athsma", "asthma"),
        ("pancreatitus", "pancreatitis"),
        ("diverticulits", "diverticulitis"),
        ("osteoperosis", "osteoporosis"),
        ("pylonephritis", "pyelonephritis"),
        ("thrombosus", "thrombosis"),
        ("diabeties", "diabetes"),
        ("hyportension", "hyportension"),
    ],
)
def test_misspelling(written, meant):
    assert {word.form for word in normaliser().words(written)} == {meant}


@pytest.mark.parametrize("form", ["( ) Gout\n(X) Ileus", "___ Gout\n_X_ Ileus", "○ Gout\n◉ Ileus"])
def test_boxes(form):
    assert Document(form).text.split() == ["☐", "Gout", "☒", "Ileus"]


@pytest.mark.parametrize("table", ["Gout\tNo\nIleus\tYes", "| Ileus | Yes |\n| Gout | No |", "Gout\tNo\tIleus\tYes"])
def test_answers_in_cells(table):
    document = Document(table)
    starts = {name: document.text.index(name) for name in ("Gout", "Ileus")}
    assert [Mention(document, at, at + len(name)).status for name, at in starts.items()] == ["negated", "present"]
