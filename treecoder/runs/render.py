"""Results and summaries as text for a person."""

import shlex
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from treecoder.result import Code, Evidence, Query, Reason, Result, Trace
from treecoder.runs.run import Summary
from treecoder.settings import Settings
from treecoder.terminal import printable

if TYPE_CHECKING:
    from treecoder.models.spending import Spending

_INDENT = " " * len("S72.001A  0.00  historical  ")
_QUOTES_SHOWN = 4
_LONGEST_QUOTE = 120


class TextTable:
    """`explain` adds the dropped findings, what each rule did and each query's options. `styled` uses bold and dim."""

    def __init__(self, width: int, explain: bool, styled: bool) -> None:
        self._width, self._explain, self._styled = max(width, 60), explain, styled

    def lines(self, result: Result) -> Iterator[str]:
        yield self._bold(printable(str(result.id)))
        if not result.complete:
            yield f"NOT CODED: {printable(str(result.error))}"
            return
        yield self._dim("Code      Score Status      Description and evidence") if result.codes else "No codes."
        for code in result.codes:
            yield from self._code(code)
        if result.principal:
            yield f"Likeliest principal diagnosis: {', then '.join(result.principal)}"
        if result.procedure_release:
            yield f"\n{self._bold('Procedures')}" if result.procedures else "\nNo procedures."
        for code in result.procedures:
            yield from self._code(code)
        if result.queries:
            yield f"\n{self._bold('Questions for the author')}"
        for query in result.queries:
            yield from self._query(query)
        if result.notice:
            yield printable(result.notice)
        if result.truncated:
            yield "The search stopped at its limit on questions, so codes may be missing."
        dropped = result.dropped + result.dropped_procedures if self._explain else []
        for title, codes in (("Runners-up", result.runners_up + result.procedure_runners_up), ("Dropped", dropped)):
            if codes:
                yield f"\n{self._bold(title)}"
            for code in codes:
                yield from self._code(code)
        for title, trace in (("Trace", result.trace), ("Trace of the procedures", result.procedure_trace)):
            if trace:
                yield f"\n{self._bold(title)}"
                yield from _trace(trace)

    def _code(self, code: Code) -> Iterator[str]:
        title, *rest = self._wrapped(code.description) or [""]
        yield f"{self._bold(f'{printable(code.code):9}')} {code.score:.2f}  {code.status:12}{title.lstrip()}"
        yield from rest
        yield from self._wrapped(code.effect)
        quotes = list({_quote(span).lower(): _quote(span) for span in code.evidence}.values())
        shown = quotes[:_QUOTES_SHOWN]
        more = [f"and {len(quotes) - len(shown)} more"] if len(quotes) > len(shown) else []
        yield from map(self._dim, self._wrapped(", ".join(shown + more)))
        for reason in code.reasons:
            if self._explain or reason.action == "flagged" or not code.evidence:
                yield from self._wrapped(_reason(reason))

    def _query(self, query: Query) -> Iterator[str]:
        yield from textwrap.wrap(
            f"{query.code or '':10}{printable(query.text)}", self._width, subsequent_indent=" " * 10
        )
        for option in query.options if self._explain else ():
            yield from self._wrapped(f"{option.code} {option.description}")

    def _wrapped(self, text: str) -> list[str]:
        return textwrap.wrap(printable(text), self._width, initial_indent=_INDENT, subsequent_indent=_INDENT)

    def _bold(self, text: str) -> str:
        return f"\x1b[1m{text}\x1b[0m" if self._styled else text

    def _dim(self, text: str) -> str:
        return f"\x1b[2m{text}\x1b[0m" if self._styled else text


def _quote(span: Evidence) -> str:
    return f'"{_shortened(printable(span.text))}"' + (f" [{printable(span.document)}]" if span.document else "")


def _shortened(quote: str) -> str:
    return quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}..."


def _reason(reason: Reason) -> str:
    about = f' "{_shortened(reason.evidence[0].text)}"' if reason.evidence else ""
    guideline = f" ({reason.guideline})" if reason.guideline else ""
    return f"{reason.action.capitalize()}{about}: {reason.text}{guideline}"


def _trace(trace: Trace) -> Iterator[str]:
    for step in trace.steps:
        about = f' for "{_shortened(printable(step.about.text))}"' if step.about else ""
        yield f"Round {step.round}: {step.kind}{about}"
        for verdict in step.verdicts:
            words = " ".join(filter(None, (verdict.code, verdict.name, f"({verdict.status})", verdict.reason)))
            yield f"  {'yes' if verdict.accepted else 'no ':3} {verdict.probability:.2f} {printable(words)}"
    if trace.unasked:
        yield f"Left unexplored: {', '.join(trace.unasked)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spending_line(spent: "Spending", settings: Settings) -> str:
    cached = f" ({spent.cached_tokens:,} cached)" if spent.cached_tokens else ""
    dollars = spent.dollars(settings)
    cost = "" if dollars is None else f", ${dollars:,.{2 if dollars >= 1 else 4}f}"
    return (
        f"{counted(spent.calls, 'call')}, {spent.input_tokens:,} tokens in{cached}, {spent.output_tokens:,} out{cost}"
    )


def summary_lines(summary: Summary) -> Iterator[str]:
    parts = {
        "coded": summary.coded,
        "kept from before": summary.kept,
        "failed": summary.failed,
        "waiting for answers": summary.pending,
        "still to do": summary.notes - summary.done,
        "cut short by the limit on questions": summary.truncated,
    }
    counts = [f"{count:,} {name}" for name, count in parts.items() if count or name == "coded"]
    yield f"{counted(summary.notes, 'note')}: {', '.join(counts)}."
    yield from (f"  {printable(id)}: {printable(reason)}" for id, reason in summary.reasons.items())
    if summary.failed > len(summary.reasons):
        yield f"  and {summary.failed - len(summary.reasons):,} more; each result has its reason."


def waiting_lines(requests: object) -> Iterator[str]:
    folder = shlex.quote(str(requests))
    yield f"Requests are waiting in {folder}. Answer them in either way, then run this command again:"
    yield f"  treecoder requests submit {folder}; later, treecoder requests collect {folder}"
    yield f"  treecoder requests load {folder} ANSWERS.jsonl"
