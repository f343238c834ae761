"""`treecoder release add|list`"""

import argparse

from treecoder.ontology.releases import BUNDLED, TABULAR, add_release, is_bundled, list_releases, period_of


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the releases on this machine")
    add = actions.add_parser("add", help="store a release from the CDC's files")
    add.add_argument("sources", nargs="+", metavar="ZIP", help="the path or URL of the CDC's zip, or of its XML files")
    add.add_argument("--name", help="what --release will call it (default: the year in the files, as 2025 or 2025-04)")


def run(args: argparse.Namespace) -> int:
    if args.action == "add":
        name = add_release(args.sources, args.name)
        parts = list_releases()[name]
        print(f"Added {name} ({', '.join(parts)}). Use it with --{'release' if TABULAR in parts else 'index'} {name}.")
    else:
        for name, parts in list_releases().items():
            period = period_of(name)
            days = f"{period.first} to {period.last}" if period else ""
            marks = " (bundled)" * is_bundled(name) + " (default)" * (name == BUNDLED)
            print(f"{name:10} {days:25} {', '.join(parts)}{marks}")
    return 0
