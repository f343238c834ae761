"""What an evaluation gives. `treecoder eval --json` prints `Evaluation.model_dump_json()`."""

from collections.abc import Mapping

from pydantic import BaseModel

from treecoder.evaluation.metrics import Scores

_EXAMPLES = 10


class Count(BaseModel):
    """How often something irregular happened, with the commonest codes or the first ids."""

    count: int
    examples: list[str] = []

    @classmethod
    def of(cls, occurrences: Mapping[str, int]) -> "Count":
        commonest = sorted(occurrences, key=lambda name: -occurrences[name])
        return cls(count=sum(occurrences.values()), examples=commonest[:_EXAMPLES])


class BandScores(Scores):
    gold_codes: int


class SystemScores(Scores):
    name: str
    map: float
    r_precision: float
    exact_match: float
    micro_auc: float | None
    macro_auc: float | None
    """Both are None for a system that gives no scores."""
    first_code: float | None = None
    """How often the first code is a principal one, over the notes whose gold has one. None if no note's has."""
    precision_at: dict[int, float]
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals, by the name of the score."""
    levels: dict[str, Scores]
    kinds: dict[str, Scores]
    """Diagnoses and procedures apart, when both are scored."""
    bands: dict[str, BandScores]
    """By the number of training notes that have the code."""
    per_note: dict[str, float]
    """Mean codes, and where known calls, tokens and seconds."""
    losses: dict[str, int]
    counts: dict[str, Count]
    signature: str


class Comparison(BaseModel):
    """A paired bootstrap test of `first` minus `second`."""

    first: str
    second: str
    metric: str
    difference: float
    interval: tuple[float, float]
    p_value: float


class Evaluation(BaseModel):
    protocol: str
    system: str
    kind: str
    release: str
    """That in which ICD-10-CM codes were looked up. Empty if there were none."""
    labels: int | None
    """The size of the protocol's label set, if it has one."""
    notes: int
    gold_codes: int
    systems: list[SystemScores]
    comparisons: list[Comparison]
    counts: dict[str, Count]
    """What was irregular in the gold."""
    signature: str
    format: int = 1
