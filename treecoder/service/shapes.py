"""What the service's own routes take and give. The OpenAPI document is made from these classes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, model_validator

from treecoder.corpus.note import MOST_DOCUMENTS
from treecoder.errors import InputError
from treecoder.ontology import Node
from treecoder.ontology.tree import NoteKind
from treecoder.profiles import ProfileName
from treecoder.result import Option

Id = Annotated[str, Field(min_length=1, max_length=256, coerce_numbers_to_str=True)]


class Input(BaseModel):
    """An unknown field is refused, since a misspelt `profile` would otherwise change the codes in silence."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_fields(cls, given: object) -> object:
        """Pydantic's own error would name the field, which is the caller's text and may be the note."""
        if isinstance(given, dict) and given.keys() - cls.model_fields.keys():
            raise InputError(f"It has an unknown field. The fields are {', '.join(cls.model_fields)}")
        return given


class Document(Input):
    id: Id
    text: str
    kind: str | None = None
    """Its type as the record names it, such as "Discharge summary"."""
    date: str | None = None
    """When it was written."""


class CodeRequest(Input):
    """Either one note as `text`, or the `documents` of one encounter."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Assessment: gout.", "profile": "outpatient"}]})

    text: str | None = None
    documents: Annotated[list[Document], Field(min_length=1, max_length=MOST_DOCUMENTS, fail_fast=True)] | None = None
    id: Id | None = None
    """It comes back in the result."""
    profile: ProfileName | None = None
    """By default, the one that the service was started with."""
    age: StrictFloat | str | None = None
    """In years, or with its unit: "3 months"."""
    sex: str | None = None
    """female, male or unknown."""
    date: str | None = None
    """Of service or discharge, such as 2026-10-31. It picks the release."""

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.text is None) == (self.documents is None):
            raise InputError("Give either `text` or `documents`")
        return self

    def keywords(self) -> dict[str, Any]:
        """For `Coder.code`."""
        return self.model_dump(exclude={"profile"}, exclude_none=True)


class Failure(BaseModel):
    """Why there is no result. It has no `codes`, so it cannot pass for a note without any."""

    complete: Literal[False]
    error: str


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Instruction(BaseModel):
    """An instructional note of the tabular list, and the node where it is printed."""

    kind: NoteKind
    text: str
    source: str


class Match(BaseModel):
    """A node of the tree. Its `path` runs from the chapter down to the node itself."""

    code: str
    description: str
    billable: bool
    path: list[Option]
    children: list[Option]
    instructions: list[Instruction]

    @classmethod
    def of(cls, node: Node) -> Self:
        return cls(
            code=node.code,
            description=node.title,
            billable=node.billable,
            path=[Option(code=step.code, description=step.title) for step in node.path],
            children=[Option(code=child.code, description=child.title) for child in node.children],
            instructions=[Instruction(**note._asdict()) for note in node.instructions()],
        )


class Matches(BaseModel):
    """Best first."""

    matches: list[Match]
