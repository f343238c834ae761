"""`treecoder lookup`"""

import argparse

from treecoder.cli.options import add_settings, chosen_settings
from treecoder.lookup import describe, look_up
from treecoder.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", help="a code, in any case and dotted or not, or a phrase")
    add_settings(parser, ("system", "release", "index", "procedures"))


def run(args: argparse.Namespace) -> int:
    best, *others = look_up(" ".join(args.query), Settings(**chosen_settings(args)))
    print(*describe(best), sep="\n")
    if others:
        print("\nOther matches", *(f"  {node.code:9} {node.title}" for node in others), sep="\n")
    return 0
