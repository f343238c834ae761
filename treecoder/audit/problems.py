"""What an audit finds, in any vocabulary of codes. A line of an audit file is `Audit.model_dump_json()`."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import BaseModel

from treecoder.ontology import Node
from treecoder.result import Code, Evidence

Kind = Literal["missing", "unsupported", "less_specific", "invalid", "conflict"]

AUDIT_FORMAT = 1


class Problem(BaseModel):
    kind: Kind
    code: str
    description: str = ""
    instead: str | None = None
    """The code that should take its place."""
    reason: str = ""
    guideline: str | None = None
    score: float | None = None
    drg: str | None = None
    """With `effects`: the stay's MS-DRG once this alone is corrected, if that changes it."""
    evidence: list[Evidence] = []


class Audit(BaseModel):
    """One encounter's assigned codes, and what is wrong with them."""

    audit_format: int = AUDIT_FORMAT
    id: str | None = None
    complete: bool = True
    error: str | None = None
    """Why the codes could not be compared with the record."""
    assigned: list[str]
    problems: list[Problem] = []
    drg: str | None = None
    """With `effects`: the MS-DRG of the assigned codes."""
    release: str = ""


def problem_with(kind: Kind, node: Node, found: Code | None, **details: Any) -> Problem:
    """A problem with a code, with the score and the evidence of what the coder `found` for it."""
    read: dict[str, Any] = {"score": found.score, "evidence": found.evidence} if found else {}
    return Problem(kind=kind, code=node.code, description=node.title, **read, **details)


def compare(assigned: Collection[str], scores: Mapping[str, float], sure: float, doubt: float) -> list[Problem]:
    """Missing codes score `sure` or more and were not assigned. Unsupported ones were, and score under `doubt`."""
    likely = sorted((code for code, score in scores.items() if score >= sure), key=lambda code: -scores[code])
    missing = [Problem(kind="missing", code=code, score=scores[code]) for code in likely if code not in assigned]
    doubted = (code for code in assigned if scores.get(code, 0) < doubt)
    return missing + [Problem(kind="unsupported", code=code, score=scores.get(code)) for code in doubted]
