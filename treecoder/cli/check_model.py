"""`treecoder check-model`"""

import argparse

from treecoder.cli.options import add_settings, chosen_settings
from treecoder.judges.check import PASS_MARK, check_model
from treecoder.judges.weighing import weight_for
from treecoder.settings import checked_settings

_SETTINGS = (
    "model family prompts base_url cache context temperature reasoning_effort max_output_tokens timeout requests"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, _SETTINGS.split())


def run(args: argparse.Namespace) -> int:
    fitness = check_model(checked_settings(chosen_settings(args)))
    for kind, note, fault in fitness.checks:
        print(f"{'wrong' if fault else 'right'}  {kind:14}  {note}")
        if fault:
            print(f"{'':23}{fault}")
    verdict = "fit" if fitness.fit else "not fit"
    print(f"\n{fitness.passed} of {len(fitness.checks)} right, and {PASS_MARK:.0%} are needed: {verdict} for coding.")
    print(f"Its F1 on whole notes is {fitness.f1:.2f}, so its weight beside builtin is {weight_for(fitness.f1):g}.")
    return 0 if fitness.fit else 1
