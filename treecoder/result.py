"""What coding one note gives. A line of a results file is `Result.model_dump_json()`."""

from html import escape
from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["present", "uncertain", "historical", "family", "negated"]
Action = Literal["added", "changed", "dropped", "flagged"]
PresentOnAdmission = Literal["Y", "N", "U", "W"]
"""Yes; no; the documentation does not tell; the provider says that it cannot be determined."""

RESULT_FORMAT = 1

PENDING = "pending"
"""In the `counts` of an incomplete result that only awaits the answers to request files."""


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class Evidence(_Record):
    """The note's own words: `note[start:end] == text`."""

    start: int
    end: int
    text: str
    document: str | None = None
    """In an encounter, the id of the document in which the offsets count."""

    @property
    def place(self) -> tuple[str, int, int]:
        """A key that tells spans apart, and sorts them."""
        return self.document or "", self.start, self.end


class Reason(_Record):
    """What a coding rule did to a code, and the section of the Official Guidelines behind it."""

    action: Action
    text: str
    guideline: str | None = None
    evidence: list[Evidence] = []
    """The mentions that it is true of, where those are only some of the code's."""


class Code(_Record):
    code: str
    description: str
    score: float
    status: Status = "present"
    poa: PresentOnAdmission | None = None
    """Given for the diagnoses of an inpatient stay, unless the code is exempt."""
    severity: Literal["CC", "MCC"] | None = None
    """With `effects`: whether it counts as a complication or comorbidity, or a major one, in this stay."""
    hcc: list[str] = []
    """With `effects`: the numbers of its hierarchical condition categories in CMS-HCC V28, before any hierarchy."""
    evidence: list[Evidence] = []
    path: list[str] = []
    reasons: list[Reason] = []

    @property
    def effect(self) -> str:
        """`severity` and `hcc` in words, such as "MCC, HCC 224"."""
        return ", ".join(filter(None, (self.severity, *(f"HCC {each}" for each in self.hcc))))


class Option(_Record):
    code: str
    description: str


class Query(_Record):
    """A neutral question to the author about what the note leaves open."""

    code: str | None = None
    """The reported code that an answer would replace."""
    text: str
    options: list[Option] = []
    evidence: list[Evidence] = []


class Usage(_Record):
    """What a note's answers cost when they were first bought."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class Judgement(_Record):
    """One verdict in a trace: on an option (`code`), or on a condition that the judge named (`name`)."""

    code: str | None = None
    name: str | None = None
    probability: float
    accepted: bool
    status: Status = "present"
    reason: str | None = None


class Step(_Record):
    """One question and its verdicts."""

    round: int
    kind: Literal["name", "choose"]
    about: Evidence | None = None
    verdicts: list[Judgement]


class Trace(_Record):
    """How the search went. `leads` is None for a strategy that starts at the root."""

    leads: list[str] | None = None
    steps: list[Step] = []
    unasked: list[str] = []
    """Nodes that were accepted but left unexplored at the limit on questions."""


class Result(_Record):
    id: str | None = None
    complete: bool = True
    error: str | None = None
    """Why the note is incomplete."""
    truncated: bool = False
    model_weight: float | None = None
    """Under `guided`, how far the codes rest on the LLM (1) and not on `builtin` (0)."""
    notice: str | None = None
    """Why the LLM carried less than full weight."""
    codes: list[Code] = []
    """The reported codes, in sequence."""
    principal: list[str] = []
    """The five likeliest principal (or first-listed) diagnoses, best first."""
    dropped: list[Code] = []
    """Findings that were not reported, each with its reason."""
    runners_up: list[Code] = []
    """The best codes below the threshold, when asked for."""
    procedures: list[Code] = []
    """The procedures that were done, the principal one first, when they were asked for."""
    dropped_procedures: list[Code] = []
    procedure_runners_up: list[Code] = []
    queries: list[Query] = []
    documents: list[str] = []
    """The ids of an encounter's documents. Empty for a single note."""
    counts: dict[str, int] = {}
    """Tallies that a strategy keeps, such as answers whose code does not exist."""
    usage: Usage = Usage.model_construct()
    trace: Trace | None = None
    procedure_trace: Trace | None = None
    release: str = ""
    procedure_release: str = ""
    """Empty unless procedures were asked for."""
    signature: str = ""
    """Version, release, model, prompts and every setting that can change a result."""
    format: int = RESULT_FORMAT

    def _repr_html_(self) -> str:
        """How Jupyter shows a result. The classes keep it from reading a note's dollar signs as mathematics."""
        if not self.complete:
            return f"<p><b>Failed:</b> {escape(self.error or '')}</p>"
        rows = [_html_row("th", "Code", "Description", "Score", "Status", "POA", "Effect", "Evidence", "Rules")]
        for code in self.codes:
            name = f"{code.code} (principal)" if [code.code] == self.principal[:1] else code.code
            rows.append(_code_row(code, name))
        rows += (_code_row(code, f"{code.code} (procedure)") for code in self.procedures)
        table = f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
        cut = "<p>The search reached its limit on questions.</p>" if self.truncated else ""
        remarks = filter(None, (*(query.text for query in self.queries), self.notice))
        notice = "".join(f'<p class="tex2jax_ignore mathjax_ignore">{escape(each)}</p>' for each in remarks)
        return (table if rows[1:] else "<p>No code was reported.</p>") + cut + notice


def _code_row(code: Code, name: str) -> str:
    words = "; ".join(dict.fromkeys(span.text for span in code.evidence))
    rules = " ".join(reason.text for reason in code.reasons)
    return _html_row(
        "td", name, code.description, f"{code.score:.2f}", code.status, code.poa or "", code.effect, words, rules
    )


def _html_row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
