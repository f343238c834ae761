import csv
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treecoder import Coder
from treecoder.guidelines.admission import is_exempt
from treecoder.ontology import load_ontology
from treecoder.runs.formats import WRITERS
from treecoder.text import Document, Mention
from treecoder.text.poa import statements

ULCER = "L89.153"


@pytest.fixture(scope="module")
def coder():
    return Coder()


def indicators(result):
    return {code.code: code.poa for code in result.codes}


def summary(ulcer):
    return f"Discharge diagnoses:\n1. Pneumonia.\n2. Stage 3 sacral pressure ulcer{ulcer}\n3. Hypertension."


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        (".", "Y"),
        (", present on admission.", "Y"),
        (" (POA).", "Y"),
        (", not present on admission.", "N"),
        (", POA: no.", "N"),
        (" (non-POA).", "N"),
        (", hospital-acquired.", "N"),
        (", which developed on hospital day 5.", "N"),
        (", POA status unknown.", "U"),
        ("; unable to determine whether it was present on admission.", "W"),
        (". I am unable to say whether it was present on admission.", "W"),
    ],
)
def test_the_providers_word_gives_the_indicator_of_that_code_alone(coder, told, expected):
    assert indicators(coder.code(summary(told))).items() >= {"J18.9": "Y", ULCER: expected, "I10": "Y"}.items()


def test_a_course_tells_what_came_later(coder):
    result = coder.code(
        "History of present illness: She came in with cholecystitis and acute kidney injury.\n\n"
        "Hospital course: She underwent cholecystectomy. On the third day she developed delirium, which was treated "
        "with haloperidol. Levothyroxine was continued for hypothyroidism.\n\n"
        "Discharge diagnoses:\n1. Acute cholecystitis.\n2. Acute kidney injury.\n3. Delirium.\n4. Hypothyroidism."
    )
    [later] = [code for code in result.codes if code.poa != "Y"]
    assert (later.evidence[0].text, later.poa, later.reasons[-1].guideline) == ("delirium", "N", "Appendix I")
    assert len(result.codes) == 4


def test_a_combination_code_is_late_if_one_of_its_parts_is(coder):
    documents = [
        {"kind": "H&P", "date": "2026-11-01", "text": "Assessment:\n1. Cellulitis of left leg.\n2. COPD, stable."},
        {"kind": "Progress note", "date": "2026-11-05", "text": "Overnight he developed a COPD exacerbation."},
        {"kind": "Discharge summary", "text": "Diagnoses:\n1. Cellulitis of left leg.\n2. COPD exacerbation."},
    ]
    assert indicators(coder.code(documents=documents)) == {"L03.116": "Y", "J44.1": "N"}


def test_a_later_statement_replaces_an_earlier_one(coder):
    documents = [
        {"kind": "Discharge summary", "text": summary(", not present on admission.")},
        {"kind": "Addendum", "text": "The stage 3 sacral pressure ulcer was present on admission."},
    ]
    assert indicators(coder.code(documents=documents))[ULCER] == "Y"


def test_an_organism_goes_with_its_infection(coder):
    text = "Discharge diagnoses:\n1. Heart failure.\n2. UTI, not present on admission, due to E. coli."
    assert indicators(coder.code(text)) == {"I50.9": "Y", "N39.0": "N", "B96.20": "N"}


@pytest.mark.parametrize("code", ["Z79.4", "Z87.891", "I25.2", "Q21.10", "S72.001D", "T81.41XS", "Z37.0", "QA1.71"])
def test_exempt_codes(code):
    assert is_exempt(load_ontology()[code])


@pytest.mark.parametrize("code", ["Z66", "Z21", "I10", "S72.001A", "S72.001B", "W19.XXXA", "Y83.1", "M48.40XD"])
def test_codes_that_are_not_exempt(code):
    assert not is_exempt(load_ontology()[code])


def test_only_a_stays_codes_that_are_not_exempt_have_one(coder):
    text = "Discharge diagnoses: Pneumonia. Old myocardial infarction."
    assert indicators(coder.code(text)) == {"J18.9": "Y", "I25.2": None}
    for profile in ("outpatient", "mentions"):
        assert set(indicators(Coder(profile=profile).code(text)).values()) == {None}


def test_a_table_shows_it_beside_the_document_and_the_query(coder, tmp_path):
    result = coder.code(documents=[{"id": "ds", "text": summary(", not POA.") + "\n4. Malnutrition.\n5. Urosepsis."}])
    with (tmp_path / "out.csv").open("wb") as file:
        WRITERS["csv"]([result], file)
    rows = {row["code"]: row for row in csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())}
    assert (rows[ULCER]["poa"], rows[ULCER]["documents"], rows[ULCER]["queries"]) == ("N", "ds", "")
    assert "severity" in rows["E46"]["queries"]
    assert "Urosepsis" in rows["J18.9"]["queries"]


def test_what_arose_in_the_stay_is_not_the_principal_diagnosis(coder):
    result = coder.code("Discharge diagnoses:\n1. Pulmonary embolism (non-POA).\n2. Cellulitis of left leg.")
    assert list(indicators(result).items()) == [("L03.116", "Y"), ("I26.99", "N")]
    assert result.principal == ["L03.116"]


@pytest.mark.parametrize(
    ("diagnoses", "expected"),
    [
        ("Pneumonia (POA), acute kidney injury (not POA), gout (POA).", "YNY"),
        ("Pneumonia, acute kidney injury (unable to determine if POA), gout.", "YWY"),
        ("Pneumonia.\n2. Acute kidney injury POA: No\n3. Gout.", "YNY"),
        ("Pneumonia.\n2. Acute kidney injury POA-N\n3. Gout.", "YNY"),
        ("Pneumonia.\n2. Acute kidney injury, creatinine 2.4; NPOA.\n3. Gout.", "YNY"),
        ("Pneumonia.\n2. Acute kidney injury. Not present on admission.\n3. Gout.", "YNY"),
        ("Pneumonia.\n2. Acute kidney injury, not felt to be present on admission.\n3. Gout.", "YNY"),
        ("Pneumonia.\n2. Acute kidney injury (POA: unable to determine).\n3. Gout.", "YWY"),
        ("Pneumonia.\n2. Acute kidney injury, clinically undetermined cause.\n3. Gout.", "YYY"),
        ("Pneumonia.\n2. Gout.\n3. On hospital day 4 he developed acute kidney injury, daughter (POA) aware.", "YNY"),
        ("Pneumonia.\n\nNot present on admission:\n- Acute kidney injury\n- Gout", "YNN"),
        ("Pneumonia.\n2. Gout.\n\nHospital-acquired conditions: acute kidney injury.", "YNY"),
    ],
)
def test_a_statement_reaches_its_own_item_or_the_list_under_it(coder, diagnoses, expected):
    found = indicators(coder.code(f"Discharge diagnoses:\n1. {diagnoses}"))
    assert "".join(found.get(code, "-") for code in ("J18.9", "N17.9", "M10.9")) == expected


def test_a_statement_inside_a_models_quote_counts():
    text = "Discharge diagnoses:\n1. Pneumonia.\n2. Acute kidney injury, not POA."
    document = Document(text)
    quoted = Mention(document, text.index("Acute"), len(text) - 1)
    assert [(each.indicator, each.about) for each in statements(document, [quoted])] == [("N", [quoted])]


def test_a_nurse_does_not_overrule_the_provider(coder):
    documents = [
        {"kind": "Discharge summary", "text": summary(", not POA.")},
        {"kind": "Nursing note", "text": "Stage 3 sacral pressure ulcer POA."},
    ]
    assert indicators(coder.code(documents=documents))[ULCER] == "N"


@pytest.mark.parametrize("column", ["discharge_date", "date"])
def test_one_date_on_every_document_does_not_make_them_the_first_days(coder, column):
    texts = "Assessment: Pneumonia.", "Assessment: Pneumonia. Overnight he developed acute kidney injury."
    assert indicators(coder.code(documents=[{"text": text, column: "2026-11-09"} for text in texts]))["N17.9"] == "N"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["gout", "poa", "not", "no", ":", ".", ",", "\n", "- ", "unable if", "on admission"])))
def test_any_statement_is_about_conditions_that_were_given(words):
    document = Document(" ".join(words))
    gouts = [Mention(document, *found.span()) for found in re.finditer("gout", document.lower)]
    for each in statements(document, gouts):
        assert each.indicator in "YNUW"
        assert set(each.about) <= set(gouts)


def test_a_strategy_that_quotes_nothing_gets_the_providers_word_too():
    def model(messages, schema):
        return json.dumps({"codes": [{"code": code, "description": load_ontology()[code].title} for code in expected]})

    expected = {"J18.9": "Y", "N17.9": "N"}
    text = "Discharge diagnoses:\n1. Pneumonia.\n2. Acute kidney injury, not POA."
    assert indicators(Coder(model=model, strategy="direct", cache=False).code(text)) == expected
