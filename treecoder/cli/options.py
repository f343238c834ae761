"""Flags that several commands share. Those of settings are made from `Settings`, so the API and CLI cannot differ."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from treecoder.corpus import Gold, Notes, load_gold, read_notes, read_split
from treecoder.corpus.spelling import CodeSystem, Kind
from treecoder.errors import InputError, SettingsError
from treecoder.settings import Settings, choices
from treecoder.terminal import say

WAITING = 3
"""The exit status when all that is missing is the answers to request files."""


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


def add_split(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument
    add("--split-file", type=Path, metavar="FILE", help="a list of ids, or a table of ids with a `split` column")
    add("--split", default=default, help=f"the split to take from such a table (default: {default})")


def notes_of_split(args: argparse.Namespace) -> Notes:
    """The notes of the command's inputs, limited to its split if it names one."""
    if not args.split_file and args.split != "test":
        raise SettingsError("--split names a split of a file. Give that file with --split-file.")
    only = read_split(args.split_file, args.split) if args.split_file else None
    notes = read_notes(args.inputs, args.id_column, args.text_column, only)
    if args.split_file and not next(iter(notes), None):
        raise InputError(f"No note has an id that is in {args.split_file}. Check --split and --id-column.")
    return notes


def add_kinds(parser: argparse.ArgumentParser) -> None:
    """The flags that `gold_of_any_kind` reads, beyond the gold's file, columns and split."""
    add = parser.add_argument_group("which codes").add_argument
    system = "the gold's code system, where it has both (default: icd10, unless the gold has only icd9)"
    add("--system", dest="code_system", choices=get_args(CodeSystem), type=str.lower, help=system)
    add("--kind", choices=get_args(Kind), help="the codes that count (default: diagnoses; both under edin and caml)")
    add("--procedures", dest="kind", action="store_const", const="both", help="the same as --kind both")
    add("--procedure-characters", type=int, metavar="N", help="cut procedures to their first N characters")


def gold_of_any_kind(args: argparse.Namespace, has_label_set: bool) -> Gold:
    kind: Kind | None = args.kind or ("both" if has_label_set else None)
    where = (args.gold, args.id_column, args.code_column, args.split_file, args.split)
    gold = load_gold(*where, system=args.code_system, kind=kind, characters=args.procedure_characters)
    if kind == "both" and gold.kind != kind:
        say(f"{args.gold} holds only {gold.kind}, so only they count.")
    return gold


def add_labelled_notes(parser: argparse.ArgumentParser) -> None:
    """The flags that `labelled_notes` reads."""
    add = parser.add_argument
    add("--gold", type=Path, required=True, help="a CodiEsp split, a MIMIC-IV folder, or a table of codes")
    add("--notes", type=Path, nargs="+", help="the notes, if the gold does not come with them")
    add_split(parser, "train")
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
