"""treecoder eval: score saved predictions, or run models first."""

import argparse
from pathlib import Path
from typing import Any

from treecoder.cli.options import add_allow_remote, add_settings, chosen_settings
from treecoder.compare import System, read_systems, run_systems
from treecoder.corpus import Gold, load_gold, read_notes
from treecoder.corpus.code_lists import read_conversions, read_labels
from treecoder.corpus.gold import read_train
from treecoder.errors import SettingsError
from treecoder.evaluation import PROTOCOLS, Evaluator, render
from treecoder.evaluation.evaluator import FAILED
from treecoder.ontology import load_ontology
from treecoder.settings import Settings, choices


def configure(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add = parser.add_argument_group("data").add_argument
    add("--gold", type=Path, required=True, help="a CodiEsp split, a MIMIC-IV folder, or a table of codes")
    add("--pred", type=Path, help="saved predictions, a file for each system", **several)
    add("--train", type=Path, help="training gold: adds scores by code frequency and the commonest-codes row")
    add("--split-file", type=Path, help="a table of ids, with a `split` column if it holds several splits")
    add("--split", default="test", help="the split to score (default: test)")
    add("--id-column", help="the id column of the gold and the notes, if its name is unusual")
    add("--code-column", help="the gold's column of codes, or several joined by commas")

    add = parser.add_argument_group("scoring").add_argument
    add("--protocol", choices=PROTOCOLS, default="strict", help="which codes count (default: strict)")
    add("--labels", type=Path, help="edin: the label set (default: the codes in --train)")
    add("--without", metavar="PREFIX", help="leave out the codes that begin so, such as Z", **several)
    add("--fold", action=argparse.BooleanOptionalAction, help="fold codes back to the gold's (default: on MIMIC)")
    add("--conversions", type=Path, help="the CDC's conversion table, to fold by as well as by ancestry")
    add("--resamples", type=int, default=1000, help="for intervals and tests; 0 for none (default: 1000)")

    output = parser.add_argument_group("output")
    output.add_argument("--plot", type=Path, help="save F1 by code frequency as .png, .svg or .pdf")
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--markdown", action="store_true", help="print Markdown tables")

    add = parser.add_argument_group("running models first").add_argument
    add("--model", dest="models", metavar="MODEL", help="each is run under each strategy", **several)
    add("--strategy", dest="strategies", choices=choices("strategy"), **several)
    add("--notes", type=Path, help="the notes, if the gold does not come with them", **several)
    add("--text-column", help="the notes' text column, if its name is unusual")
    add("--save", type=Path, metavar="DIR", help="keep each run's results in this folder")
    add("-j", "--jobs", type=int, help="the most processes for builtin (default: one a core)")
    add_allow_remote(parser)
    add_settings(parser, Settings.model_fields.keys() - {"model", "strategy"})


def run(args: argparse.Namespace) -> int:
    if not (args.pred or args.models or args.strategies):
        raise SettingsError("Give saved predictions with --pred, or a model to run with --model.")
    if args.plot:
        render.check_plot(args.plot, has_train=bool(args.train))
    columns = {"id_column": args.id_column, "code_column": args.code_column}
    gold = load_gold(args.gold, split_file=args.split_file, split=args.split, **columns)
    evaluator = Evaluator(
        gold,
        args.protocol,
        ontology=load_ontology(args.release) if "release" in args else None,
        train=args.train and read_train(args.train, gold, args.split_file, **columns),
        labels=args.labels and read_labels(args.labels),
        without=args.without,
        fold=args.fold,
        conversions=args.conversions and read_conversions(args.conversions),
        resamples=args.resamples,
    )
    saved = read_systems(args.pred)
    fresh = _run_models(args, gold) if args.models or args.strategies else {}
    evaluation = evaluator.evaluate(saved | fresh)
    if args.json:
        print(evaluation.model_dump_json(indent=2))
    else:
        print(render.as_markdown(evaluation) if args.markdown else render.as_text(evaluation))
    if args.plot:
        render.save_plot(evaluation, args.plot)
    return any(FAILED in system.counts for system in evaluation.systems if system.name in fresh)


def _run_models(args: argparse.Namespace, gold: Gold) -> dict[str, System]:
    inputs = args.notes or gold.notes
    if not inputs:
        raise SettingsError(f"{args.gold} comes with no notes to code. Name them with --notes.")
    return run_systems(
        read_notes(inputs, args.id_column, args.text_column, only=gold.codes),
        args.models or [Settings.model_fields["model"].default],
        args.strategies or [Settings.model_fields["strategy"].default],
        chosen_settings(args),
        profiles=gold.profiles,
        is_mimic=gold.is_mimic,
        allow_remote=args.allow_remote,
        save=args.save,
        jobs=args.jobs,
    )
