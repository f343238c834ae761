"""`treecoder release add|list`"""

import argparse

from treecoder.ontology.added_tables import added_tables
from treecoder.ontology.pcs import TABLES
from treecoder.ontology.periods import Period, period_named
from treecoder.ontology.releases import BUNDLED, TABULAR, add_release, is_bundled, list_releases, period_of

_FLAGS = {"pcs": "--procedures", "icd9": "--system icd9"}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the releases on this machine")
    add = actions.add_parser("add", help="store the CDC's files of diagnoses, or CMS's of procedures and ICD-9-CM")
    add.add_argument("sources", nargs="+", metavar="FILE", help="the path or URL of a zip, or of the files in it")
    add.add_argument("--name", help="what --release will call it (default: the year in the files, as 2025 or 2025-04)")


def run(args: argparse.Namespace) -> int:
    if args.action == "add":
        for name, parts in add_release(args.sources, args.name).items():
            flag = _FLAGS.get(name.partition("-")[0]) or f"--{'release' if TABULAR in parts else 'index'} {name}"
            print(f"Added {name} ({', '.join(parts)}). Use it with {flag}.")
    else:
        for name, parts in list_releases().items():
            marks = " (bundled)" * is_bundled(name) + " (default)" * (name == BUNDLED)
            _print_row(name, period_of(name), ", ".join(parts) + marks)
        for part, versions in added_tables().items():
            system, _, kind = part.partition("-")
            for version in versions:
                _print_row(f"{system}-{version}", period_named(version) if part == TABLES else None, kind)
    return 0


def _print_row(name: str, period: Period | None, contents: str) -> None:
    days = f"{period.first} to {period.last}" if period else ""
    print(f"{name:10} {days:25} {contents}")
