"""`treecoder prompts`"""

import argparse
from pathlib import Path

from treecoder.judges.templates import copy_templates
from treecoder.settings import choices


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to put them; no file there is replaced")
    parser.add_argument("--family", choices=choices("family"), help="also copy this family's format.jinja")


def run(args: argparse.Namespace) -> int:
    names = copy_templates(args.folder, args.family)
    print(f"Wrote {len(names)} templates to {args.folder}. Edit some, delete the rest, and name it with --prompts.")
    return 0
