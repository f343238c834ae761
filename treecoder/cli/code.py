"""`treecoder code`"""

import argparse
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from treecoder.cli.options import WAITING, add_allow_remote, add_settings, add_split, chosen_settings, notes_of_split
from treecoder.coder import Coder
from treecoder.corpus import Notes
from treecoder.errors import InputError, SettingsError
from treecoder.runs import Run, Shard, Summary, read_settings
from treecoder.runs.destination import check_destination
from treecoder.runs.formats import WRITERS, format_of
from treecoder.runs.progress import Progress
from treecoder.runs.render import TextTable, counted, spending_line, summary_lines, waiting_lines
from treecoder.settings import Settings, checked_settings
from treecoder.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a text, Word, RTF or PDF file, a folder of them, a table of notes, or - for stdin",
    )
    add("-o", "--output", metavar="OUT", help="a .jsonl, .csv, .tsv or .parquet file; the same command resumes it")
    add("--format", choices=list(WRITERS), help="the format of OUT or standard output (default: by OUT's name)")
    add("--json", dest="format", action="store_const", const="jsonl", help="the same as --format jsonl")
    add("--explain", action="store_true", help="also show the dropped findings, and what each rule did")
    add("--id-column", metavar="NAME", help="a table's id column, if its name is unusual")
    add("--text-column", metavar="NAME", help="a table's text column, if its name is unusual")
    add("--settings", type=Path, metavar="FILE", help="a TOML file of the settings below; flags override it")
    add("--dry-run", action="store_true", help="estimate calls, tokens and cost; send and write nothing")
    add("--shard", metavar="I/N", help="code only part I of N")
    add("-j", "--jobs", type=int, metavar="N", help="the most processes for builtin (default: one a core)")
    add_split(parser, "test")
    add_allow_remote(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    settings = checked_settings((read_settings(args.settings) if args.settings else {}) | chosen_settings(args))
    shard = Shard.parse(args.shard) if args.shard is not None else None
    if args.output in ("-", "/dev/stdout"):
        args.output, args.format = None, args.format or "jsonl"
    if args.output is not None:
        format_of(args.output, args.format)
    elif args.format == "parquet" and sys.stdout.isatty():
        raise SettingsError("Parquet is not for a terminal. Name a file with -o.")
    notes = notes_of_split(args)
    host = check_destination(settings, settings.model != "builtin" and notes.is_mimic, args.allow_remote)
    if args.dry_run:
        return _dry_run(settings, notes, shard, host)
    _refuse_a_lone_bad_note(notes)

    coder = Coder(**settings.given)
    progress = Progress(coder)
    job = Run(coder, notes, shard=shard, jobs=args.jobs, allow_remote=args.allow_remote, on_progress=progress.show)
    try:
        with _stopping_gently(coder):
            if args.output:
                job.save(args.output, args.format)
            else:
                _print(job, args, progress)
    finally:
        progress.clear()
        sys.stderr.writelines(f"{line}\n" for line in _ending(job.summary, coder, args))
    return 1 if job.summary.failed else WAITING if job.summary.pending else 0


def _refuse_a_lone_bad_note(notes: Notes) -> None:
    """If the only input is unreadable, say so at once, before any model is loaded."""
    match list(islice(notes, 2)):
        case [note] if note.error:
            raise InputError(printable(note.error))


def _dry_run(settings: Settings, notes: Notes, shard: Shard | None, host: str | None) -> int:
    from treecoder.estimate import estimate

    found = estimate(settings, notes, shard)
    print(f"{counted(found.notes, 'note')} would " + (f"be sent to {host}." if host else "be coded on this machine."))
    if found.sample.notes:
        print(f"Estimate, from {counted(found.sample.notes, 'note')}: {spending_line(found.spending, settings)}.")
        print("It leaves out reasoning tokens, retries, and what caches and earlier runs would save.")
    for id, reason in found.sample.reasons.items():
        print(printable(f"Note {id} would fail: {reason}"))
    return 0


def _print(job: Run, args: argparse.Namespace, progress: Progress) -> None:
    with closing(job.results()) as results:
        if args.format:
            WRITERS[args.format](results, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return
        styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"
        table = TextTable(shutil.get_terminal_size((120, 24)).columns, args.explain, styled)
        encoding = sys.stdout.encoding or "utf-8"
        for result in results:
            if result.complete or job.summary.notes > 1:
                text = "\n".join(table.lines(result)) + ("\n" if job.summary.done < job.summary.notes else "")
                progress.clear()
                print(text.encode(encoding, "replace").decode(encoding), flush=True)


def _ending(summary: Summary, coder: Coder, args: argparse.Namespace) -> Iterator[str]:
    """The lines for standard error when a run ends, however it ends."""
    spent = coder.model.meter.spent if coder.model else None
    if summary.notes == 1 and summary.failed:
        yield from (f"treecoder: {printable(reason)}" for reason in summary.reasons.values())
    elif summary.done and (summary.notes > 1 or args.output or summary.truncated):
        yield from summary_lines(summary)
    if spent and (spent.calls or summary.coded):
        yield f"New spending: {spending_line(spent, coder.settings)}."
    if summary.pending:
        yield from waiting_lines(coder.settings.requests)
    elif args.output and summary.done and isinstance(sys.exception(), KeyboardInterrupt | OSError):
        yield "Stopped. Run the same command again to go on."


@contextmanager
def _stopping_gently(coder: Coder) -> Iterator[None]:
    """On Ctrl-C or a scheduler's SIGTERM, store the answers under way and stop. A second signal quits at once."""
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        if coder.model:
            coder.model.interrupt()
            os.write(2, b"\nWaiting to store the answers under way. Press Ctrl-C again to quit without them.\n")
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
