"""The tree of chapters, blocks, categories and codes, with its instructional notes."""

import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Self, cast

import msgspec

from treecoder.errors import InputError
from treecoder.ontology import titles
from treecoder.ontology.code_tables import default_children, groups_of

Kind = Literal["root", "chapter", "block", "category", "subcategory", "extension"]
NoteKind = Literal[
    "inclusion", "includes", "excludes1", "excludes2", "code_first", "use_additional", "code_also", "note", "seventh"
]

_SEVENTH_CHARACTER_LENGTH = len("T07.XXXA")


class Instruction(NamedTuple):
    """One line of an instructional note, and the node where the tabular list prints it."""

    kind: NoteKind
    text: str
    source: str


class StoredTree(msgspec.Struct, frozen=True):
    """A release as it is stored: its nodes in tabular order, so that a subtree is the range `index..ends[index]`."""

    codes: tuple[str, ...]
    titles: tuple[str, ...]
    """For a 7th-character code, only what that character adds to its parent's title."""
    parents: tuple[int, ...]
    ends: tuple[int, ...]
    notes: dict[int, msgspec.Raw]


def normalise_code(code: str) -> str:
    """Spell a code the standard way, whether or not any release has it: `e1121` is E11.21 and `I10.` is I10."""
    code = code.strip().upper()
    if "-" in code.rstrip("-"):
        return code
    bare = code.replace(".", "").rstrip("-")
    return f"{bare[:3]}.{bare[3:]}" if len(bare) > 3 else bare


class Node:
    """A chapter, block, category or code. An ontology has one object for each, so nodes compare by identity."""

    def __init__(self, ontology: "Ontology", index: int) -> None:
        self._ontology = ontology
        self._index = index
        self._end = ontology._columns.ends[index]
        self.code = ontology._columns.codes[index]
        self.billable = self._end == index + 1

    def __repr__(self) -> str:
        return f"<{self.code} {self.title}>"

    def __contains__(self, other: "Node") -> bool:
        """Whether `other` is this node or lies below it."""
        return self._index <= other._index < self._end

    @property
    def index(self) -> int:
        """Position in tabular order, which string order gets wrong for C4A, M1A and Z3A."""
        return self._index

    @property
    def end(self) -> int:
        """The index after the last node below this one."""
        return self._end

    @property
    def kind(self) -> Kind:
        if len(self.code) < 3:
            return "chapter" if self.code else "root"
        if "-" in self.code:
            return "block"
        if len(self.code) == 3:
            return "category"
        return "extension" if len(self.code) == _SEVENTH_CHARACTER_LENGTH else "subcategory"

    @property
    def title(self) -> str:
        own = self._ontology._columns.titles[self._index]
        return f"{self.path[-2].title}{own}" if own.startswith(",") else own

    @property
    def parent(self) -> Self | None:
        return cast(Self, self._ontology.at(self._ontology._columns.parents[self._index])) if self._index else None

    @cached_property
    def children(self) -> tuple[Self, ...]:
        found, index = [], self._index + 1
        while index < self._end:
            found.append(self._ontology.at(index))
            index = found[-1]._end
        return cast(tuple[Self, ...], tuple(found))

    @cached_property
    def path(self) -> tuple[Self, ...]:
        """From the chapter down to this node."""
        return (*self.parent.path, self) if self.parent else ()

    @property
    def chapter(self) -> "Node":
        return self.path[0]

    @property
    def block(self) -> "Node":
        """The block above; a category that is a block by itself (B20, C50) is its own."""
        return self.path[1]

    @cached_property
    def category(self) -> "Node | None":
        return next((node for node in self.path if node.kind == "category"), None)

    @property
    def stem(self) -> "Node":
        """This node, short of any 7th character."""
        return self.path[-2] if self.kind == "extension" else self

    @cached_property
    def groups(self) -> frozenset[str]:
        """The names in tables/groups.txt that hold this code."""
        return groups_of(self.code)

    @property
    def is_manifestation(self) -> bool:
        """Whether it needs an underlying condition before it (guideline I.A.13)."""
        return titles.is_manifestation(self.title)

    @cached_property
    def default_child(self) -> "Node | None":
        """The child that takes the least for granted."""
        if self.billable:
            return None
        listed = next((child for child in self.children if child.code in default_children()), None)
        return listed or self.children[titles.plainest(self.title, [(each.code, each.title) for each in self.children])]

    @property
    def default(self) -> "Node":
        """The billable code for a condition that is only known to lie at this node."""
        return self.default_child.default if self.default_child else self

    @cached_property
    def side(self) -> titles.Side | None:
        """The side that its title names."""
        return titles.side(self.title)

    @property
    def twins(self) -> Mapping[titles.Side | None, "Node"]:
        """The codes for the same condition by side, under None for the unspecified side. Empty if it has no sides."""
        return self.category._twins.get(self, {}) if self.category else {}

    @cached_property
    def _twins(self) -> dict["Node", dict[titles.Side | None, "Node"]]:
        """For a category: the `twins` of each code in it. They need not be siblings: M17.0 is the bilateral M17.11."""
        stems = list(self.stems())
        alike: dict[frozenset[str], list[Node]] = {}
        for stem in stems if any(stem.side for stem in stems) else ():
            alike.setdefault(titles.sideless(stem.title), []).append(stem)
        both = [(words, node) for words, nodes in alike.items() for node in nodes if node.side == "bilateral"]
        twins: dict[Node, dict[titles.Side | None, Node]] = {}
        for words, nodes in alike.items():
            if {"left", "right"} <= {node.side for node in nodes} or any("Unilateral" in node.title for node in nodes):
                # The bilateral code may say less, as by leaving out the limb.
                plainer = [node for fewer, node in both if fewer < words and node.parent in nodes[0].path[-3:]][:1]
                twins |= {node: {t.side: t for t in plainer + sorted(nodes, key=node._shared_depth)} for node in nodes}
        return twins

    def _shared_depth(self, other: "Node") -> int:
        return sum(own is theirs for own, theirs in zip(self.path, other.path, strict=False))

    @cached_property
    def own_instructions(self) -> tuple[Instruction, ...]:
        stored = self._ontology._columns.notes.get(self._index)
        return msgspec.msgpack.decode(stored, type=tuple[Instruction, ...]) if stored else ()

    @property
    def terms(self) -> tuple[str, ...]:
        """Other names for this node: its inclusion terms and includes notes."""
        return tuple(note.text for note in self.own_instructions if note.kind in ("inclusion", "includes"))

    def instructions(self, kind: NoteKind | None = None) -> list[Instruction]:
        """The notes that bind this node: its own, then each ancestor's."""
        return [
            note
            for node in reversed(self.path)
            for note in node.own_instructions
            if kind in (None, note.kind) and (note.kind != "inclusion" or node is self)
        ]

    def walk(self) -> Iterator[Self]:
        """This node and all below it, in tabular order."""
        return cast(Iterator[Self], map(self._ontology.at, range(self._index, self._end)))

    def leaves(self) -> Iterator[Self]:
        return (node for node in self.walk() if node.billable)

    def stems(self) -> Iterator["Node"]:
        """The `stem` of each leaf, once. It skips the codes with a 7th character, which are most of the tree."""
        if self.billable or self._ontology.at(self._index + 1).kind == "extension":
            yield self.stem
        else:
            for child in self.children:
                yield from child.stems()

    def relatives(self) -> Iterator["Node"]:
        """The billable codes of its category, which a model may have meant when it gave this one."""
        return self.category.leaves() if self.category else iter(())


class Ontology:
    """One release of ICD-10-CM. A subclass, with its own kind of node, is another code system."""

    system = "ICD-10-CM"
    node_type = Node
    spelled = staticmethod(normalise_code)

    def __init__(self, release: str, columns: StoredTree) -> None:
        self.release = release
        self._columns = columns
        self._nodes: dict[int, Node] = {}

    def __getitem__(self, code: str) -> Node:
        node = self.get(code)
        if node is None:
            raise InputError(f"{self.spelled(code)} is not in {self.system} release {self.release}.")
        return node

    def __contains__(self, code: str) -> bool:
        return self.get(code) is not None

    @property
    def root(self) -> Node:
        return self.at(0)

    @cached_property
    def checksum(self) -> int:
        """Tells apart two trees of one name, as before and after a release is added again."""
        return zlib.crc32(msgspec.msgpack.encode(self._columns))

    def get(self, code: str) -> Node | None:
        """The chapter, block or code of that name, in any case, dotted or not."""
        index = self._index_of(code)
        return self.at(index) if index else None

    def at(self, index: int) -> Node:
        # setdefault keeps one object for a node when two threads make it at once.
        return self._nodes.get(index) or self._nodes.setdefault(index, self.node_type(self, index))

    def titled(self, words: str) -> Iterator[Node]:
        """The nodes whose own title holds these lower-case words. A 7th character's repeats none of its parent's."""
        return (self.at(index) for index, title in enumerate(self._columns.titles) if index and words in title.lower())

    def is_billable(self, code: str) -> bool:
        index = self._index_of(code)
        return bool(index) and self._columns.ends[index] == index + 1

    def is_stem(self, code: str) -> bool:
        """Whether it is billable, or lacks only its 7th character."""
        index = self._index_of(code)
        below = self._columns.codes[index + 1 : min(index + 2, self._columns.ends[index])]
        return bool(index) and (not below or len(below[0]) == _SEVENTH_CHARACTER_LENGTH)

    def first_billable(self, *codes: str) -> Node | None:
        return next((node for node in map(self.get, codes) if node and node.billable), None)

    def assigned(self, *codes: str) -> Node | None:
        """The first of these codes that is billable. If all have been split, the default code below the first."""
        return self.first_billable(*codes) or next((node.default for node in map(self.get, codes) if node), None)

    def nearest(self, code: str) -> Node | None:
        """The code's node, or else that of its longest prefix. This places a code from another release."""
        code = self.spelled(code)
        return next(filter(None, (self.get(code[:length]) for length in range(len(code), 2, -1))), None)

    def _index_of(self, code: str) -> int:
        """The code's index. An unknown code gets the root's, 0."""
        return self._indexes.get(code) or self._indexes.get(self.spelled(code), 0)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        codes = self._columns.codes
        return dict(zip(codes, range(len(codes)), strict=True))
