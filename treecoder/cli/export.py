"""`treecoder export`"""

import argparse
from pathlib import Path

from treecoder.cli.options import add_labelled_notes, add_settings, chosen_settings, labelled_notes
from treecoder.errors import SettingsError
from treecoder.search.export import export_decisions
from treecoder.settings import checked_settings, choices


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_labelled_notes(parser)
    add("-o", "--output", type=Path, required=True, help="a new JSON Lines file")
    add("--family", choices=choices("family"), default="gpt", help="the family of prompts (default: gpt)")
    add_settings(parser, ("strategy", "profile", "release", "index", "fitted", "max_questions", "prompts", "examples"))


def run(args: argparse.Namespace) -> int:
    if args.output.exists():
        raise SettingsError(f"{args.output} already exists. Name another file, or delete it.")
    settings = checked_settings(chosen_settings(args) | {"model": "openai:"})  # an LLM's prompts, but none is called
    notes, gold = labelled_notes(args)
    done = export_decisions(notes, gold.codes, args.output, settings, args.family)
    print(f"Wrote {done.conversations} conversations on {done.notes} of the gold's {len(gold.codes)} notes.")
    if done.unbillable:
        print(f"Left out {done.unbillable} gold codes that are not billable in release {settings.release}.")
    return 0
