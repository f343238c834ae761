"""`treecoder eval`"""

import argparse
from pathlib import Path
from typing import Any

from treecoder.cli.options import (
    WAITING,
    add_allow_remote,
    add_kinds,
    add_settings,
    add_split,
    chosen_settings,
    gold_of_any_kind,
)
from treecoder.compare import Plan, System, plan_systems, read_systems, run_systems, runs_of
from treecoder.corpus import Gold, read_notes
from treecoder.corpus.code_lists import read_conversions, read_labels
from treecoder.corpus.gold import read_train
from treecoder.errors import SettingsError
from treecoder.evaluation import PROTOCOLS, Evaluator, render
from treecoder.evaluation.protocols import WITH_LABELS
from treecoder.evaluation.summary import FAILED
from treecoder.ontology import load_ontology
from treecoder.runs.render import counted, waiting_lines
from treecoder.settings import Settings, choices
from treecoder.terminal import printable, say


def configure(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add = parser.add_argument_group("data").add_argument
    add("--gold", type=Path, required=True, help="a CodiEsp split, a MIMIC folder, or a table of codes")
    add("--pred", type=Path, help="saved predictions, a file for each system", **several)
    add("--systems", type=Path, metavar="FILE", help="a TOML file with each system's settings or saved predictions")
    add("--train", type=Path, help="training gold: adds scores by code frequency and the commonest-codes row")
    add("--id-column", help="the id column of the gold and the notes, if its name is unusual")
    add("--code-column", help="the gold's column of codes, or several joined by commas")
    add_split(parser, "test")
    add_kinds(parser)

    add = parser.add_argument_group("scoring").add_argument
    add("--protocol", choices=PROTOCOLS, default="strict", help="which codes count (default: strict)")
    add("--labels", type=Path, help="edin and caml: another label set, such as a checkpoint's target2index.json")
    add("--without", metavar="PREFIX", help="leave out the codes with these prefixes, such as Z", **several)
    folding = "count a newer code as the gold's older one that it replaced (default: only on MIMIC)"
    add("--fold", action=argparse.BooleanOptionalAction, help=folding)
    add("--conversions", type=Path, help="the CDC's conversion table, which tells --fold of moved codes")
    add("--resamples", type=int, default=1000, help="bootstrap resamples, or 0 for no intervals (default: 1000)")

    output = parser.add_argument_group("output")
    output.add_argument("--plot", type=Path, help="save F1 by code frequency as .png, .svg or .pdf")
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--markdown", action="store_true", help="print Markdown tables")
    add("--latex", action="store_true", help="print a booktabs table of AUC, F1, exact match and ranking scores")

    add = parser.add_argument_group("running models first").add_argument
    add("--model", dest="models", metavar="MODEL", help="models to run, each under each strategy", **several)
    add("--strategy", dest="strategies", choices=choices("strategy"), help="to run (default: guided)", **several)
    add("--notes", type=Path, help="the notes, if the gold does not come with them", **several)
    add("--text-column", help="the notes' text column, if its name is unusual")
    add("--save", type=Path, metavar="DIR", help="keep each run's results here; the same command resumes them")
    add("-j", "--jobs", type=int, help="the most processes for builtin (default: one a core)")
    add_allow_remote(parser)
    add_settings(parser, Settings.model_fields.keys() - {"model", "strategy", "system", "procedures"})


def run(args: argparse.Namespace) -> int:
    plan = plan_systems(args.pred, args.systems, args.models, args.strategies, chosen_settings(args))
    if args.plot:
        render.check_plot(args.plot, has_train=bool(args.train))
    gold = gold_of_any_kind(args, args.protocol in WITH_LABELS)
    evaluator = Evaluator(
        gold,
        args.protocol,
        ontology=load_ontology(args.release) if "release" in args else None,
        train=args.train and read_train(args.train, gold, args.split_file, args.id_column, args.code_column),
        labels=args.labels and read_labels(args.labels, gold.spelling),
        without=args.without,
        fold=args.fold,
        conversions=args.conversions and read_conversions(args.conversions),
        resamples=args.resamples,
    )
    saved, fresh = read_systems(plan, gold), _run_models(args, plan, gold)
    systems = {name: (saved | fresh)[name] for name in plan}
    if _is_waiting(systems, plan):
        return WAITING
    evaluation = evaluator.evaluate(systems)
    if args.json:
        print(evaluation.model_dump_json(indent=2))
    else:
        print((render.as_markdown if args.markdown else render.as_latex if args.latex else render.as_text)(evaluation))
    if args.plot:
        render.save_plot(evaluation, args.plot)
    return any(FAILED in system.counts for system in evaluation.systems if system.name in fresh)


def _run_models(args: argparse.Namespace, plan: Plan, gold: Gold) -> dict[str, System]:
    if not (runs := runs_of(plan)):
        return {}
    if not (inputs := args.notes or gold.notes):
        raise SettingsError(f"{args.gold} comes with no notes to code. Name them with --notes.")
    notes = read_notes(inputs, args.id_column, args.text_column, only=gold.codes)
    return run_systems(notes, runs, gold, allow_remote=args.allow_remote, save=args.save, jobs=args.jobs)


def _is_waiting(systems: dict[str, System], plan: Plan) -> bool:
    """Whether any system awaits the answers to request files. If so, this tells the user which."""
    counts = {name: sum(prediction.pending for prediction in system.values()) for name, system in systems.items()}
    waiting = {name: count for name, count in counts.items() if count}
    for name, count in waiting.items():
        say(f"{printable(name)}: {counted(count, 'note')} to come, so there is no table yet.")
    for folder in dict.fromkeys(run["requests"] for name, run in runs_of(plan).items() if name in waiting):
        say("\n".join(waiting_lines(folder)))
    return bool(waiting)
