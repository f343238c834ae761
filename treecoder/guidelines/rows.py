"""One side of a table's row: a set of codes, and what the note must say of them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from treecoder.guidelines.worksheet import Worksheet, sentences
from treecoder.ontology.references import CodeSet
from treecoder.questions import Verdict
from treecoder.text import Mention

_CONDITION = re.compile(r" (saying|due to|when|unless) ")


class Part(NamedTuple):
    """A set of codes with its conditions. The head of combinations.txt gives the syntax."""

    codes: CodeSet
    mark: str
    """`[` if the code stays, `!` if it must be absent."""
    conditions: list[tuple[str, str]]

    @classmethod
    def of(cls, written: str) -> "Part":
        codes, *rest = _CONDITION.split(written)
        return cls(CodeSet(codes.strip("[]!")), codes[:1], list(zip(rest[::2], rest[1::2], strict=True)))

    def on(self, sheet: Worksheet) -> list[Verdict]:
        return [entry for entry in sheet.having(self.codes) if self.fits(entry, sheet)]

    def fits(self, entry: Verdict, sheet: Worksheet) -> bool:
        """With no note, no condition holds."""
        return all(entry.mentions and _holds(kind, wanted, entry, sheet) for kind, wanted in self.conditions)


def _holds(kind: str, wanted: str, entry: Verdict, sheet: Worksheet) -> bool:
    if kind == "saying":
        return any(word in mention.phrase for mention in entry.mentions for word in wanted.split())
    if kind == "due to":
        statuses = {cause.status for mention in entry.mentions for cause in _causes(mention, wanted.split())}
        return "present" in statuses or "historical" in statuses or (sheet.is_stay and "uncertain" in statuses)
    if wanted == "own problem":
        diagnoses = (other for other in sheet if other is not entry and "symptom" not in other.node.groups)
        shared = {index for other in diagnoses for index in sentences(other)}
        return any(m.is_assessed and m.sentence_index not in shared for m in entry.mentions) == (kind == "when")
    return any(mention.says(wanted) for mention in entry.mentions) == (kind == "when")


def _causes(mention: Mention, words: list[str]) -> Iterator[Mention]:
    """Where one of these words stands in what the note gives as the cause."""
    for link in filter(None, (mention.says("caused by"), mention.says("induced by"))):
        for word in words:
            if (at := link[0].find(word)) >= 0:
                yield Mention(mention.document, link.start() + at, link.start() + at + len(word))
