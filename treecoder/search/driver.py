"""Runs a strategy against a judge."""

from collections.abc import Sequence

from treecoder.errors import AnswerError
from treecoder.questions import Assess, Choose, Judge, Question, Verdict
from treecoder.result import Judgement, Step
from treecoder.search.direct import direct
from treecoder.search.guided import guided
from treecoder.search.paper import paper, refine
from treecoder.search.state import Rounds, Search

STRATEGIES = {"guided": guided, "paper": paper, "direct": direct}


def run_search(search: Search, judge: Judge) -> Search:
    """Run the search to its end, and give it back. An `AnswerError` carries the `usage` spent before it."""
    rounds = _plan(search, judge)
    try:
        questions = next(rounds)
        while True:
            verdicts, usage = judge.answer(search, questions)
            search.usage += usage
            if search.trace:
                _record(search, search.trace.steps, questions, verdicts)
            questions = rounds.send(verdicts)
    except StopIteration:
        return search
    except AnswerError as error:
        error.usage = search.usage
        raise


def _plan(search: Search, judge: Judge) -> Rounds:
    """The strategy's rounds, then the assessment of what it found, then `refine` if that is set."""
    strategy = search.settings.strategy
    yield from (STRATEGIES[strategy] if isinstance(strategy, str) else strategy)(search)
    has_code = any(verdict.probability >= judge.threshold for verdict in search.found)
    if strategy in ("paper", "direct") and search.usage.calls and not (has_code or search.truncated):
        search.refuse_no_codes(0, len(search.document.text))
    [assessed] = yield [Assess(search.found)]
    search.found = [verdict for verdict in assessed if verdict.node.billable]
    if search.settings.refine and judge.costs_calls:
        yield from refine(search)


def _record(search: Search, steps: list[Step], questions: Sequence[Question], answers: list[list[Verdict]]) -> None:
    """Add one round to the trace.

    An assessment is left out, since the result has it. So are the options that `builtin` rejects for a candidate, which
    would make the trace ten times longer.
    """
    number = steps[-1].round + 1 if steps else 1
    for question, verdicts in zip(questions, answers, strict=True):
        if isinstance(question, Assess):
            continue
        about = question.about if isinstance(question, Choose) else None
        if isinstance(question, Choose) and not (about and about.candidate):
            judged = {verdict.node for verdict in verdicts}
            verdicts = verdicts + [Verdict(0.0, option) for option in question.options if option not in judged]
        judgements = {
            (verdict.node, verdict.code, verdict.name, verdict.status): Judgement(
                code=verdict.node.code or verdict.code or None,
                name=verdict.name or None,
                probability=verdict.probability,
                accepted=search.accepts(verdict),
                status=verdict.status,
                reason=verdict.remark or None,
            )
            for verdict in verdicts
        }
        steps.append(
            Step(
                round=number,
                kind="choose" if isinstance(question, Choose) else "name",
                about=search.document.evidence(about.mention.start, about.mention.end) if about else None,
                verdicts=list(judgements.values()),
            )
        )
