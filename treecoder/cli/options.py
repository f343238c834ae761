"""Command-line flags made from the fields of `Settings`, so that the API and the CLI cannot drift apart."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any

from treecoder.corpus import Gold, Notes, load_gold, read_notes
from treecoder.errors import InputError, SettingsError
from treecoder.settings import Settings, choices


def add_settings(parser: argparse.ArgumentParser, names: Collection[str] = ()) -> None:
    """Add a flag for each named setting, or for all of them."""
    group = parser.add_argument_group("settings")
    for name, field in Settings.model_fields.items():
        if not field.description or (names and name not in names):
            continue
        shown = f" (default: {field.default})" if field.default else ""
        flag: dict[str, Any] = {"default": argparse.SUPPRESS, "help": f"{field.description}{shown}"}
        if field.annotation is bool:
            flag["action"] = argparse.BooleanOptionalAction
        elif choices(name):
            flag |= {"choices": choices(name), "type": str.lower}
        group.add_argument(f"--{name.replace('_', '-')}", **flag)


def add_allow_remote(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--allow-remote", action="store_true", help="let MIMIC's notes go to another machine")


def chosen_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user gave, as keywords for `Coder`."""
    return {name: value for name, value in vars(args).items() if name in Settings.model_fields}


def add_labelled_notes(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--gold", type=Path, required=True, help="a CodiEsp split, a MIMIC-IV folder, or a table of codes")
    add("--notes", type=Path, nargs="+", help="the notes, if the gold does not come with them")
    add("--split-file", type=Path, help="a table of ids, with a `split` column if it holds several splits")
    add("--split", default="train", help="the split to use (default: train)")
    for column in ("id", "text", "code"):
        add(f"--{column}-column", help=f"the {column} column, if its name is unusual")


def labelled_notes(args: argparse.Namespace) -> tuple[Notes, Gold]:
    columns = {"id_column": args.id_column, "code_column": args.code_column}
    gold = load_gold(args.gold, split_file=args.split_file, split=args.split, **columns)
    inputs = args.notes or gold.notes
    if not inputs:
        raise SettingsError(f"{args.gold} comes with no notes. Name them with --notes.")
    notes = read_notes(inputs, args.id_column, args.text_column, only=gold.codes)
    if not notes.ids():
        raise InputError("None of the notes has an id that is in the gold. Check --notes and --id-column.")
    return notes, gold
