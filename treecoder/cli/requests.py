"""`treecoder requests load|submit|collect|status`"""

import argparse
from collections import Counter
from pathlib import Path

from treecoder.cli.options import WAITING
from treecoder.errors import SettingsError
from treecoder.models.answer_files import Outcome, load_answers
from treecoder.models.batches import Batches
from treecoder.models.request_files import QUEUE_TOKENS

_COUNTS = """Each answer counts as stored (it is in the cache), failed (the next run writes its request again), not run
(its batch expired or was cancelled, and it goes on waiting), not waiting (it was loaded before, or is for another
folder) or unreadable (it is not in the Batch output format)."""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for action, summary in (
        (_load, "store the answers from files in the Batch output format"),
        (_submit, "send the request files to the Batch API"),
        (_collect, f"store the answers of finished batches and start the next; exits with {WAITING} until all end"),
        (_status, "show what is waiting"),
    ):
        command = actions.add_parser(action.__name__.lstrip("_"), help=summary, description=summary)
        command.add_argument("folder", type=Path, metavar="DIR", help="the folder given to --requests")
        if action in (_load, _collect):
            command.epilog = _COUNTS
        if action is _load:
            command.add_argument("answers", type=Path, nargs="+", metavar="ANSWERS.jsonl")
        if action is _submit:
            default = f"default: {QUEUE_TOKENS:,}, halved whenever the server refuses"
            words = f"the most tokens to queue at once, at 3 bytes each; the folder remembers it ({default})"
            command.add_argument("--queue-tokens", type=int, metavar="N", help=words)
        command.set_defaults(action=action)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _load(args: argparse.Namespace) -> int:
    counts = load_answers(args.folder, args.answers)
    print(_described(counts))
    return 1 if counts["unreadable"] else 0


def _submit(args: argparse.Namespace) -> int:
    if args.queue_tokens is not None and args.queue_tokens < 1:
        raise SettingsError("--queue-tokens must be at least 1.")
    batches = Batches(args.folder)
    print(f"Sending to {batches.host}")
    for name, state in batches.submit(args.queue_tokens):
        print(f"{name}: {state}")
    return 0


def _collect(args: argparse.Namespace) -> int:
    running = False
    for name, outcome in Batches(args.folder).collect():
        running |= isinstance(outcome, str)
        print(f"{name}: {outcome if isinstance(outcome, str) else _described(outcome)}")
    return WAITING if running else 0


def _status(args: argparse.Namespace) -> int:
    batches = Batches(args.folder)
    print("\n".join(f"{name}: {state}" for name, state in batches.status().items()) or "No request is waiting.")
    if given_up := batches.given_up():
        print(f"{given_up} failed twice; manifest.json has the reasons.")
    return 0


def _described(counts: Counter[Outcome]) -> str:
    others = [f"{count} {outcome}" for outcome, count in counts.items() if count and outcome != "stored"]
    return ", ".join([f"{counts['stored']} answers stored", *others])
