"""ICD-9-CM as two trees, of diagnoses and of procedures. CMS's files list only the billable codes."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from treecoder.errors import SetupError
from treecoder.ontology import icd9_files as files
from treecoder.ontology import titles
from treecoder.ontology.added_tables import added_table
from treecoder.ontology.compiled import compile_once, stamp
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
    """There are no blocks or instructional notes, and only chapters and billable codes have titles."""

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


class DiagnosisTree(Ontology):
    system = "ICD-9-CM"
    node_type = Icd9Node

    @staticmethod
    def spelled(code: str) -> str:
        return _dotted(code, 4 if code.strip()[:1] in "Ee" else 3)


class ProcedureTree(DiagnosisTree):
    @staticmethod
    def spelled(code: str) -> str:
        return _dotted(code, 2)


def _dotted(code: str, category: int) -> str:
    """A dot that is given stays where it is: 45.13 is a procedure, and 451.3 a diagnosis."""
    code = code.strip().upper().rstrip(".-")
    return code if "." in code or "-" in code or len(code) <= category else f"{code[:category]}.{code[category:]}"


class _Volume(NamedTuple):
    tree: type[DiagnosisTree]
    holds: str
    parts: tuple[str, ...]
    """Its titles, the better file first."""


_VOLUMES = {
    DIAGNOSES: _Volume(DiagnosisTree, "diagnoses", (files.TITLES, files.SHORT_TITLES)),
    PROCEDURES: _Volume(ProcedureTree, "procedures", (files.PROCEDURE_TITLES, files.SHORT_PROCEDURE_TITLES)),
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

    def write(draft: Path) -> None:
        listed = files.title_rows(source.read_bytes(), str(source))
        leaves = {volume.tree.spelled(code): title for code, title in listed.items()}
        (draft / "tree.msgpack").write_bytes(msgspec.msgpack.encode(_compile(leaves)))

    compile_once(folder, write)
    return volume.tree(release, msgspec.msgpack.decode((folder / "tree.msgpack").read_bytes(), type=StoredTree))


def _compile(leaves: Mapping[str, str]) -> StoredTree:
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
