"""`treecoder fit`"""

import argparse
from pathlib import Path

from treecoder.cli.options import add_labelled_notes, add_settings, chosen_settings, labelled_notes
from treecoder.fitting import fit


def configure(parser: argparse.ArgumentParser) -> None:
    add_labelled_notes(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the weights, to be given to --fitted")
    add_settings(parser, ("profile", "release", "index"))


def run(args: argparse.Namespace) -> int:
    done = fit(*labelled_notes(args), args.output, **chosen_settings(args))
    print(f"Fitted on {done.notes:,} notes: threshold {done.threshold}, cross-validated micro-F1 {done.micro_f1:.3f}.")
    if done.left_out:
        print(f"Left out {done.left_out:,} whose text is missing, empty or not English, or of another profile.")
    if done.unknown_codes:
        print(f"Left out {done.unknown_codes:,} gold codes that the release lacks. Name the gold's with --release.")
    print(f"Use it with --fitted {args.output}, and the same --profile.")
    return 0
