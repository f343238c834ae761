"""Finds a model's quote in a note, whatever its spacing, case, accents and punctuation."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

Span = tuple[int, int]

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u00ad])+")
_SHORTEST_STEM = 5


def fold(text: str) -> str:
    """The letters and digits alone, in lower case."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", text).casefold())


class QuoteFinder:
    """Searches one stretch of a note. Spans count from the start of the whole note."""

    def __init__(self, text: str, start: int, end: int) -> None:
        words = [(match.span(), letters) for match in _WORD.finditer(text, start, end) if (letters := fold(match[0]))]
        self._spans = [span for span, _ in words]
        self._letters = "".join(letters for _, letters in words)
        self._offsets = [0, *accumulate(len(letters) for _, letters in words)]

    def find(self, quote: str) -> list[Span]:
        """Each place where the quote stands as whole words; failing that, where it only lacks an ending."""
        wanted = fold(quote)
        whole: list[Span] = []
        stems: list[Span] = []
        at = self._letters.find(wanted) if wanted else -1
        while at >= 0:
            end = at + len(wanted)
            first, last = bisect_right(self._offsets, at) - 1, bisect_right(self._offsets, end - 1) - 1
            if self._offsets[first] == at:
                span = self._spans[first][0], self._spans[last][1]
                (whole if self._offsets[last + 1] == end else stems).append(span)
            at = self._letters.find(wanted, at + 1)
        return whole or (stems if len(wanted) >= _SHORTEST_STEM else [])
