"""Questions to the note's author where a code is unspecified and the answer matters.

A query must not lead. So it offers all the tree's options in the tree's order, and says nothing of payment.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import group, table
from treecoder.ontology.references import CodeSet
from treecoder.result import Code, Evidence, Option, Query
from treecoder.text import Document, Mention

_OPEN_IN_TITLE = {
    "the stage": re.compile(r"unspecified stage$|stage unspecified$"),
    "the depth": re.compile(r"ulcer .* with unspecified severity$"),
}
_UROSEPSIS = re.compile(r"\buro-?sep(?:sis|tic)\b")
_MEANINGS_OF_UROSEPSIS = ("A41.9", "N39.0", "R78.81")
_WAY_OUT = "It may also be something else, or not clinically determinable."


class _Row(NamedTuple):
    left_open: str
    codes: CodeSet
    options: CodeSet


@cache
def _rows() -> list[_Row]:
    return [_Row(name, *map(CodeSet, terms.partition(">")[::2])) for name, terms in table("queries")]


def queries(codes: Sequence[Code], document: Document, ontology: Ontology) -> list[Query]:
    return [
        *_on_urosepsis(codes, document, ontology),
        *(
            _query(code.code, f'Can you state {left_open} of "{_words(code)}"?', options, code.evidence)
            for code in codes
            for left_open, options in _left_open(ontology[code.code], ontology)
        ),
    ]


@cache
def _left_open(node: Node, ontology: Ontology) -> list[tuple[str, list[Node]]]:
    found = []
    stem, siblings = node.stem, node.stem.parent.children if node.stem.parent else ()
    if not stem.side and stem.twins:
        found.append(("the side", [twin for side, twin in stem.twins.items() if side]))
    found += ((name, list(siblings)) for name, pattern in _OPEN_IN_TITLE.items() if pattern.search(stem.title))
    for row in _rows():
        if node.code in row.codes:
            listed = [each for each in node.block.leaves() if each.code in row.options]
            found.append((row.left_open, listed or [leaf for each in siblings for leaf in each.leaves()]))
    return [(name, options) for name, stems in found if len(options := _in_place_of(node, stems)) > 1]


def _in_place_of(node: Node, stems: Iterable[Node]) -> list[Node]:
    """Their billable codes, with the same 7th character if it has one."""
    leaves = {leaf for stem in stems for leaf in stem.leaves() if leaf is not node}
    alike = (leaf for leaf in leaves if node.kind != "extension" or leaf.code[-1] == node.code[-1])
    return sorted(alike, key=lambda leaf: leaf.index)


def _on_urosepsis(codes: Sequence[Code], document: Document, ontology: Ontology) -> Iterator[Query]:
    """I.C.1.d.1.a.ii: the word has no code, and the provider must be asked."""
    mentions = [Mention(document, *found.span()) for found in _UROSEPSIS.finditer(document.lower)]
    evidence = [document.evidence(each.start, each.end) for each in mentions if each.status in ("present", "uncertain")]
    if evidence and not any(code.code in group("sepsis") for code in codes):
        options = [ontology[code] for code in _MEANINGS_OF_UROSEPSIS]
        yield _query(None, f'Can you state which condition "{evidence[0].text}" stands for?', options, evidence)


def _words(code: Code) -> str:
    """The note's fullest name for the condition. A strategy that quotes nothing leaves the code's title."""
    return " ".join(max((span.text for span in code.evidence), key=len, default=code.description).split())


def _query(code: str | None, question: str, nodes: Iterable[Node], evidence: list[Evidence]) -> Query:
    options = [Option(code=node.code, description=node.title) for node in nodes]
    return Query(code=code, text=f"{question} {_WAY_OUT}", options=options, evidence=evidence)
