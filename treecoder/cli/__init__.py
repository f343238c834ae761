"""The `treecoder` command. Each sub-command is a module with `configure(parser)` and `run(args) -> int`."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from treecoder import __version__
from treecoder.collector import OBJECTS_A_COLLECTION
from treecoder.errors import TreecoderError

COMMANDS = {
    "code": "code notes",
    "lookup": "find a code or a phrase in the tree",
    "eval": "score predictions against gold codes",
    "audit": "check the codes that people assigned",
    "drg": "rank principal diagnoses and show the MS-DRG of each",
    "report": "write results as one HTML page for review",
    "serve": "code notes for other programs, over HTTP",
    "fit": "adapt the builtin model to labelled notes",
    "prepare": "download and compile what is needed to run offline",
    "release": "add or list ICD-10-CM releases, and the tables of ICD-10-PCS and ICD-9-CM",
    "cache": "show or clear the stored answers",
    "requests": "load, submit or collect the answers to request files",
    "check-model": "test a model on questions with known answers",
    "prompts": "copy the prompt templates out for editing",
    "export": "write prompts with the gold's answers, for fine-tuning",
    "plm-icd": "train and run the PLM-ICD baseline",
    "records": "predict codes or funding shares from structured records",
}


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, without argparse's usage text, which would fill a screen."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:  # refused here, where the sub-command's own flags are known
            from difflib import get_close_matches

            near = get_close_matches(unknown[0].partition("=")[0], re.findall(r"--[\w-]+", self.format_help()), 1, 0.75)
            self.error(f"did not expect {unknown[0]}" + (f"; the nearest flag is {near[0]}" if near else ""))
        return parsed, unknown


def _start_quickly(argv: Sequence[str]) -> None:
    """Process-wide settings that take a third off a short run. They are not applied when a program calls `main`."""
    gc.set_threshold(OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if argv[:1] == ["code"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        _start_quickly(argv)
    parser = _Parser(prog="treecoder", description="Assign ICD-10-CM codes to clinical notes.")
    parser.add_argument("--version", action="version", version=f"treecoder {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if argv and argv[0] == name:  # only the chosen command is imported
                module = import_module(f"treecoder.cli.{name.replace('-', '_')}")
                module.configure(command)
                command.set_defaults(run=module.run)
        args = parser.parse_args(argv or ["--help"])
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (TreecoderError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        print(f"treecoder: {named or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
