"""How often the audit objects to right codes, and how many planted errors it finds."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import arguments, print_heading, print_row
from planting import KINDS, Planted, Trial, trials
from samples import CORPORA, RELEASE

from treecoder.audit import Audit, summarise

HERE = Path(__file__).resolve().parent


def audited(notes: list[Trial], checkout: Path, settings: dict[str, str]) -> Iterator[list[Audit]]:
    """For each note, the audit of its right codes and then of each planted error, by the treecoder in `checkout`."""
    lines = (json.dumps([note.profile, note.text, [note.codes, *(p.codes for p in note.planted)]]) for note in notes)
    printed = subprocess.check_output(
        [sys.executable, HERE / "audit_claims.py", json.dumps({"release": RELEASE, **settings})],
        input="\n".join(lines),
        text=True,
        env=os.environ | {"PYTHONPATH": str(checkout)},
    )
    return (list(map(Audit.model_validate, json.loads(line))) for line in printed.splitlines())


def objections(audit: Audit) -> set[tuple[str, str | None]]:
    """Each kind of problem with the code it is about. A code that is offered in another's place counts as missing."""
    offered = {("missing", problem.instead) for problem in audit.problems if problem.instead}
    return {(problem.kind, problem.code) for problem in audit.problems} | offered


def is_found(note: Trial, planted: Planted, new: set[tuple[str, str | None]]) -> bool:
    """A removed code must be offered, and any other error named. A conflict may be laid to either of its codes."""
    if not planted.into:
        return any(("missing", code) in new for code in note.alternatives(planted.out))
    return any(code == planted.into or (kind == "conflict" and not planted.out) for kind, code in new)


def measure(notes: list[Trial], checkout: Path, settings: dict[str, str]) -> dict[str, str]:
    found, wrong, optional, stays = Counter[str](), 0, 0, []
    for note, (right, *others) in zip(notes, audited(notes, checkout, settings), strict=True):
        excused = sum(problem.kind == "missing" and note.is_optional(problem.code) for problem in right.problems)
        wrong, optional = wrong + len(right.problems) - excused, optional + excused
        stays += [summarise([right])] if note.profile == "inpatient" else []
        for planted, audit in zip(note.planted, others, strict=True):
            found[planted.kind] += is_found(note, planted, objections(audit) - objections(right))
    required = sum(len(note.codes) for note in notes)
    totals = Counter(planted.kind for note in notes for planted in note.planted)
    return {
        f"Wrong objections, for 100 of {required:,} required codes": f"{100 * wrong / required:.1f}",
        "Optional codes called missing, the same": f"{100 * optional / required:.1f}",
        f"Right stays called both over- and under-coded, of {len(stays)}": str(
            sum(stay.over_coded and stay.under_coded for stay in stays)
        ),
        **{f"Found: {kind} ({totals[kind]})": f"{found[kind] / totals[kind]:.0%}" for kind in KINDS if totals[kind]},
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpus", choices=CORPORA, default="mtsamples")
    parser.add_argument("--notes", type=int, help="a seeded sample of this many (default: all)")
    parser.add_argument("--sensitivity", nargs="*", default=["low", "medium", "high"])
    parser.add_argument("--released", type=Path, metavar="DIR", help="a checkout of another release, to set beside it")
    args = parser.parse_args()
    notes = trials(args.data, args.corpus, args.notes)
    columns = {level: measure(notes, HERE.parent, {"sensitivity": level}) for level in args.sensitivity}
    if args.released:
        columns["released"] = measure(notes, args.released, {})
    print_heading(f"{args.corpus}, {len(notes)} notes", *columns)
    for row in next(iter(columns.values())):
        print_row(row, *(column[row] for column in columns.values()))


if __name__ == "__main__":
    main()
