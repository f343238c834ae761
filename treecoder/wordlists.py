"""Word lists kept as text files: `name: phrase; phrase`, where `{a|b|}` stands for a, b or nothing."""

import hashlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

_PACKAGE = Path(__file__).parent


def read_rows(pattern: str) -> Iterator[tuple[str, str]]:
    """Each line's name and the text after its colon, in the package's files that match. Skips blanks and comments."""
    for path in sorted(_PACKAGE.glob(pattern)):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line and not line.startswith("#"):
                name, _, rest = line.partition(":")
                yield name.strip(), rest.strip()


def expand(phrases: str) -> Iterator[str]:
    """Every wording that the phrases stand for: `{a|b} c; d` gives `a c`, `b c` and `d`."""
    for phrase in phrases.split(";"):
        parts = [part.split("|") for part in phrase.replace("}", "{").split("{")]
        yield from filter(None, map(" ".join, map(str.split, map("".join, product(*parts)))))


def digest(*patterns: str) -> str:
    """A hash of the package's files that match, which changes when any is edited."""
    paths = (path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern)))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
