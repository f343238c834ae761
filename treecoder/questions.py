"""What strategies and judges say to each other. A code is a mention, then a candidate, then a verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from treecoder.errors import AnswerError
from treecoder.ontology import Node, Ontology
from treecoder.ontology.pcs import ProcedureTree
from treecoder.profiles import Profile
from treecoder.result import Action, Code, Evidence, PresentOnAdmission, Reason, Status, Usage
from treecoder.text import Document, Mention

CHOSEN = 8.0
"""The log-odds of being principal that a model gives a condition by naming it so."""


class Candidate(NamedTuple):
    """A node where a mention enters the tree."""

    mention: Mention
    node: Node
    score: float
    """How well the words fit the term that they matched."""
    exact: bool = True
    """Whether a coder could cite these words for this code. Otherwise the match is partial."""
    wording: str = ""
    """The words' concepts, sorted."""
    features: Sequence[float] = ()
    """What `score` was computed from."""
    named: Node | None = None
    """The code that its term names when the note says no more. `node` moves from there as it descends."""
    detail: float = 1.0
    """Once it has reached a billable code: the chance that this is the right one of its category."""
    principal: float | None = None
    """The log-odds that its code comes first, if they are already known, as they are for a procedure."""


@dataclass(eq=False, slots=True)
class Verdict:
    """A judge's answer on one node, or on one condition that it named."""

    probability: float
    node: Node
    """The root, for a condition that a model named and the search has not yet placed."""
    status: Status = "present"
    mentions: tuple[Mention, ...] = ()
    name: str = ""
    code: str = ""
    """The code that a model wrote beside `name`, unchecked."""
    remark: str = ""
    """The model's own words on why."""
    reasons: tuple[Reason, ...] = ()
    """Why it was recoded, flagged or dropped."""
    candidate: Candidate | None = None
    """The candidate that it rests on."""
    principal: float | None = None
    """The log-odds that it is the principal diagnosis, if the judge can tell."""
    poa: PresentOnAdmission | None = None

    @classmethod
    def on(cls, candidate: Candidate, probability: float = 1.0, node: Node | None = None) -> "Verdict":
        mention = candidate.mention
        return cls(probability, node or candidate.node, mention.status, (mention,), candidate=candidate)

    @property
    def mention(self) -> Mention:
        return self.mentions[0]

    @property
    def is_dropped(self) -> bool:
        return bool(self.reasons) and self.reasons[-1].action == "dropped"

    def explain(self, action: Action, why: str, guideline: str | None = None, about: Sequence[Mention] = ()) -> None:
        """A reason speaks of the mentions so far, or those it is `about`, and not of any that are pooled in later."""
        evidence = [] if action == "flagged" else _evidence(about or self.mentions)
        self.reasons += (Reason(action=action, text=why, guideline=guideline, evidence=evidence),)

    def as_code(self) -> Code:
        """One that never reached the tree keeps the model's own wording."""
        evidence = _evidence(self.mentions)
        return Code(
            code=self.node.code or self.code,
            description=self.node.title if self.node.code else self.name,
            score=self.probability,
            status=self.status,
            poa=self.poa,
            evidence=evidence,
            path=[step.code for step in self.node.path],
            reasons=[
                reason.model_copy(update={"evidence": []}) if reason.evidence == evidence else reason
                for reason in self.reasons
            ],
        )


def pooled_reasons(verdicts: Iterable[Verdict]) -> tuple[Reason, ...]:
    """Each reason once, with all the mentions that it was given for."""
    alike: dict[tuple[Action, str, str | None], dict[tuple[str, int, int], Evidence]] = {}
    for reason in (reason for verdict in verdicts for reason in verdict.reasons):
        spans = alike.setdefault((reason.action, reason.text, reason.guideline), {})
        spans.update((span.place, span) for span in reason.evidence)
    return tuple(
        Reason(action=action, text=text, guideline=guideline, evidence=[spans[span] for span in sorted(spans)])
        for (action, text, guideline), spans in alike.items()
    )


def _evidence(mentions: Iterable[Mention]) -> list[Evidence]:
    spans = {(mention.start, mention.end): mention.document for mention in mentions}
    return [spans[span].evidence(*span) for span in sorted(spans)]


@dataclass(frozen=True)
class Name:
    """Name the note's conditions, each with its mention and status."""

    codes_only: bool = False
    """Ask only for codes and their descriptions, as the `direct` baseline does."""
    is_test: bool = False
    """The answer is being marked, so a useless one is kept and not asked for again."""


@dataclass(frozen=True)
class Choose:
    """Which of these nodes does the note support, or fits the one condition that the question is about?"""

    options: tuple[Node, ...]
    about: Verdict | None = None
    """It has at least one mention."""
    accepted: tuple[Node, ...] = ()
    """The codes that the note has so far."""


@dataclass(frozen=True)
class Assess:
    """How likely is each of these billable codes to be reported under the profile?"""

    found: Sequence[Verdict]


Question = Name | Choose | Assess


class Answers(NamedTuple):
    verdicts: list[list[Verdict]]
    """A list for each question, in order. An option without a verdict was rejected."""
    usage: Usage


@dataclass
class Case:
    """One note, as a judge sees it."""

    document: Document
    ontology: Ontology
    profile: Profile
    threshold: float
    find_candidates: Callable[[Document], Sequence[Candidate]] = field(default=lambda document: (), repr=False)
    model_weight: float = 0.0
    """How far the reading is another judge's, and not `builtin`'s. At 1, no rule reads the note again."""

    @cached_property
    def candidates(self) -> Sequence[Candidate]:
        """They are found only if something asks for them."""
        return self.find_candidates(self.document)

    @property
    def is_procedures(self) -> bool:
        return isinstance(self.ontology, ProcedureTree)

    @property
    def bills_diagnoses(self) -> bool:
        """Whether the ICD-10-CM guidelines apply."""
        return self.profile.follows_guidelines and not self.is_procedures

    def plainly_codable(self, start: int, end: int) -> bool:
        """Whether a stretch of the note surely holds something to code."""
        return False

    def refuse_no_codes(self, start: int, end: int) -> None:
        """A model that finds nothing in such a stretch has failed."""
        if self.plainly_codable(start, end):
            raise AnswerError("The model gave no code for a note that plainly has one. Try `treecoder check-model`.")

    def accepts(self, verdict: Verdict) -> bool:
        """A plain no stays a no, even at a threshold of 0."""
        return verdict.probability > 0 and verdict.probability >= self.threshold


class Judge:
    """Answers questions. Subclass it and write `choose`, or `answer` to take a whole round at once.

    It must be safe to call from several threads, and raises `AnswerError` if an answer fails.
    """

    threshold = 0.5
    """The probability from which a verdict is a yes, unless the user moves it."""

    procedure_threshold: float | None = None
    """The same for procedures, if it differs."""

    costs_calls = True
    """Whether the limits on rounds and questions apply to it."""

    fingerprint: str | None = None
    """Names it in a result's signature. By default, a digest of its code and attributes does."""

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        return Answers([self._answer(case, question) for question in questions], Usage())

    def name(self, case: Case, question: Name) -> list[Verdict]:
        """A judge that names nothing is asked about the candidates alone."""
        return []

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        raise NotImplementedError

    def assess(self, case: Case, question: Assess) -> list[Verdict]:
        """By default, the probability with which a code was chosen is that of reporting it."""
        return list(question.found)

    def _answer(self, case: Case, question: Question) -> list[Verdict]:
        if isinstance(question, Choose):
            return self.choose(case, question)
        return self.name(case, question) if isinstance(question, Name) else self.assess(case, question)
