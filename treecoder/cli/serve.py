"""`treecoder serve`."""

import argparse
import os
from pathlib import Path

from treecoder.cli.options import add_allow_remote, add_settings, chosen_settings
from treecoder.corpus import read_text
from treecoder.errors import needs_extra
from treecoder.runs import read_settings
from treecoder.service.options import TOKEN_VARIABLE, Options
from treecoder.settings import Settings, checked_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.allow_abbrev = False  # or `--token SECRET` would be read as the name of a file
    add("--host", default=Options.host, help="any but a loopback address needs a token (default: %(default)s)")
    add("--port", type=int, default=Options.port, metavar="N", help="0 takes a free one (default: %(default)s)")
    add("--token-file", type=Path, metavar="FILE", help=f"holds the token that callers send; or set {TOKEN_VARIABLE}")
    add("-j", "--jobs", type=int, metavar="N", help="the processes for builtin (default: one a core)")
    limits = {"max_requests": "the most requests under way or waiting", "max_megabytes": "the largest body"}
    for name, meaning in limits.items():
        flag, default = f"--{name.replace('_', '-')}", getattr(Options, name)
        add(flag, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})")
    add("--settings", type=Path, metavar="FILE", help="a TOML file of the settings below; flags override it")
    add_allow_remote(parser)
    add_settings(parser, Settings.model_fields.keys() - {"cache", "requests"})


def run(args: argparse.Namespace) -> int:
    with needs_extra("serve"):
        from treecoder.service.server import serve

    settings = checked_settings((read_settings(args.settings) if args.settings else {}) | chosen_settings(args))
    token = read_text(args.token_file).strip() if args.token_file else os.environ.get(TOKEN_VARIABLE)
    limits = {"max_requests": args.max_requests, "max_megabytes": args.max_megabytes}
    serve(settings, Options(args.host, args.port, token, args.jobs, allow_remote=args.allow_remote, **limits))
    return 0
