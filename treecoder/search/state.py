"""What a strategy is given, and what it fills in."""

import sys
from collections.abc import Generator, Iterable, Sequence
from functools import cached_property

from treecoder.judges.builtin.lexical import LexicalJudge
from treecoder.ontology import Node, Ontology
from treecoder.profiles import PROFILES
from treecoder.questions import Case, Judge, Question, Verdict
from treecoder.result import Code, Trace, Usage
from treecoder.settings import PAID_QUESTIONS, Settings
from treecoder.text import Document

Rounds = Generator[Sequence[Question], list[list[Verdict]], None]
"""A strategy at work. It does no I/O: it yields a round of questions and is sent their verdicts."""


_SURE = 0.9
"""If `builtin` gives a code this probability, a model that gives none has failed."""


class Search(Case):
    """The search of one note."""

    def __init__(
        self,
        document: Document,
        ontology: Ontology,
        settings: Settings,
        judge: Judge,
        source: LexicalJudge,
        model_weight: float = 1.0,
    ) -> None:
        """`source` is `builtin` for this code system. Any other judge gets its billable codes as candidates."""
        is_builtin = source is judge
        find_candidates = source.candidates if is_builtin else source.suggestions
        super().__init__(document, ontology, PROFILES[settings.profile], judge.threshold, find_candidates)
        if settings.threshold is not None:
            self.threshold = settings.threshold
        elif self.is_procedures and judge.procedure_threshold:
            self.threshold = judge.procedure_threshold
        self.model_weight = 0 if is_builtin else model_weight
        self.settings = settings
        self.look_up, self.builtin_threshold = source.look_up, source.threshold
        self._source = source
        self.most_rounds = settings.rounds if judge.costs_calls else sys.maxsize
        self.most_questions = settings.max_questions or (PAID_QUESTIONS if judge.costs_calls else sys.maxsize)
        self.found: list[Verdict] = []
        """The verdicts on billable codes, including those below the threshold."""
        self.unplaced: list[Code] = []
        """The conditions that the model named and that got no code. The result lists them as dropped."""
        self.truncated = False
        self.counts: dict[str, int] = {}
        self.usage = Usage()
        self.trace = Trace() if settings.trace else None

    @cached_property
    def opinion(self) -> list[Verdict]:
        """The verdicts that `builtin` would give by itself."""
        return self._source.opinion(self.document)

    def plainly_codable(self, start: int, end: int) -> bool:
        """Whether `builtin` is sure of a diagnosis in this stretch.

        Never true for procedures, which many notes lack.
        """
        opinion = () if self.is_procedures else self.opinion
        return any(each.probability >= _SURE and start <= each.mention.start < end for each in opinion)

    def find(self, verdicts: Iterable[Verdict]) -> None:
        """Keep the verdicts on billable codes."""
        self.found += (verdict for verdict in verdicts if verdict.node.billable and verdict.probability)

    def accepted(self, verdicts: Iterable[Verdict]) -> list[Node]:
        return list({verdict.node: None for verdict in verdicts if self.accepts(verdict)})

    def drop(self, verdict: Verdict, why: str) -> None:
        """Record a condition that the model named and that gets no code."""
        verdict.explain("dropped", why)
        self.unplaced.append(verdict.as_code())
