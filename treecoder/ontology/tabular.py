"""Compiles the CDC's tabular list (XML) into a `StoredTree`."""

import re
from xml.etree.ElementTree import Element

import msgspec

from treecoder.ontology.tree import Instruction, NoteKind, StoredTree

_NOTE_KINDS: dict[str, NoteKind] = {
    "inclusionTerm": "inclusion",
    "includes": "includes",
    "excludes1": "excludes1",
    "excludes2": "excludes2",
    "codeFirst": "code_first",
    "useAdditionalCode": "use_additional",
    "codeAlso": "code_also",
    "notes": "note",
    "sevenChrNote": "seventh",
}
_TRAILING_RANGE = re.compile(r"\s*\([A-Z]\w\w(-[A-Z]\w\w)?\)$")
# A head injury that killed before consciousness returned has no later encounter; S06 says so only in prose.
_FATAL_HEAD_INJURY = re.compile(r"S06\.\w\w[78]")


def element_text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def compile_tabular(tabular: Element) -> StoredTree:
    builder = _Builder()
    root = builder.open("", "ICD-10-CM", -1, [])
    for chapter in tabular.iterfind("chapter"):
        builder.add_chapter(chapter)
    builder.close(root)
    return StoredTree(
        tuple(builder.codes), tuple(builder.titles), tuple(builder.parents), tuple(builder.ends), builder.notes
    )


def _instructions(element: Element, source: str) -> list[Instruction]:
    return [
        Instruction(_NOTE_KINDS[group.tag], text, source)
        for group in element
        if group.tag in _NOTE_KINDS
        for text in map(element_text, group)
        if text
    ]


def _title(element: Element) -> str:
    return _TRAILING_RANGE.sub("", element_text(element.find("desc")))


class _Builder:
    def __init__(self) -> None:
        self.codes: list[str] = []
        self.titles: list[str] = []
        self.parents: list[int] = []
        self.ends: list[int] = []
        self.notes: dict[int, msgspec.Raw] = {}

    def open(self, code: str, title: str, parent: int, notes: list[Instruction]) -> int:
        index = len(self.codes)
        self.codes.append(code)
        self.titles.append(title)
        self.parents.append(parent)
        self.ends.append(index + 1)
        if notes:
            self.notes[index] = msgspec.Raw(msgspec.msgpack.encode(notes))
        return index

    def close(self, index: int) -> None:
        self.ends[index] = len(self.codes)

    def add_chapter(self, chapter: Element) -> None:
        name = element_text(chapter.find("name"))
        index = self.open(name, _title(chapter), 0, _instructions(chapter, name))
        # An empty block is a heading over the blocks after it. It is no node, but they inherit its notes.
        headings: dict[str, list[Instruction]] = {}
        for block in chapter.iterfind("section"):
            block_name = block.get("id", "").strip()
            categories = block.findall("diag")
            notes = _instructions(block, block_name)
            if not categories:
                headings[block_name] = notes
                continue
            for heading, heading_notes in headings.items():
                if heading[:3] <= block_name[:3] <= heading[-3:]:
                    notes += heading_notes
            if "-" in block_name:
                parent, notes = self.open(block_name, _title(block), index, notes), []
            else:
                parent = index  # a block named after its only category is one node with it
            for category in categories:
                self.add_code(category, parent, notes, {})
            self.close(parent)
        self.close(index)

    def add_code(self, element: Element, parent: int, block_notes: list[Instruction], sevenths: dict[str, str]) -> None:
        code = element_text(element.find("name"))
        index = self.open(code, _title(element), parent, _instructions(element, code) + block_notes)
        own_sevenths = {each.attrib["char"]: element_text(each) for each in element.iterfind("sevenChrDef/extension")}
        sevenths = own_sevenths or sevenths
        children = element.findall("diag")
        for child in children:
            self.add_code(child, index, [], sevenths)
        if not children:
            padded = f"{code[:3]}.{code[4:]:X<3}"
            for character, meaning in sevenths.items():
                if character == "A" or not _FATAL_HEAD_INJURY.match(code):
                    self.open(padded + character, f", {meaning}", index, [])
        self.close(index)
