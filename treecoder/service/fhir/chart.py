"""From a DocumentReference, or a Bundle of one encounter's, to a request to code."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from treecoder.corpus.given import possible_days
from treecoder.corpus.note import MOST_DOCUMENTS
from treecoder.errors import InputError
from treecoder.profiles import ProfileName
from treecoder.service.fhir.attachments import document_text
from treecoder.service.fhir.references import Resources, address_of
from treecoder.service.fhir.resources import (
    Binary,
    Bundle,
    DocumentReference,
    Encounter,
    Entry,
    Overrides,
    Patient,
    Reference,
)
from treecoder.service.shapes import CodeRequest, Document

_WITHDRAWN = {"entered-in-error", "superseded"}
_PROFILE_OF_CLASS: dict[str | None, ProfileName] = {
    **dict.fromkeys(("IMP", "ACUTE", "NONAC"), "inpatient"),
    **dict.fromkeys(("AMB", "EMER", "OBSENC", "VR", "HH", "FLD"), "outpatient"),
}
_KIND_OF_LOINC: dict[str | None, str] = {
    "18842-5": "Discharge summary",
    "34117-2": "History and physical",
    "11506-3": "Progress note",
    "11488-4": "Consultation",
    "11504-8": "Operative note",
    "28570-0": "Procedure note",
    "34746-8": "Nursing note",
    "18748-4": "Imaging report",
    "11526-1": "Pathology report",
    "11502-2": "Laboratory report",
}
"""For a type that comes as a code alone. The kind decides which document settles a doubt."""


class Chart(NamedTuple):
    request: CodeRequest
    subject: Reference | None
    encounter: Reference | None
    sources: dict[str, str | None]
    """For each document's id in the request, its address, if it has one."""
    warnings: list[str]


def read_chart(sent: Bundle | DocumentReference, overrides: Overrides, served: ProfileName | None) -> Chart:
    """`served` is the profile that the service was started with, if it was given one."""
    if isinstance(sent, Bundle) and any(link.relation in ("next", "previous", "prev") for link in sent.link):
        raise InputError("The Bundle is one page of several. Send all of the encounter's documents together.")
    entries = sent.entry if isinstance(sent, Bundle) else [Entry.model_construct(resource=sent)]
    resources, warnings = Resources(entries), _unread(entries)
    documents, sources = _current_documents(entries, warnings)
    subject, patient = resources.the_one(Patient, ((each.subject, each) for each in documents.values()))
    visit, encounter = resources.the_one(
        Encounter, ((reference, each) for each in documents.values() for reference in each.context.encounter)
    )
    if not patient and any(isinstance(entry.resource, Patient) for entry in entries):
        warnings.append("The Patient was not used, since it is not the documents' subject.")
    profile = overrides.profile or served or _PROFILE_OF_CLASS.get(encounter.class_.code if encounter else None)
    if profile == "mentions":
        raise InputError("Under `mentions`, a relative's condition would become the patient's. Add ?profile=inpatient.")
    texts = [_document(name, each, resources) for name, each in documents.items()]
    days = _days_of_care(encounter, list(documents.values()))
    seen_on = min(days, default=overrides.date) or min((each.date for each in texts if each.date), default=None)
    request = CodeRequest(
        documents=texts,
        profile=profile,
        age=_age(patient.birth_date, seen_on, warnings) if patient and patient.birth_date else None,
        sex=patient.gender if patient else None,
        date=overrides.date or max(days, default=None),
    )
    return Chart(request, subject, visit, sources, warnings)


def _unread(entries: Sequence[Entry]) -> list[str]:
    read = DocumentReference | Patient | Encounter | Binary
    kinds = Counter(entry.resource.resource_type for entry in entries if not isinstance(entry.resource, read))
    return [f"Only DocumentReferences are coded, so {count} {kind} went unread." for kind, count in kinds.items()]


def _current_documents(
    entries: Sequence[Entry], warnings: list[str]
) -> tuple[dict[str, DocumentReference], dict[str, str | None]]:
    """The documents and their addresses, named by their place, since their own ids are optional."""
    documents, addresses = {}, {}
    for number, entry in enumerate(entries, 1):
        if isinstance(document := entry.resource, DocumentReference):
            name = f"Entry {number}" if len(entries) > 1 else "The document"
            if withdrawn := _WITHDRAWN & {document.status, document.doc_status}:
                warnings.append(f"{name} was not coded, since it is {min(withdrawn)}.")
            else:
                documents[name], addresses[name] = document, address_of(entry)
    if not 0 < len(documents) <= MOST_DOCUMENTS:
        raise InputError(f"Send 1 to {MOST_DOCUMENTS:,} DocumentReferences that are not superseded or in error.")
    return documents, addresses


def _document(name: str, document: DocumentReference, resources: Resources) -> Document:
    codings = document.type.coding
    kinds = (document.type.text, *(each.display or _KIND_OF_LOINC.get(each.code) for each in codings))
    dates = (*(content.attachment.creation for content in document.content), document.date)
    text = document_text(document, name, resources)
    return Document(id=name, text=text, kind=next(filter(None, kinds), None), date=next(filter(None, dates), None))


def _days_of_care(encounter: Encounter | None, documents: Sequence[DocumentReference]) -> list[str]:
    """A document's own `date` is not among them: it says when the document was filed."""
    periods = [document.context.period for document in documents]
    if encounter:
        periods = [encounter.period] if encounter.period.end else [encounter.period, *periods]
    return [time.partition("T")[0] for period in periods for time in (period.start, period.end) if time]


def _age(birth_date: str, seen_on: str | None, warnings: list[str]) -> float | str | None:
    if not seen_on:
        warnings.append("Nothing gives the date of care, so the patient's age is as of today.")
    day, births = possible_days(seen_on or date.today())[-1], possible_days(birth_date)
    if day < births[0]:
        raise InputError("The Patient's birthDate is after the date of care.")
    if years := max(0, relativedelta(day, births[-1]).years):
        return years
    return f"{(day - births[0]).days} days" if len(births) == 1 else None  # a month or a year is too vague for a baby
