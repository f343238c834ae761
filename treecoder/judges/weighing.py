"""Decides how far an LLM is trusted beside `builtin`, from how it codes a few notes whose answers are known."""

import logging
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from threading import Lock
from typing import NamedTuple

import msgspec

from treecoder.errors import AnswerError, AnswerPendingError
from treecoder.judges.llm import llm_judge
from treecoder.models.protocol import Model
from treecoder.ontology import Ontology, normalise_code
from treecoder.profiles import INPATIENT
from treecoder.questions import Case, Name, Verdict
from treecoder.settings import Settings
from treecoder.text import Document

USELESS, CAPABLE = 0.5, 0.8
"""With an F1 on the known notes of `USELESS` or less, a model's weight is 0. From `CAPABLE`, it is 1."""


class KnownNote(msgspec.Struct):
    """The codes are prefixes, separated by spaces. A required one may have alternatives, separated by slashes."""

    text: str
    required: str
    optional: str

    def tally(self, named: Iterable[Verdict]) -> tuple[int, int]:
        """The hits and the errors. A code whose quote is invented is an error, even if it is the right one."""
        given = {(normalise_code(each.code), bool(each.mentions)) for each in named if each.status != "negated"}
        quoted = [code for code, is_quoted in given if is_quoted]
        required = [tuple(word.split("/")) for word in self.required.split()]
        allowed = (*(code for codes in required for code in codes), *self.optional.split())
        hits = sum(any(code.startswith(codes) for code in quoted) for codes in required)
        return hits, len(required) - hits + len(given) - sum(code.startswith(allowed) for code in quoted)


@cache
def known_notes() -> list[KnownNote]:
    listed = tomllib.loads(files(__package__).joinpath("known-notes.toml").read_text("utf-8"))
    return msgspec.convert(listed["notes"], list[KnownNote])


def known_answer_f1(model: Model, settings: Settings, ontology: Ontology) -> float:
    """The model's F1 on the known notes. Notes whose answer fails are left out, unless all fail or one is pending."""
    judge = llm_judge(model, settings.model_copy(update={"profile": INPATIENT.name, "strategy": "guided"}))
    tallies, failures = [], []
    for note in known_notes():
        case = Case(Document(note.text.strip()), ontology, INPATIENT, judge.threshold)
        try:
            [named] = judge.answer(case, [Name(is_test=True)]).verdicts
            tallies.append(note.tally(filter(case.accepts, named)))
        except AnswerError as error:
            failures.append(error)
    raise_if_inconclusive(failures, len(known_notes()))
    hits, errors = map(sum, zip(*tallies, strict=True))
    return float(2 * hits / (2 * hits + errors))


def raise_if_inconclusive(failures: Sequence[AnswerError], notes: int) -> None:
    """A model cannot be scored on these notes while any answer is pending, or if every one of them failed."""
    pending = [error for error in failures if isinstance(error, AnswerPendingError)]
    if pending or len(failures) == notes:
        raise (pending or failures)[0]


def weight_for(f1: float) -> float:
    return round(min(max((f1 - USELESS) / (CAPABLE - USELESS), 0), 1), 1)


class Weight(NamedTuple):
    value: float
    why: str

    @property
    def notice(self) -> str | None:
        if self.value == 1:
            return None
        share = f"a weight of {self.value:g} beside builtin" if self.value else "no weight, so builtin gave the codes"
        return f"The model carried {share}: {self.why}."


class Scales:
    """Gives a model's weight: from `model_weight` if set, else from `treecoder fit`, else from the known notes.

    The known notes are sent only once, when the weight is first needed.
    """

    def __init__(self, model: Model, settings: Settings, fitted: Mapping[str, float]) -> None:
        self._model, self._settings, self._lock = model, settings, Lock()
        self._weight: Weight | None = None
        if settings.model_weight is not None:
            self._weight = Weight(settings.model_weight, "--model-weight says so")
        elif model.fingerprint in fitted:
            self._weight = Weight(fitted[model.fingerprint], "that served best on the notes given to `treecoder fit`")

    def weight(self, ontology: Ontology) -> Weight:
        with self._lock:
            if self._weight is None:
                f1 = known_answer_f1(self._model, self._settings, ontology)
                self._weight = Weight(weight_for(f1), f"its F1 on notes with known answers is {f1:.2f}")
                if notice := self._weight.notice:
                    logging.getLogger("treecoder").warning(notice)
            return self._weight
