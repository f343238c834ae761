import re

import pytest

from treecoder import Coder
from treecoder.guidelines.queries import queries
from treecoder.ontology import load_ontology
from treecoder.ontology.code_tables import table
from treecoder.result import Code
from treecoder.runs.render import TextTable
from treecoder.text import Document


@pytest.fixture(scope="module")
def coder():
    return Coder()


@pytest.mark.parametrize(
    ("diagnosis", "code", "left_open", "options"),
    [
        ("Systolic heart failure", "I50.20", "the acuity", "I50.21 I50.22 I50.23"),
        ("CKD stage 3", "N18.30", "the stage", "N18.31 N18.32"),
        ("Distal radius fracture", "S52.509A", "the side", "S52.501A S52.502A"),
        ("Sacral pressure ulcer", "L89.159", "the stage", "L89.150 L89.151 L89.152 L89.153 L89.154 L89.156"),
        ("Urosepsis", None, "which condition", "A41.9 N39.0 R78.81"),
    ],
)
def test_a_query_quotes_the_note_and_offers_the_trees_options(coder, diagnosis, code, left_open, options):
    [query] = coder.code(f"Discharge diagnosis: {diagnosis}.").queries
    assert (query.code, [option.code for option in query.options]) == (code, options.split())
    assert left_open in query.text
    assert f'"{query.evidence[0].text}"' in query.text
    assert not re.search(r"\b(?:M?CC|DRG|HCC)\b", query.text)


@pytest.mark.parametrize(
    "text",
    [
        "Discharge diagnoses: Chronic diastolic heart failure. CKD stage 4. Left knee osteoarthritis.",
        "Discharge diagnosis: Hypertension. No heart failure, and no urosepsis.",
        "Urosepsis. Sepsis was treated with ceftriaxone.",
    ],
)
def test_nothing_is_asked_of_what_is_told_or_denied(coder, text):
    result = coder.code(text)
    assert result.codes
    assert not result.queries


def test_another_document_can_answer_it(coder):
    documents = ["Assessment: Heart failure.", "Assessment: Acute diastolic heart failure."]
    assert coder.code(documents=documents[:1]).queries
    assert not coder.code(documents=documents).queries


def test_mentions_asks_nothing():
    assert not Coder(profile="mentions").code("Heart failure.").queries


@pytest.mark.parametrize("release", ["2026-04", "2027"])
def test_every_listed_code_gets_a_choice_of_billable_codes(release):
    ontology = load_ontology(release)
    for _, terms in table("queries"):
        for code in terms.partition(">")[0].replace("-", " ").split():
            [query] = queries([Code(code=code, description="it", score=1)], Document(""), ontology)
            assert all(ontology[option.code].billable and option.code != code for option in query.options)


def test_the_terminal_shows_the_options_on_request(coder):
    result = coder.code("Discharge diagnosis: CHF.")
    plain, explained = ("\n".join(TextTable(120, explain, styled=False).lines(result)) for explain in (False, True))
    assert 'the type and acuity of "CHF"' in plain
    assert "I50.33" in explained
    assert "I50.33" not in plain
