"""`treecoder cache info|clear`"""

import argparse

from treecoder.models.cache import Cache, clear_cache


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "clear"], help="info counts the answers; clear erases them all")


def run(args: argparse.Namespace) -> int:
    if args.action == "clear":
        clear_cache()
    cache = Cache()
    print(f"{cache.count():,} answers, {cache.size() / 1e6:.1f} MB, in {cache.folder}")
    return 0
