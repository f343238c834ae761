"""Errors planted in the right codes of labelled notes."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from samples import RELEASE, SEED, draw

from treecoder.audit.wording import titled
from treecoder.corpus import Label
from treecoder.ontology import Node, Ontology, load_ontology
from treecoder.ontology.references import references

Change = tuple[str | None, str | None]
"""The code that is taken out, and the one that is put in."""


KINDS = {
    "a code removed": "removed",
    "another note's code added": "foreign",
    "made less specific": "blunted",
    "made more specific": "sharpened",
    "left and right swapped": "sided",
    "a sibling swapped in": "swapped",
    "last character cut": "cut",
    "an Excludes1 partner added": "excluded",
    "a related condition swapped in": "related",
    "the 7th character changed": "mistimed",
}


class Planted(NamedTuple):
    kind: str
    out: str | None
    into: str | None
    codes: list[str]


class Planter:
    """Each method gives the changes that would plant one kind of error in a note's codes."""

    def __init__(self, ontology: Ontology, corpus_codes: list[str]) -> None:
        self.ontology = ontology
        self.corpus = [ontology[code] for code in corpus_codes if ontology.is_billable(code)]

    def plant(self, codes: list[str], chooser: random.Random) -> Iterator[Planted]:
        """Each code is removed in turn. Each other kind of error is planted once, where it can be."""
        nodes = [self.ontology[code] for code in codes]
        for kind, method in KINDS.items():
            changes = getattr(self, method)(nodes)
            for out, into in changes if method == "removed" else chooser.sample(changes, bool(changes)):
                changed = [into if code == out else code for code in codes] if out else [*codes, into]
                yield Planted(kind, out, into, list(filter(None, changed)))

    def removed(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, None) for node in nodes]

    def foreign(self, nodes: list[Node]) -> list[Change]:
        """A code of another note, as common as it is in the corpus."""
        categories = {node.category for node in nodes}
        return [(None, node.code) for node in self.corpus if node.category not in categories]

    def blunted(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, other.code) for node, other in _siblings(nodes) if _is_vague(other) and not _is_vague(node)]

    def sharpened(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, other.code) for node, other in _siblings(nodes) if _is_vague(node) and not _is_vague(other)]

    def sided(self, nodes: list[Node]) -> list[Change]:
        return [
            (node.code, other.code)
            for node in nodes
            for other in (node.category or node).leaves()
            if other not in nodes and other.title == _mirrored(node.title)
        ]

    def swapped(self, nodes: list[Node]) -> list[Change]:
        pairs = ((node, other) for node, other in _siblings(nodes) if not (_is_vague(node) or _is_vague(other)))
        return [(node.code, other.code) for node, other in pairs if other.title != _mirrored(node.title)]

    def related(self, nodes: list[Node]) -> list[Change]:
        """Another note's code from a neighbouring category, as when pneumonia is upcoded to aspiration pneumonia."""
        categories = {node.category for node in nodes}
        others = [other for other in dict.fromkeys(self.corpus) if other.category not in categories]
        return [
            (node.code, other.code)
            for node in nodes
            for other in others
            if other.block is node.block or (other.chapter is node.chapter and titled(node) & titled(other))
        ]

    def mistimed(self, nodes: list[Node]) -> list[Change]:
        extended = [node for node in nodes if node.kind == "extension"]
        return [(node.code, other.code) for node, other in _siblings(extended) if other.code[-1] in "ADS"]

    def cut(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, node.code[:-1].rstrip(".")) for node in nodes if "." in node.code]

    def excluded(self, nodes: list[Node]) -> list[Change]:
        notes = [note.text for node in nodes for note in node.instructions("excludes1")]
        named = [self.ontology.get(term) for note in notes for term in references(note).terms]
        return [(None, node.code) for node in named if node and node.billable and node not in nodes]


def _siblings(nodes: list[Node]) -> list[tuple[Node, Node]]:
    pairs = ((node, other) for node in nodes if node.parent and "." in node.code for other in node.parent.children)
    return [(node, other) for node, other in pairs if other.billable and other not in nodes]


def _is_vague(node: Node) -> bool:
    return node.code.endswith(("9", "0")) and any(word in node.title.lower() for word in ("unspecified", "without"))


def _mirrored(title: str) -> str:
    return title.replace("left", "right") if "left" in title else title.replace("right", "left")


class Trial(NamedTuple):
    """A note, its required codes, and the errors planted in them."""

    id: str
    text: str
    profile: str
    labels: Sequence[Label]
    codes: list[str]
    planted: list[Planted]

    def alternatives(self, code: str | None) -> set[str]:
        """The codes that the labels take for the same condition."""
        return {other for label in self.labels if code in label.codes for other in label.codes}

    def is_optional(self, code: str) -> bool:
        return any(code in label.codes for label in self.labels if not label.required)


def trials(data: Path, corpus: str, count: int | None = None) -> list[Trial]:
    """A change to another code that the labels accept is no error, and is left out."""
    texts, gold = draw(data, corpus, count)
    ontology, chooser = load_ontology(RELEASE), random.Random(SEED)
    planter = Planter(ontology, [code for codes in gold.codes.values() for code in codes])
    found = []
    for id, text in texts.items():
        codes, labels = list(filter(ontology.is_billable, dict.fromkeys(gold.codes[id]))), gold.labels_of(id)
        accepted = {code for label in labels for code in label.codes}
        planted = [each for each in planter.plant(codes, chooser) if each.into not in accepted]
        found.append(Trial(id, text, gold.profiles[id], labels, codes, planted))
    return found
