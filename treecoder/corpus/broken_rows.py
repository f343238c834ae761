"""Finds where a line break outside quotes has cut a note in two. Its first line would pass for the whole note."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from treecoder.corpus.formats import Row
from treecoder.errors import InputError

_PUNCTUATED = re.compile(r"^(?:\d{1,2}[.)]|[-*#•]) |: |[:.;?!]$")
"""As a heading, a sentence or an item of a list is."""


def unbroken(rows: Iterable[Row], path: Path, width: int, id_place: int, text_place: int) -> Iterator[Row]:
    """Yield each row only once the next row is known not to be the rest of its note."""
    held: Row | None = None
    usual_id = ""
    for row in rows:
        id = row.cells[id_place].strip() if id_place < len(row.cells) else ""
        is_cut = len(row.cells) <= max(id_place, text_place)
        if held and id and not is_cut:
            # With separators of its own, the rest of a note fills a row, and words stand where the id should.
            ends_in_text = len(held.cells) == text_place + 1 or text_place == width - 1
            is_ragged = len(held.cells) != len(row.cells) or len(held.cells) < width
            is_cut = ends_in_text and _unlikeness(id, usual_id) >= (1 if is_ragged else 2)
        if is_cut:
            raise InputError(
                f"{path}, line {row.number}: not a whole row. If a note goes on over lines, put it in double quotes."
            )
        if held:
            yield held
        held, usual_id = row, usual_id or id
    if held:
        yield held


def _unlikeness(id: str, usual: str) -> int:
    """How unlike the usual id a cell is: a point for each extra word, one for no digits, two for punctuation."""
    lacks_digits = bool(re.search(r"\d", usual)) and not re.search(r"\d", id)
    is_punctuated = bool(_PUNCTUATED.search(id)) and not _PUNCTUATED.search(usual)
    return (len(id.split()) - 1 if len(usual.split()) == 1 else 0) + lacks_digits + 2 * is_punctuated
