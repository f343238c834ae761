"""treecoder drg: rank a stay's principal diagnoses and show the MS-DRG of each."""

import argparse
import json
from pathlib import Path
from typing import Any

from treecoder.cli.options import add_allow_remote, add_settings, chosen_settings
from treecoder.coder import Coder
from treecoder.corpus.codes import given_codes
from treecoder.drg import NO_ICD9, group_stay, read_documents, read_stay
from treecoder.errors import SettingsError, SetupError
from treecoder.evaluation.render import aligned
from treecoder.grouper import DISCHARGE_STATUSES
from treecoder.ontology.pcs import procedure_release
from treecoder.result import Result
from treecoder.settings import Settings, checked_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "note",
        nargs="*",
        default=[],
        metavar="NOTE",
        help="the stay's documents: files, a table, or - for standard input",
    )
    add("--codes", nargs="+", metavar="CODE", help="the stay's diagnoses, in any order")
    add("--table", type=Path, metavar="FILE", help="a table of the stay's diagnoses, which may have a `poa` column")
    add = parser.add_argument_group("the stay").add_argument
    add("--age", type=int, required=True, help="in years")
    add("--sex", required=True, help="female, male or unknown")
    add("--discharge-status", required=True, help=f"its two-digit code, or {', '.join(DISCHARGE_STATUSES)}")
    add("--date", help="of discharge, which picks the release and the grouper (default: the note's date column)")
    add("--procedures", nargs="+", dest="done", metavar="CODE", help="ICD-10-PCS codes, or none (default: the note's)")
    add("--not-poa", nargs="+", default=[], metavar="CODE", help="the diagnoses that were not present on admission")
    add = parser.add_argument
    add("--principal", metavar="CODE", help="group under this diagnosis alone")
    add("--grouper", metavar="VERSION", help="such as 43.1 (default: the date's or the release's)")
    add("--json", action="store_true", help="print one JSON object")
    add_allow_remote(parser)
    add_settings(parser, Settings.model_fields.keys() - {"profile", "procedures", "effects", "runners_up", "trace"})


def run(args: argparse.Namespace) -> int:
    settings = checked_settings(chosen_settings(args) | {"procedures": args.done is None})
    if settings.system == "icd9":
        raise SettingsError(NO_ICD9)
    result, date = _code(args, settings) if args.note else (None, args.date)
    codes, poa = read_stay(args.table) if args.table else (args.codes, {})
    candidates = group_stay(
        result or codes,
        age=args.age,
        sex=args.sex,
        discharge_status=args.discharge_status,
        procedures=args.done,
        poa={**poa, **dict.fromkeys(given_codes(args.not_poa), "N")},
        principal=args.principal,
        release=settings.given.get("release"),
        date=date,
        grouper=args.grouper,
    )
    coded = {"diagnoses": [code.code for code in result.codes]} if result else {}
    if result and result.procedure_release:
        coded["procedures"] = [code.code for code in result.procedures]
    if args.json:
        print(json.dumps({**coded, "candidates": [candidate.model_dump() for candidate in candidates]}, indent=2))
        return 0
    rows = [[each.code, f"DRG {each.drg}", each.drg_description, each.description] for each in candidates]
    print(f"MS-DRG {candidates[0].grouper} under each principal diagnosis, likeliest first", *aligned(rows), sep="\n")
    for kind, listed in coded.items():
        print(f"{kind.capitalize()} read from the note:", *listed or ["none"])
    if acquired := [code.code for code in result.codes if code.poa in ("N", "U")] if result else []:
        print("Not shown to be present on admission:", *acquired)
    return 0


def _code(args: argparse.Namespace, settings: Settings) -> tuple[Result, Any]:
    """The stay's result, and the date that it was coded for."""
    if settings.procedures:
        try:
            procedure_release()
        except SetupError as error:
            raise SetupError(f"{error} Or give --procedures the stay's codes, or none.") from None
    note = read_documents(args.note)
    note = note._replace(age=args.age, sex=args.sex, date=args.date or note.date)
    [result] = Coder(**settings.given).code_many([note], jobs=1, allow_remote=args.allow_remote)
    return result, note.date
