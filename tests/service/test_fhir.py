import copy
import json
from base64 import b64encode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from treecoder.errors import InputError
from treecoder.result import Code, Evidence, Option, Query, Result
from treecoder.service.fhir.bundle import PRESENT_ON_ADMISSION, coded_bundle
from treecoder.service.fhir.chart import read_chart
from treecoder.service.fhir.resources import Overrides, Submission

SUBMISSION = TypeAdapter(Submission)
PATIENT = {"resourceType": "Patient", "id": "p", "gender": "female", "birthDate": "1960-11-03"}
STAY = {
    "resourceType": "Encounter",
    "id": "e",
    "status": "finished",
    "class": {"code": "IMP"},
    "period": {"start": "2026-11-02T08:00:00-05:00", "end": "2026-11-06T12:00:00-05:00"},
}


def attachment(text, kind="text/plain", encoding="utf-8"):
    return {"attachment": {"contentType": kind, "data": b64encode(text.encode(encoding)).decode()}}


def document(*content, **elements):
    return {
        "resourceType": "DocumentReference",
        "id": "d",
        "status": "current",
        "subject": {"reference": "Patient/p"},
        "content": list(content) or [attachment("Assessment: gout.")],
    } | elements


def bundle(*resources, **elements):
    entries = [{"fullUrl": f"urn:oid:1.{number}", "resource": each} for number, each in enumerate(resources)]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries} | elements


def chart_of(sent, served=None, **overrides):
    return read_chart(SUBMISSION.validate_python(sent), Overrides(**overrides), served)


def test_a_bundle_gives_the_patient_the_dates_and_the_documents():
    summary = document(type={"coding": [{"display": "Discharge summary"}]}, date="2026-12-01T00:00:00Z")
    chart = chart_of(bundle(PATIENT, STAY, summary, document(status="superseded"), {"resourceType": "Composition"}))
    assert chart.request.model_dump(exclude_none=True) == {
        "documents": [
            {"id": "Entry 3", "text": "Assessment: gout.", "kind": "Discharge summary", "date": "2026-12-01T00:00:00Z"}
        ],
        "profile": "inpatient",
        "age": 65,
        "sex": "female",
        "date": "2026-11-06",
    }
    assert (chart.subject.reference, chart.encounter.reference) == ("Patient/p", "Encounter/e")
    assert ["Composition" in chart.warnings[0], "Entry 4" in chart.warnings[1]] == [True, True]


@pytest.mark.parametrize("address", ["urn:oid:1.0", "https://ehr.example/fhir/Patient/p/_history/2", "#p", None])
def test_the_subject_is_found_however_it_is_named(address):
    named = document(subject={"reference": address}, contained=[PATIENT])
    assert chart_of(bundle(PATIENT, named, named)).request.sex == "female"


def test_a_type_without_words_is_known_by_its_loinc_code():
    nursing = document(type={"coding": [{"code": "local-7"}, {"system": "http://loinc.org", "code": "34746-8"}]})
    assert chart_of(nursing).request.documents[0].kind == "Nursing note"


def test_another_patient_is_not_used():
    chart = chart_of(bundle(PATIENT | {"id": "mother"}, document()))
    assert (chart.request.sex, chart.request.age) == (None, None) and "not the documents' subject" in chart.warnings[0]


@pytest.mark.parametrize(("born", "age"), [("2026-11-02", "0 days"), ("2026-10", None), ("2026", None), ("1960", 65)])
def test_age_is_that_on_admission(born, age):
    assert chart_of(bundle(PATIENT | {"birthDate": born}, STAY, document())).request.age == age


def test_a_visit_is_coded_as_one_unless_somebody_chose():
    visit = bundle(STAY | {"class": {"code": "AMB"}}, document())
    assert chart_of(visit).request.profile == "outpatient"
    assert chart_of(visit, "inpatient").request.profile == "inpatient"
    assert chart_of(visit, "mentions", profile="inpatient").request.profile == "inpatient"
    with pytest.raises(InputError, match="relative"):
        chart_of(visit, "mentions")


@pytest.mark.parametrize(
    "content",
    [
        [attachment("Ménière disease")],
        [attachment("Ménière disease", 'Text/Plain; charset="ISO-8859-1"', "latin-1")],
        [attachment("Ménière disease", encoding="utf-16")],
        [attachment("<p>Another format</p>", "text/html"), attachment("Ménière disease")],
        [{"attachment": {"url": "Binary/b"}}],
    ],
)
def test_attachments(content):
    binary = {"resourceType": "Binary", "id": "b"} | attachment("Ménière disease")["attachment"]
    assert chart_of(bundle(document(*content), binary)).request.documents[0].text == "Ménière disease"


def test_attachments_of_one_type_are_all_read():
    assert chart_of(document(attachment("One."), attachment("Two."))).request.documents[0].text == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (document({"attachment": {"url": "https://ehr.example/note"}}), "No URL is fetched"),
        (document(attachment("One."), {"attachment": {"url": "Binary/two"}}), "No URL is fetched"),
        (document({"attachment": {"data": "Has gout."}}), "not base64"),
        (document(attachment("gout", "image/png")), "no attachment of plain text"),
        (document(attachment("é", "text/plain; charset=ascii")), "charset"),
        (document(docStatus="entered-in-error"), "in error"),
        (bundle(PATIENT), "DocumentReferences"),
        (bundle(document(), document(subject={"reference": "Patient/q"})), "one Patient"),
        (bundle(STAY, STAY | {"id": "f"}, document()), "one Encounter"),
        (bundle(document(), link=[{"relation": "next"}]), "one page of several"),
        (bundle(PATIENT | {"birthDate": "2027-01-01"}, STAY, document()), "after the date of care"),
    ],
)
def test_what_would_give_wrong_codes_is_refused(sent, cause):
    with pytest.raises(InputError, match=cause):
        chart_of(sent)


@given(st.data())
def test_a_damaged_bundle_is_read_or_refused(data):
    node = sent = copy.deepcopy(bundle(PATIENT, STAY, document(context={"encounter": [{"reference": "Encounter/e"}]})))
    key = "entry"
    while isinstance(node[key], dict | list) and data.draw(st.integers(0, 9)):
        node = node[key]
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    node[key] = data.draw(st.sampled_from([None, 1, [], {}, "#", "2026-13", "1000", "a\r\nb; charset=\0"]) | st.text())
    try:
        chart = chart_of(sent)
    except (InputError, ValidationError):
        return
    assert len(chart.request.documents) == 1


def validated(resources):
    from fhir.resources.R4B.bundle import Bundle

    assert not any(empty in json.dumps(resources) for empty in ("[]", "{}", "null", '""'))
    return [entry.resource for entry in Bundle.model_validate(resources).entry]


@pytest.mark.real
@pytest.mark.parametrize("sent", [bundle(STAY, document()), bundle(PATIENT, document(id=None, subject={}))])
def test_a_fhir_library_accepts_conditions_and_procedures(sent):
    evidence = [Evidence(start=12, end=16, text="gout", document="Entry 2")]
    result = Result(
        codes=[
            Code(code="M10.9", description="Gout", score=1, poa="N", status="uncertain", evidence=evidence),
            Code(code="Z79.4", description="Insulin", score=1, severity="CC", hcc=["38"]),
        ],
        principal=["M10.9"],
        procedures=[Code(code="0DTJ4ZZ", description="Resection of Appendix", score=1, evidence=evidence)],
        queries=[Query(code="M10.9", text="Which joint?", options=[Option(code="M10.06", description="Knee")])],
        truncated=True,
        release="2027",
        procedure_release="pcs-2027",
        signature="treecoder",
    )
    gout, insulin, operation, outcome = validated(coded_bundle(result, chart := chart_of(sent)))
    assert [each.coding[0].code for each in gout.category] == ["encounter-diagnosis", "principal", "N"]
    assert gout.category[2].coding[0].system == PRESENT_ON_ADMISSION and len(insulin.category) == 1
    assert (gout.verificationStatus.coding[0].code, gout.subject.reference) == ("provisional", "Patient/p")
    assert gout.evidence[0].detail[0].reference == operation.report[0].reference == chart.sources["Entry 2"]
    assert [note.text for note in insulin.note] == ["CC", "HCC 38"] and not gout.note
    coding = operation.code.coding[0]
    assert (coding.system, coding.version) == ("http://www.cms.gov/Medicare/Coding/ICD10", "2027")
    assert gout.evidence[0].detail[0].display == "Entry 2" and "Which joint? Knee" in outcome.issue[1].diagnostics
    assert "limit on questions" in outcome.issue[-1].diagnostics


@pytest.mark.real
def test_an_encounter_gives_each_condition_its_document_and_present_on_admission(service):
    admission = document(attachment("Assessment: heart failure."), id="h", type={"text": "H&P"}, date="2026-11-02")
    summary = document(attachment("<p>Discharge diagnoses: pneumonia, not present on admission.</p>", "text/html"))
    reply = service.client.post("/v1/fhir", json=bundle(PATIENT, STAY, summary, admission))
    *conditions, outcome = validated(reply.json())
    found = {each.code.coding[0].code: each for each in conditions}
    for code, source, poa in (("I50.9", "DocumentReference/h", "Y"), ("J18.9", "DocumentReference/d", "N")):
        assert (found[code].evidence[0].detail[0].reference, found[code].category[-1].coding[0].code) == (source, poa)
    assert "type and acuity" in outcome.issue[1].diagnostics
    service.check_schema(reply)


@pytest.mark.real
def test_the_route(service):
    from fhir.resources.R4B.operationoutcome import OperationOutcome

    def post(sent, **query):
        headers = {"Content-Type": "application/fhir+json"}
        reply = service.client.post("/v1/fhir", content=json.dumps(sent), headers=headers, params=query)
        assert reply.headers["content-type"] == "application/fhir+json"
        service.check_schema(reply)
        return reply

    def codes(sent, **query):
        return {each.code.coding[0].code for each in validated(post(sent, **query).json())[:-1]}

    note = document(attachment("Assessment: probable pneumonia. Gout. Denies chest pain."))
    validated(sent := bundle(PATIENT, STAY, note))
    assert codes(sent) == {"J18.9", "M10.9"}
    assert codes(note | {"subject": {}}, profile="outpatient") == {"M10.9"}
    assert post(sent).json() == post(sent).json()
    for wrong in (post({"resourceType": "Zebulon"}), post(sent, profile="mentions"), post(document(attachment(" ")))):
        assert wrong.status_code == 422 and "Zebulon" not in wrong.text
        assert OperationOutcome.model_validate(wrong.json()).issue[0].severity == "error"


def test_the_manual_s_request_is_read():
    page = (Path(__file__).parents[2] / "docs/service.md").read_text(encoding="utf-8")
    sent = json.loads(page.partition("/v1/fhir --json '")[2].partition("'")[0])
    assert [each.text for each in chart_of(sent).request.documents] == ["Gout."]
