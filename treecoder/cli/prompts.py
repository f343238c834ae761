"""`treecoder prompts`"""

import argparse
from pathlib import Path

from treecoder.judges.templates import copy_templates
from treecoder.settings import choices

_TEMPLATES = """\
templates, and the variables that each one is given:
  system          the role, and what the profile wants coded
  conventions-*   included in the system text under guided
  note            the note, or one part of a split note: note
  name            guided, to name the conditions
  pick            guided, to choose a code for each doubt: items, accepted (options)
  translate       --system icd9, to choose among ICD-9-CM's codes: items
  choose          paper and --refine, yes or no for each title: options, siblings
  direct          direct, to list codes
  weigh           a GGUF file's questions, in place of pick and choose: item, or none
  procedures-*    the same tasks for procedures
  format          the macro `answer`, which ends each task; one for each family

All can use profile, strategy and examples. An item has quote, before, after, options,
and the model's name and code. An option has code, title, depth and billable.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _TEMPLATES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to put them; no file there is replaced")
    parser.add_argument("--family", choices=choices("family"), help="also copy this family's format.jinja")


def run(args: argparse.Namespace) -> int:
    names = copy_templates(args.folder, args.family)
    print(f"Wrote {len(names)} templates to {args.folder}. Edit some, delete the rest, and name it with --prompts.")
    return 0
