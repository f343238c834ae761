"""`treecoder plm-icd train|predict`."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from treecoder.cli.options import add_kinds, add_split, gold_of_any_kind, notes_of_split
from treecoder.corpus import read_notes
from treecoder.errors import InputError, needs_extra
from treecoder.evaluation.protocols import WITH_LABELS, within_label_set
from treecoder.plmicd.recipe import Recipe
from treecoder.storage import replacing
from treecoder.terminal import progress, say


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    train = actions.add_parser("train", help="train a model; the same command resumes a run that was stopped")
    train.set_defaults(action=_train)
    train.add_argument("gold", type=Path, help="a CodiEsp split, a MIMIC folder, or a table of ids and codes")
    train.add_argument("-o", "--output", type=Path, required=True, help="a new folder for the model")
    train.add_argument("--notes", nargs="+", help="the notes, if they are not kept with the gold codes")
    train.add_argument("--code-column", help="the column of gold codes")
    train.add_argument("--protocol", choices=WITH_LABELS, help="learn only this protocol's label set")
    add_kinds(train)
    recipe = train.add_argument_group("recipe")
    for name, field in Recipe.model_fields.items():
        action = argparse.BooleanOptionalAction if field.annotation is bool else "store"
        explained = f"{field.description}" + ("" if field.default is None else f" (default: {field.default})")
        recipe.add_argument(f"--{name.replace('_', '-')}", action=action, default=argparse.SUPPRESS, help=explained)

    predict = actions.add_parser("predict", help="code notes with a trained model")
    predict.set_defaults(action=_predict)
    predict.add_argument("model", type=Path, help="a folder from `train`, or of a checkpoint of Edin et al.")
    predict.add_argument("inputs", nargs="+", metavar="INPUT", help="a text file, -, a folder or a table of notes")
    predict.add_argument("-o", "--output", type=Path, help="a new JSON Lines file (default: standard output)")
    predict.add_argument("--encoder", help="for a checkpoint of Edin et al.: the encoder that it was trained from")
    predict.add_argument(
        "--runners-up", type=int, default=0, help="also list this many of each kind below the threshold"
    )

    for command, split in ((train, "train"), (predict, "test")):
        command.add_argument("--id-column", help="the column of ids")
        command.add_argument("--text-column", help="the column of notes")
        add_split(command, split)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _train(args: argparse.Namespace) -> int:
    recipe = Recipe(**{name: value for name, value in vars(args).items() if name in Recipe.model_fields})
    gold = gold_of_any_kind(args, has_label_set=bool(args.protocol))
    codes = within_label_set(args.protocol, gold) if args.protocol else gold.codes
    if not (source := args.notes or gold.notes):
        raise InputError(f"{args.gold} has codes but no text. Name the notes with --notes.")
    notes = read_notes(source, args.id_column, args.text_column, only=gold.codes)
    with needs_extra("train"):
        from treecoder.plmicd.training import train
    train(notes, codes, args.output, recipe, gold.system)
    return 0


def _predict(args: argparse.Namespace) -> int:
    if args.output and (args.output.exists() or not args.output.parent.is_dir()):
        raise InputError(f"{args.output} {'exists' if args.output.exists() else 'is in no folder'}. Name a new file.")
    if not args.model.is_dir():  # before torch, which takes seconds to import
        raise InputError(f"{args.model} is not a folder. Name the model's folder first, then the notes.")
    if args.runners_up < 0:
        raise InputError("--runners-up must be 0 or more.")
    notes = notes_of_split(args)
    if not (total := len(notes.ids())):
        raise InputError("There is no note to code.")
    with needs_extra("train"):
        from treecoder.plmicd.loading import load_model
    results = load_model(args.model, args.encoder).code_many(notes, args.runners_up)
    failed = 0
    with replacing(args.output) if args.output else nullcontext(sys.stdout.buffer) as file:
        for result in progress(results, "Coding", total) if args.output else results:
            file.write(result.model_dump_json().encode() + b"\n")
            failed += not result.complete
    say(f"Coded {total - failed:,} of {total:,} notes.")
    return int(failed > 0)
