"""Messages and progress bars on standard error, and text that is safe to print."""

import sys
from collections.abc import Iterable
from typing import TypeVar, cast

T = TypeVar("T")


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def progress(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """The items, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return cast(Iterable[T], tqdm(items, description, total, leave=False, dynamic_ncols=True))


def printable(text: str) -> str:
    """The text on one line, with `?` for each control character, so that it cannot command a terminal."""
    return "".join(character if character.isprintable() else "?" for character in " ".join(text.split()))
