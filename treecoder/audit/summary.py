"""Audits summed over a corpus, and both as text."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from pydantic import BaseModel

from treecoder.audit.problems import Audit, Kind, Problem
from treecoder.evaluation.render import aligned
from treecoder.terminal import printable

_COMMONEST = 5
_LONGEST_QUOTE = 60


class ProblemCount(BaseModel):
    count: int = 0
    encounters: int = 0
    codes: Counter[str] = Counter()


class AuditSummary(BaseModel):
    """It holds no words of any note."""

    encounters: int = 0
    incomplete: int = 0
    assigned: int = 0
    under_coded: int = 0
    """Encounters with a code that is missing or less specific than it could be."""
    over_coded: int = 0
    """Encounters with an unsupported code."""
    regrouped: int = 0
    """Encounters with a problem that changes the MS-DRG."""
    problems: dict[Kind, ProblemCount] = {kind: ProblemCount() for kind in get_args(Kind)}

    def add(self, audit: Audit) -> None:
        kinds = {problem.kind for problem in audit.problems}
        self.encounters += 1
        self.incomplete += not audit.complete
        self.assigned += len(audit.assigned)
        self.under_coded += not kinds.isdisjoint(("missing", "less_specific"))
        self.over_coded += "unsupported" in kinds
        self.regrouped += any(problem.drg for problem in audit.problems)
        for kind in kinds:
            self.problems[kind].encounters += 1
        for problem in audit.problems:
            self.problems[problem.kind].count += 1
            self.problems[problem.kind].codes[problem.code] += 1

    def as_text(self) -> str:
        lines = [f"Encounters: {self.encounters:,}. Assigned codes: {self.assigned:,}."]
        shares = {
            "Under-coded": self.under_coded,
            "Over-coded": self.over_coded,
            "DRG in question": self.regrouped,
            "NOT AUDITED IN FULL": self.incomplete,
        }
        lines += [f"{name}: {self._share(count)}" for name, count in shares.items() if count]
        rows = [
            [_label(kind), f"{tally.count:,}", self._share(tally.encounters), _commonest(tally.codes)]
            for kind, tally in self.problems.items()
            if tally.count
        ]
        table = aligned([["problem", "count", "encounters", "commonest"], *rows]) if rows else ["No problem found."]
        return "\n".join(lines + table)

    def _share(self, encounters: int) -> str:
        return f"{encounters:,} ({encounters / self.encounters:.0%})"


def summarise(audits: Iterable[Audit]) -> AuditSummary:
    summary = AuditSummary()
    for audit in audits:
        summary.add(audit)
    return summary


def describe(audit: Audit) -> str:
    """One encounter's problems, a line for each."""
    rows = [["not audited", "", audit.error or ""]] if not audit.complete else []
    rows += [[_label(problem.kind), problem.code, _detail(problem)] for problem in audit.problems]
    return "\n".join([printable(audit.id or "") + f"  DRG {audit.drg}" * bool(audit.drg), *aligned(rows)])


def _detail(problem: Problem) -> str:
    quotes = (f'"{" ".join(span.text.split())[:_LONGEST_QUOTE]}"' for span in problem.evidence[:1])
    parts = [
        problem.drg and f"-> DRG {problem.drg}.",
        problem.description and f"{problem.description}.",
        problem.reason,
        problem.guideline and f"({problem.guideline})",
        *quotes,
        problem.score is not None and f"[{problem.score:.2f}]",
    ]
    return " ".join(part for part in parts if part)


def _label(kind: Kind) -> str:
    return kind.replace("_", " ")


def _commonest(codes: Counter[str]) -> str:
    return ", ".join(f"{code} ({count:,})" for code, count in codes.most_common(_COMMONEST))
