"""treecoder report: write results as one HTML page for review."""

import argparse
from pathlib import Path

from treecoder.corpus import Gold, load_gold, read_notes
from treecoder.corpus.notes import some
from treecoder.corpus.spelling import Kind
from treecoder.errors import SettingsError
from treecoder.report import read_results, write_report
from treecoder.report.results import has_procedures, system_of
from treecoder.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="what `treecoder code -o` wrote")
    add("--notes", type=Path, nargs="+", help="the notes that were coded, if the gold does not come with them")
    add("--gold", type=Path, help="gold codes, to show hits, misses and false codes")
    add("-o", "--output", type=Path, required=True, help="the HTML file to write")
    add("--id-column", help="the id column of the notes and the gold, if its name is unusual")
    add("--text-column", help="the notes' text column, if its name is unusual")
    add("--code-column", help="the gold's column of codes, or several joined by commas")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--ids", nargs="+", default=(), metavar="ID", help="only these notes")
    add("--first", type=int, metavar="N", help="only the first N notes")


def run(args: argparse.Namespace) -> int:
    results = read_results(args.results, args.ids, args.first)
    gold = Gold({})
    if args.gold:
        kind: Kind = "both" if any(map(has_procedures, results)) else "diagnoses"
        gold = load_gold(args.gold, args.id_column, args.code_column, system=system_of(results), kind=kind)
    if not (inputs := args.notes or gold.notes):
        raise SettingsError("Name the notes that were coded with --notes.")
    notes = read_notes(inputs, args.id_column, args.text_column, only={str(result.id) for result in results})
    notes.ids()  # refuses an id that belongs to two notes
    without_result = [] if args.ids or args.first is not None else notes.other_ids()
    write_report(args.output, results, {note.id: note for note in notes}, gold.codes, without_result)
    failed = sum(not result.complete for result in results)
    print(f"Wrote {args.output}. Notes: {len(results):,}." + (f" Failed: {failed:,}." if failed else ""))
    if without_result:
        print(f"Left out, having no result: {len(without_result):,} ({printable(some(without_result))}).")
    return 0
