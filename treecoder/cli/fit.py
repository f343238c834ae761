"""`treecoder fit`"""

import argparse
from pathlib import Path

from treecoder.cli.options import add_allow_remote, add_labelled_notes, add_settings, chosen_settings, labelled_notes

_SETTINGS = """profile release index model family rounds prompts examples base_url concurrency cache context temperature
reasoning_effort max_output_tokens timeout requests cap_calls cap_tokens"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_labelled_notes(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the weights, to be given to --fitted")
    add_settings(parser, _SETTINGS.split())
    add_allow_remote(parser)


def run(args: argparse.Namespace) -> int:
    from treecoder.fitting import fit  # scikit-learn takes a second to import

    done = fit(*labelled_notes(args), args.output, allow_remote=args.allow_remote, **chosen_settings(args))
    print(f"Fitted on {done.notes:,} notes: threshold {done.threshold}, cross-validated micro-F1 {done.micro_f1:.3f}.")
    if done.model_weight is not None:
        print(f"The model's best weight beside builtin is {done.model_weight:g}: micro-F1 {done.model_f1:.3f}.")
    if done.left_out:
        print(f"Left out {done.left_out:,} whose text is missing, empty or not English, or of another profile.")
    if done.unknown_codes:
        print(f"Left out {done.unknown_codes:,} gold codes that the release lacks. Name the gold's with --release.")
    print(f"Use it with --fitted {args.output}, and the same --profile.")
    return 0
