"""A result as FHIR resources."""

import json
from collections.abc import Iterable
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from treecoder.ontology import icd9, pcs
from treecoder.result import Code, Query, Result
from treecoder.service.fhir.chart import Chart

Json = dict[str, Any]

ICD_10_CM = "http://hl7.org/fhir/sid/icd-10-cm"
ICD_10_PCS = "http://www.cms.gov/Medicare/Coding/ICD10"
ICD_9_CM = "http://hl7.org/fhir/sid/icd-9-cm"
PRESENT_ON_ADMISSION = "https://www.cms.gov/Medicare/Medicare-Fee-for-Service-Payment/HospitalAcqCond/Coding"

_HL7 = "http://terminology.hl7.org/CodeSystem/"
_UNKNOWN = {
    "extension": [{"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "unknown"}]
}
_ISSUE_TYPES = {401: "login", 403: "forbidden", 405: "not-supported", 408: "timeout", 413: "too-long", 429: "throttled"}


def coded_bundle(result: Result, chart: Chart) -> Json:
    about: Json = {"subject": chart.subject.model_dump(exclude_none=True) if chart.subject else _UNKNOWN}
    if chart.encounter:
        about["encounter"] = chart.encounter.model_dump(exclude_none=True)
    resources = [
        *(_condition(code, result, chart) | about for code in result.codes),
        *(_procedure(code, result, chart) | about for code in result.procedures),
        _outcome(result, chart),
    ]
    # The same request gets the same ids, and no other request shares one.
    seed = uuid5(NAMESPACE_URL, json.dumps([chart.request.keywords(), result.signature, about]))
    entries = [
        {"fullUrl": uuid5(seed, str(number)).urn, "resource": resource} for number, resource in enumerate(resources)
    ]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def error_outcome(status: int, message: str) -> Json:
    kind = _ISSUE_TYPES.get(status, "invalid" if status < 500 else "exception")
    return {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": kind, "diagnostics": message}]}


def _condition(code: Code, result: Result, chart: Chart) -> Json:
    """R4 has no element of a Condition for its rank or for present on admission, so both are categories."""
    category = [_concept(f"{_HL7}condition-category", "encounter-diagnosis")]
    if [code.code] == result.principal[:1]:
        category.append(_concept(f"{_HL7}ex-diagnosistype", "principal"))
    if code.poa:
        category.append(_concept(PRESENT_ON_ADMISSION, code.poa) | {"text": f"Present on admission: {code.poa}"})
    certainty = "provisional" if code.status == "uncertain" else "confirmed"
    evidence = [
        _filled(code=[{"text": span.text}], detail=_references([span.document], chart)) for span in code.evidence
    ]
    return _filled(
        resourceType="Condition",
        verificationStatus=_concept(f"{_HL7}condition-ver-status", certainty),
        category=category,
        code=_coded(code, ICD_10_CM, result.release),
        evidence=evidence,
        note=[{"text": effect} for effect in (code.severity, *(f"HCC {number}" for number in code.hcc)) if effect],
    )


def _procedure(code: Code, result: Result, chart: Chart) -> Json:
    return _filled(
        resourceType="Procedure",
        status="completed",
        code=_coded(code, ICD_10_PCS, result.procedure_release),
        report=_references((span.document for span in code.evidence), chart),
        note=[{"text": words} for words in dict.fromkeys(span.text for span in code.evidence)],
    )


def _outcome(result: Result, chart: Chart) -> Json:
    warnings = [*chart.warnings, result.notice, result.truncated and "The search reached its limit on questions."]
    remarks = [result.signature, *map(_question, result.queries)]
    issues = [{"severity": "information", "code": "informational", "diagnostics": each} for each in remarks]
    issues += ({"severity": "warning", "code": "processing", "diagnostics": str(each)} for each in warnings if each)
    return {"resourceType": "OperationOutcome", "issue": issues}


def _question(query: Query) -> str:
    options = "; ".join(f"{option.description} ({option.code})" for option in query.options)
    return f"Query for the author: {query.text} {options}".strip()


def _coded(code: Code, system: str, release: str) -> Json:
    system = ICD_9_CM if release.startswith(icd9.PREFIX) else system
    return _concept(system, code.code, version=release.removeprefix(pcs.PREFIX), display=code.description)


def _concept(system: str, code: str, **more: str) -> Json:
    return {"coding": [{"system": system, "code": code, **more}]}


def _references(documents: Iterable[str | None], chart: Chart) -> list[Json]:
    """A document that came with neither an id nor a URL has only its name, which gives its place in the Bundle."""
    return [_filled(reference=chart.sources[name], display=name) for name in dict.fromkeys(documents) if name]


def _filled(**elements: object) -> Json:
    """FHIR's JSON allows no empty list."""
    return {name: value for name, value in elements.items() if value}
