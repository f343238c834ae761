"""`treecoder prepare`"""

import argparse

from treecoder.cli.options import add_settings, chosen_settings
from treecoder.coder import Coder
from treecoder.storage import home


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, ("model", "system", "release", "index", "procedures"))


def run(args: argparse.Namespace) -> int:
    Coder(**chosen_settings(args)).prepare()
    print(f"Ready to run offline. To ready another machine, copy {home()} there and set TREECODER_HOME to it.")
    return 0
