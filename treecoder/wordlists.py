"""Word lists kept as text files: `name: phrase; phrase`, where `{a|b|}` stands for a, b or nothing."""

import hashlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

_PACKAGE = Path(__file__).parent


def read_rows(pattern: str) -> Iterator[tuple[str, str]]:
    """The name and the rest of each line that is not blank or a comment, in the package's files that match."""
    for path in sorted(_PACKAGE.glob(pattern)):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line and not line.startswith("#"):
                name, _, rest = line.partition(":")
                yield name.strip(), rest.strip()


def expand(phrases: str) -> Iterator[str]:
    """Each wording of the phrases between semicolons."""
    for phrase in phrases.split(";"):
        parts = [part.split("|") for part in phrase.replace("}", "{").split("{")]
        yield from filter(None, map(" ".join, map(str.split, map("".join, product(*parts)))))


def digest(*patterns: str) -> str:
    """Changes when any of the package's files that match is edited."""
    paths = (path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern)))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
