"""treecoder audit: check the codes that people assigned."""

import argparse
import json
from pathlib import Path
from typing import get_args

from treecoder.audit import Auditor, AuditSummary, describe
from treecoder.audit.confidence import Sensitivity
from treecoder.audit.files import open_table, read_encounters, saved
from treecoder.cli.options import add_allow_remote, add_settings, chosen_settings
from treecoder.corpus import load_gold, read_notes
from treecoder.corpus.poa import read_poa
from treecoder.runs.destination import check_destination
from treecoder.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("codes", type=Path, metavar="CODES", help="a table of ids and assigned codes, or a MIMIC-IV folder")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--notes", type=Path, nargs="+", help="the notes, if CODES does not hold their text")
    source("--no-notes", action="store_true", help="run only the checks that need no note")
    add("--unordered", action="store_true", help="an encounter's first code need not be its principal diagnosis")
    add("--sensitivity", choices=get_args(Sensitivity), default="medium", help="higher finds more, and errs more")
    add("-o", "--output", type=Path, help="a .jsonl file for the audits, which leaves only the summary to print")
    add("--json", action="store_true", help="print one JSON object")
    add("--id-column", help="the id column of the codes and the notes, if its name is unusual")
    add("--code-column", help="the column of codes, or several joined by commas")
    add("--text-column", help="the notes' text column, if its name is unusual")
    add("-j", "--jobs", type=int, metavar="N", help="the most processes for builtin (default: one a core)")
    add_allow_remote(parser)
    add_settings(parser, Settings.model_fields.keys() - {"runners_up", "trace"})


def run(args: argparse.Namespace) -> int:
    auditor = Auditor(ordered=not args.unordered, sensitivity=args.sensitivity, **chosen_settings(args))
    assigned = load_gold(args.codes, args.id_column, args.code_column)
    notes = None
    if not args.no_notes and (inputs := args.notes or assigned.notes or (args.text_column and args.codes)):
        check_destination(auditor.settings, assigned.is_mimic, args.allow_remote)
        notes = read_notes(inputs, args.id_column, args.text_column, only=assigned.codes)
    table = open_table(args.codes, args.id_column, args.code_column)
    patients, dates = read_encounters(table) if table else ({}, {})
    poa = read_poa(table) if table and auditor.settings.effects else {}
    audits = auditor.audit_many(
        assigned.codes, notes, patients, dates=dates, poa=poa, jobs=args.jobs, allow_remote=args.allow_remote
    )

    summary, listed = AuditSummary(), []
    for audit in saved(audits, args.output) if args.output else audits:
        summary.add(audit)
        if args.json and not args.output:
            listed.append(audit.model_dump())
        elif not args.output and (audit.problems or not audit.complete):
            print(describe(audit), end="\n\n")
    if args.json:
        print(json.dumps({"summary": summary.model_dump(), **({"audits": listed} if listed else {})}, indent=2))
    else:
        remarks = [f"Left out, {kind}: {count:,}." for kind, count in assigned.left_out.items() if count]
        remarks += [] if notes else ["No notes were read, so support and specificity were not checked."]
        print(summary.as_text(), *remarks, sep="\n")
    return int(summary.incomplete > 0)
