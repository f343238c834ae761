"""The parts of FHIR R4 resources that the service reads or promises. Other elements are allowed."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag
from pydantic.alias_generators import to_camel

from treecoder.service.shapes import Input

FHIR_JSON = "application/fhir+json"
MOST_ENTRIES = 10_000

T = TypeVar("T")
Few = Annotated[list[T], Field(max_length=100, fail_fast=True)]
DateTime = Annotated[str, Field(pattern=r"^[12]\d{3}(-\d\d(-\d\d(T[\d:.+Z-]{5,30})?)?)?$")]
"""A year, a month, a day or a time."""


class Overrides(Input):
    """The route's query, which wins over what the resources say."""

    profile: Literal["inpatient", "outpatient"] | None = None
    """`mentions` is not offered, since a relative's condition would become the patient's."""
    date: str | None = None
    """Of service or discharge. It picks the release."""


class _Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, json_schema_extra={"additionalProperties": True})


class Coding(_Element):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class CodeableConcept(_Element):
    text: str | None = None
    coding: Few[Coding] = []


class Identifier(_Element):
    system: str | None = None
    value: str | None = None


class Reference(_Element):
    reference: str | None = None
    identifier: Identifier | None = None


class Period(_Element):
    start: DateTime | None = None
    end: DateTime | None = None


class Attachment(_Element):
    """A `url` is looked for among the Binary resources that came with it, and is never fetched."""

    content_type: str | None = None
    data: str | None = None
    url: str | None = None
    creation: DateTime | None = None


class Content(_Element):
    attachment: Attachment


class Context(_Element):
    encounter: Few[Reference] = []
    period: Period = Period()


class Resource(_Element):
    resource_type: Annotated[str, Field(pattern=r"^[A-Z][A-Za-z]{1,63}$")]
    id: str | None = None


class Patient(Resource):
    resource_type: Literal["Patient"]
    gender: Literal["male", "female", "other", "unknown"] | None = None
    birth_date: DateTime | None = None


class Encounter(Resource):
    resource_type: Literal["Encounter"]
    class_: Coding = Field(default=Coding(), alias="class")
    period: Period = Period()


class Binary(Resource):
    resource_type: Literal["Binary"]
    content_type: str | None = None
    data: str | None = None


def _one_of(*kinds: str) -> Discriminator:
    """Picks a class by `resourceType`. Pydantic's own message would repeat the value."""

    def kind_of(resource: Any) -> str:
        kind = resource.get("resourceType") if isinstance(resource, dict) else None
        return str(kind) if kind in kinds else "Resource"

    message = f"It must be a FHIR {' or '.join(kinds)}"
    return Discriminator(kind_of, custom_error_type="resource_type", custom_error_message=message)


_Supporting = (
    Annotated[Patient, Tag("Patient")]
    | Annotated[Encounter, Tag("Encounter")]
    | Annotated[Binary, Tag("Binary")]
    | Annotated[Resource, Tag("Resource")]
)


class DocumentReference(Resource):
    resource_type: Literal["DocumentReference"]
    contained: Few[Annotated[_Supporting, _one_of("Patient", "Encounter", "Binary")]] = []
    status: str | None = None
    doc_status: str | None = None
    type: CodeableConcept = CodeableConcept()
    subject: Reference = Reference()
    date: DateTime | None = None
    content: Few[Content]
    context: Context = Context()


_Document = Annotated[DocumentReference, Tag("DocumentReference")]


class Entry(_Element):
    full_url: str | None = None
    resource: Annotated[_Document | _Supporting, _one_of("DocumentReference", "Patient", "Encounter", "Binary")]


class Link(_Element):
    relation: str


class Bundle(Resource):
    resource_type: Literal["Bundle"]
    link: Few[Link] = []
    entry: Annotated[list[Entry], Field(max_length=MOST_ENTRIES, fail_fast=True)] = []


Submission = Annotated[_Document | Annotated[Bundle, Tag("Bundle")], _one_of("DocumentReference", "Bundle")]


class Issue(_Element):
    severity: Literal["error", "warning", "information"]
    code: str
    diagnostics: str


class OperationOutcome(_Element):
    resource_type: Literal["OperationOutcome"]
    issue: list[Issue]


class ConditionEvidence(_Element):
    """The note's words, and the document that holds them."""

    code: list[CodeableConcept]
    detail: list[Reference] = []


class Condition(_Element):
    """`category` also says whether it is the principal diagnosis, and whether it was present on admission."""

    resource_type: Literal["Condition"]
    verification_status: CodeableConcept
    category: list[CodeableConcept]
    code: CodeableConcept
    subject: Reference
    evidence: list[ConditionEvidence] = []


class Procedure(_Element):
    resource_type: Literal["Procedure"]
    code: CodeableConcept
    subject: Reference


class CodedEntry(_Element):
    full_url: str
    resource: Annotated[Condition | Procedure | OperationOutcome, Field(discriminator="resource_type")]


class CodedBundle(_Element):
    """The Conditions in sequence, the Procedures, and an OperationOutcome with the signature, queries and warnings."""

    resource_type: Literal["Bundle"]
    type: Literal["collection"]
    entry: list[CodedEntry]
