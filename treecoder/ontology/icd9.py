"""ICD-9-CM as two trees, of diagnoses and of procedures. CMS's files list only the billable codes."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from treecoder.errors import SetupError
from treecoder.ontology import icd9_files as files
from treecoder.ontology import titles
from treecoder.ontology.added_tables import added_table
from treecoder.ontology.compiled import compiled_value, stamp
from treecoder.ontology.tree import Kind, Node, Ontology, StoredTree
from treecoder.storage import home
from treecoder.wordlists import digest, read_rows

PREFIX = "icd9-"
DIAGNOSES, PROCEDURES = f"{PREFIX}{files.VERSION}", f"{PREFIX}procedures-{files.VERSION}"
HOW_TO_ADD = (
    f"Download the version {files.VERSION} code titles and the 2018 General Equivalence Mappings from "
    "https://www.cms.gov/medicare/coding-billing/icd-10-codes, and run `treecoder release add FILE...`."
)

_CHAPTERS = "ontology/icd9_tables/chapters.txt"
_KINDS: tuple[Kind, ...] = ("root", "chapter", "category")


class Icd9Node(Node):
    """CMS's files give no blocks or instructional notes, and titles only for billable codes."""

    @property
    def kind(self) -> Kind:
        return _KINDS[len(self.path)] if len(self.path) < len(_KINDS) else "subcategory"

    @property
    def groups(self) -> frozenset[str]:
        return frozenset()

    @cached_property
    def default_child(self) -> Node | None:
        leaves = [(child.code, child.default.title) for child in self.children]
        return self.children[titles.plainest(self.title, leaves)] if leaves else None


class Icd9Diagnoses(Ontology):
    system = "ICD-9-CM"
    node_type = Icd9Node

    @staticmethod
    def spelled(code: str) -> str:
        return _dotted(code, 4 if code.strip()[:1] in "Ee" else 3)


class Icd9Procedures(Icd9Diagnoses):
    @staticmethod
    def spelled(code: str) -> str:
        return _dotted(code, 2)


def _dotted(code: str, category: int) -> str:
    """Put a dot after the `category` first characters.

    A dot already there stays: 45.13 and 451.3 are different codes.
    """
    code = code.strip().upper().rstrip(".-")
    return code if "." in code or "-" in code or len(code) <= category else f"{code[:category]}.{code[category:]}"


class _Volume(NamedTuple):
    tree: type[Icd9Diagnoses]
    holds: str
    """What it holds, for messages."""
    parts: tuple[str, ...]
    """The files that can give its titles, the better one first."""


_VOLUMES = {
    DIAGNOSES: _Volume(Icd9Diagnoses, "diagnoses", (files.TITLES, files.SHORT_TITLES)),
    PROCEDURES: _Volume(Icd9Procedures, "procedures", (files.PROCEDURE_TITLES, files.SHORT_PROCEDURE_TITLES)),
}


def load_icd9(release: str = DIAGNOSES) -> Ontology:
    if release not in _VOLUMES:
        raise SetupError(f"There is no release {release}. ICD-9-CM has {DIAGNOSES} and {PROCEDURES}.")
    source = next(filter(None, map(added_table, _VOLUMES[release].parts)), None)
    if source is None:
        raise SetupError(f"ICD-9-CM needs CMS's titles of {_VOLUMES[release].holds}. {HOW_TO_ADD}")
    recipe = digest("ontology/icd9*.py", _CHAPTERS)
    return _load(release, source, home("compiled") / f"tree-{release}-{recipe}-{stamp(source)}")


@cache
def _load(release: str, source: Path, folder: Path) -> Ontology:
    volume = _VOLUMES[release]

    def make() -> StoredTree:
        listed = files.title_rows(source.read_bytes(), str(source))
        return _compile({volume.tree.spelled(code): title for code, title in listed.items()})

    return volume.tree(release, compiled_value(folder / "tree.msgpack", StoredTree, make))


def _compile(leaves: Mapping[str, str]) -> StoredTree:
    """The tree above the billable codes. A heading without a title is named after the range of codes below it."""
    chapters = dict(read_rows(_CHAPTERS))
    ranges = [(name, *name.split("-")) for name in chapters]
    below: dict[tuple[str, ...], list[str]] = {(): []}
    for code in sorted(leaves, key=lambda code: (code[0] == "E", code)):
        category = code.partition(".")[0]
        within = (name for name, first, last in ranges if len(first) == len(category) and first <= category <= last)
        path = (*within, category, *(code[:end] for end in range(len(category) + 2, len(code) + 1)))
        for depth in range(1, len(path) + 1):
            below.setdefault(path[:depth], []).append(code)
    places = {path: at for at, path in enumerate(below)}
    ends = {path[:depth]: at + 1 for path, at in places.items() for depth in range(len(path) + 1)}
    codes = tuple(path[-1] if path else "" for path in below)
    return StoredTree(
        codes=codes,
        titles=tuple(
            code and (chapters.get(code) or leaves.get(code) or f"Codes {own[0]} to {own[-1]}")
            for code, own in zip(codes, below.values(), strict=True)
        ),
        parents=tuple(places[path[:-1]] for path in below),
        ends=tuple(ends[path] for path in below),
        notes={},
    )
