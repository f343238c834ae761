"""What a record says outright about present on admission, and which conditions each statement is about."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

from treecoder.result import PresentOnAdmission
from treecoder.text.document import Document
from treecoder.text.mention import Mention

_ARRIVAL = r"(?:on|at|upon|since|before|prior to) (?:the )?(?:time of )?(?:admission|arrival)"
_PRESENT = rf"(?:\bpoa\b|\b(?:present|there) {_ARRIVAL})"
_ASKED = rf"{_PRESENT}(?: status)?(?: is)?[ :=?(-]+"
_STATEMENT = re.compile(
    rf"(?P<W>\b(?:un(?:able|clear|certain)|not (?:possible|able|clear)|impossible|can ?not|can't|could not)\b"
    rf"[^.;]{{0,40}}?\b(?:whether|if)\b[^;]{{0,80}}?(?:\bpoa\b|{_ARRIVAL})"
    rf"|{_ASKED}(?:w\b(?!/)|(?:clinically )?(?:undetermin\w+|unable to determine)))"
    rf"|(?P<U>{_ASKED}(?:u|unknown|not documented)\b(?!/))"
    rf"|(?P<N>(?:\bnot|n't|\bnon)[ -](?:\w+ to (?:be|have been) )?{_PRESENT}|\bnpoa\b"
    rf"|{_ASKED}no?(?= *(?:[.,;)]|$))|hospital[- ]acquired (?:conditions?|complications?)(?=:))"
    rf"|(?P<Y>{_ASKED}y(?:es)?\b|{_PRESENT})"
)
_HINT = re.compile(r"poa|admission|arrival|acquired c")
_ATTORNEY = re.compile(
    r"\b(?:daughter|son|wife|husband|spouse|sister|brother|niece|nephew|mother|father|friend|family"
    r"|health ?care|medical|durable|his|her|the|with|as)[ ,(/]+$"
)
"""Before "POA", these make it a power of attorney."""
_REFERS_BACK = re.compile(r"[ (-]*(?:(?:it|this|i|we) (?:was|is|am|are) )?(?:clinically )?")
_APART = re.compile(r"[,;]| (?:with|but) ")


class Statement(NamedTuple):
    indicator: PresentOnAdmission
    start: int
    about: list[Mention]


def statements(document: Document, conditions: Sequence[Mention]) -> Iterator[Statement]:
    """Each statement, with those of the `conditions` that it is about. These must be in the note's order."""
    starts, previous = [mention.start for mention in conditions], 0
    for index in dict.fromkeys(document.sentence_at(hint.start()) for hint in _HINT.finditer(document.lower)):
        opening, close = document.sentences[index][:2]
        for found in _STATEMENT.finditer(document.lower, opening, close):
            if found[0] == "poa" and _ATTORNEY.search(document.lower, max(opening, found.start() - 20), found.start()):
                continue
            following = bisect_left(starts, found.end())
            if document.lower.startswith(":", found.end()):
                about = _headed(index, conditions, following)
            else:
                stands_alone = index and _REFERS_BACK.fullmatch(document.lower, opening, found.start())
                reach = max(previous, document.sentences[index - 1].start if stands_alone else opening)
                about = _last_item(document, conditions[bisect_left(starts, reach) : following])
            previous = found.end()
            yield Statement(cast(PresentOnAdmission, found.lastgroup), found.start(), about)


def _headed(index: int, conditions: Sequence[Mention], first: int) -> list[Mention]:
    """Those in the rest of a heading's sentence, or in the list under it."""
    later = (conditions[at] for at in range(first, len(conditions)))
    return list(takewhile(lambda each: index in (each.sentence_index, each.sentence.lead_in), later))


def _last_item(document: Document, conditions: Sequence[Mention]) -> list[Mention]:
    """The last condition, and those joined to it, as in "sepsis due to pneumonia"."""
    item: list[Mention] = []
    for mention in reversed(conditions):
        if item and _APART.search(document.lower, mention.end, item[-1].start):
            break
        item.append(mention)
    return item
