"""What an evaluation gives. `treecoder eval --json` prints `Evaluation.model_dump_json()`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from pydantic import BaseModel

from treecoder.evaluation.metrics import Scores

FAILED = "failed notes"
"""A key of a system's `counts`."""
_EXAMPLES = 10


class Count(BaseModel):
    """How often something irregular happened, with the commonest codes or the first ids."""

    count: int
    examples: list[str] = []

    @classmethod
    def of(cls, occurrences: Mapping[str, int]) -> "Count":
        commonest = sorted(occurrences, key=lambda name: -occurrences[name])
        return cls(count=sum(occurrences.values()), examples=commonest[:_EXAMPLES])


def count_by(kind_of: Callable[[str], str | None], notes: Iterable[list[str]]) -> dict[str, Count]:
    """Count the notes' codes by the kind that `kind_of` gives each. A code of no kind is not counted."""
    kinds: dict[str, dict[str, int]] = {}
    for code, count in Counter(chain.from_iterable(notes)).items():
        if kind := kind_of(code):
            kinds.setdefault(kind, {})[code] = count
    return {kind: Count.of(occurrences) for kind, occurrences in sorted(kinds.items())}


class BandScores(Scores):
    gold_codes: int


class SystemScores(Scores):
    name: str
    map: float
    r_precision: float
    exact_match: float
    micro_auc: float | None
    macro_auc: float | None
    """Both AUCs are None for a system that gives no scores."""
    first_code: float | None = None
    """How often the first code is a principal one, over the notes whose gold has one. None if there are none."""
    precision_at: dict[int, float]
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals, by the name of the score."""
    levels: dict[str, Scores]
    """The scores when each code is replaced by its chapter, block or category."""
    kinds: dict[str, Scores]
    """Diagnoses and procedures apart, when both are scored."""
    bands: dict[str, BandScores]
    """By the number of training notes that have the code."""
    per_note: dict[str, float]
    """Mean codes, and where known calls, tokens and seconds."""
    losses: dict[str, int]
    """For traced results, the missed codes by where the search lost them."""
    counts: dict[str, Count]
    """What was irregular in the predictions."""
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
    """The release in which ICD-10-CM codes were looked up. Empty if none were scored."""
    labels: int | None
    """The size of the protocol's label set, if it has one."""
    notes: int
    gold_codes: int
    systems: list[SystemScores]
    """From the command: the `--pred` files, then those of `--systems`, then of `--model`, then the commonest codes."""
    comparisons: list[Comparison]
    counts: dict[str, Count]
    """What was irregular in the gold."""
    signature: str
    format: int = 1
