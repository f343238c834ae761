"""ICD-10-PCS as a tree. Each character of a code is a level, and only what a row of a table allows is in it."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import msgspec

from treecoder.errors import InputError, SetupError
from treecoder.ontology import titles
from treecoder.ontology.added_tables import added_table, added_tables
from treecoder.ontology.compiled import compiled_value, stamp
from treecoder.ontology.periods import fiscal_year
from treecoder.ontology.tree import Instruction, Kind, Node, Ontology, StoredTree
from treecoder.storage import home
from treecoder.wordlists import digest

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

TABLES, INDEX, DEFINITIONS = "pcs-tables", "pcs-index", "pcs-definitions"
PREFIX = "pcs-"
"""A release's name is this prefix and its fiscal year."""
SECTION, SYSTEM, OPERATION, PART, APPROACH, DEVICE, QUALIFIER = range(7)
"""The position of each character in a code."""

_NOTHING = frozenset({"None", "No Device", "No Qualifier"})
_SUFFIXES = {"Approach": " Approach", "Contrast": " Contrast"}
_KINDS: tuple[Kind, ...] = ("root", "chapter", "block", "subcategory", "category")
_SIDE_OR_ENDING = re.compile(r"\b(?:left|right|bilateral|approach|contrast)\b|(?:ies|es|is|s|y|e)\b")


@cache
def value_of(label: str) -> str:
    """A character's label without its side or plural: "Ovary, Left" and "Ovaries, Bilateral" are one value."""
    return " ".join(re.findall(r"\w+", _SIDE_OR_ENDING.sub("", label.lower())))


_NOT_PAIRED = frozenset(map(value_of, ("Atrium", "Ventricle", "Heart", "Large Intestine")))
"""Body parts whose left and right are different organs, and not two sides of one."""


class Procedure(Node):
    """A node of ICD-10-PCS. Its category is a root operation on a body part: the first four characters."""

    @property
    def kind(self) -> Kind:
        return _KINDS[len(self.code)] if len(self.code) < len(_KINDS) else "subcategory"

    @property
    def label(self) -> str:
        """What its last character means."""
        return self._ontology._columns.titles[self._index]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """What each of its characters means."""
        return (*self.parent.labels, self.label) if self.parent else ()

    @cached_property
    def values(self) -> tuple[str, ...]:
        return tuple(map(value_of, self.labels))

    @property
    def title(self) -> str:
        if len(self.code) <= PART:
            return ", ".join(label for label in self.labels[:0:-1] if label not in _NOTHING) or self.label
        return ", ".join(label for label in self.labels[OPERATION:] if label not in _NOTHING)

    @property
    def groups(self) -> frozenset[str]:
        return frozenset()

    @cached_property
    def default_child(self) -> "Procedure | None":
        """The child with no device or no qualifier. Otherwise the first, which for an approach is Open."""
        return min(self.children, key=lambda child: child.label not in _NOTHING, default=None)

    @cached_property
    def side(self) -> titles.Side | None:
        return titles.side(self.labels[PART]) if len(self.code) > PART else None

    @cached_property
    def twins(self) -> dict[titles.Side | None, Self]:
        if len(self.code) <= PART or self.values[PART] in _NOT_PAIRED:
            return {}
        parts = self.path[OPERATION]._parts[self.values[PART]]
        found = (self._ontology.get(part.code + self.code[PART + 1 :]) for part in parts if len(parts) > 1)
        return {twin.side: cast(Self, twin) for twin in found if twin}

    def relatives(self) -> Iterator[Node]:
        """The codes of its category, and the nearest code for each other body part of its table."""
        yield from super().relatives()
        for part in self.path[OPERATION].children if len(self.code) >= PART else ():
            yield (self._ontology.nearest(part.code + self.code[APPROACH:]) or part).default

    @cached_property
    def _parts(self) -> dict[str, list["Procedure"]]:
        """A table's body parts, by value."""
        parts: dict[str, list[Procedure]] = {}
        for part in self.children:
            parts.setdefault(part.values[PART], []).append(part)
        return parts


class ProcedureTree(Ontology):
    system = "ICD-10-PCS"
    node_type = Procedure

    if TYPE_CHECKING:

        def __getitem__(self, code: str) -> Procedure: ...
        def get(self, code: str) -> Procedure | None: ...
        @property
        def root(self) -> Procedure: ...

    @staticmethod
    def spelled(code: str) -> str:
        return code.strip().upper().replace(".", "").rstrip("-")

    @property
    def labels(self) -> set[str]:
        """Every label that a character has anywhere in the tables."""
        return set(self._columns.titles) - _NOTHING


def procedure_release(day: date | None = None) -> str:
    """The newest tables that were added, or those in force on a day."""
    years = list(added_tables().get(TABLES, ()))
    if not years:
        raise SetupError(f"Procedures need CMS's tables. {_how_to_add(fiscal_year(day) if day else 'newest')}")
    if day and str(year := fiscal_year(day)) not in years:
        raise InputError(
            f"The date is in fiscal year {year}, and the ICD-10-PCS tables here are only of {', '.join(years)}. "
            f"{_how_to_add(year)} Or leave the date out, to use those of {years[-1]}."
        )
    return PREFIX + (str(fiscal_year(day)) if day else years[-1])


def load_procedures(release: str | None = None) -> ProcedureTree:
    release = release or procedure_release()
    year = release.removeprefix(PREFIX)
    if not (tables := added_tables().get(TABLES, {}).get(year)):
        raise SetupError(f"The ICD-10-PCS tables of {year} have not been added. {_how_to_add(year)}")
    sources = tuple(filter(None, (tables, added_table(DEFINITIONS, year))))
    name = f"tree-{release}-{digest('ontology/pcs.py')}-{'-'.join(map(stamp, sources))}"
    return _load(release, sources, home("compiled") / name)


def _how_to_add(year: int | str) -> str:
    return (
        f'Download the {year} ICD-10-PCS "Code Tables and Index" zip from '
        "https://www.cms.gov/medicare/coding-billing/icd-10-codes, and run `treecoder release add ZIP`."
    )


@cache
def _load(release: str, sources: tuple[Path, ...], folder: Path) -> ProcedureTree:
    def make() -> StoredTree:
        from treecoder.ontology.sources import parse_xml

        return _compile(*(parse_xml(path.read_bytes(), str(path)) for path in sources))

    return ProcedureTree(release, compiled_value(folder / "tree.msgpack", StoredTree, make))


def is_whole(tables: "Element") -> bool:
    """Whether every row of every table gives all seven characters."""
    rows = (
        (*table.findall("axis"), *row.findall("axis"))
        for table in tables.iter("pcsTable")
        for row in table.iter("pcsRow")
    )
    return all(len(axes) == QUALIFIER + 1 and all({*map(len, _values(axis))} == {1} for axis in axes) for axes in rows)


def _compile(tables: "Element", definitions: "Element | None" = None) -> StoredTree:
    labels, notes = {"": ""}, {}
    key = dict(key_terms(definitions)) if definitions is not None else {}
    for table in tables.iter("pcsTable"):
        for row in table.iter("pcsRow"):
            axes = [_values(axis) for axis in (*table.findall("axis"), *row.findall("axis"))]
            for length, axis in enumerate(axes, 1):
                labels |= {code: axis[code[-1]] for code in map("".join, product(*axes[:length]))}
            prefix = "".join(next(iter(axis)) for axis in axes[:PART])
            if meaning := table.findtext("axis/definition"):
                notes[prefix] = [Instruction("note", meaning, prefix)]
            for code in (prefix + part for part in axes[PART]):
                named = key.get((code[SECTION], PART, labels[code]), ())
                notes[code] = [Instruction("includes", term, code) for term in named]
    codes = sorted(labels)
    places = {code: at for at, code in enumerate(codes)}
    ends = list(range(1, len(codes) + 1))
    for at in range(len(codes) - 1, 0, -1):
        ends[places[codes[at][:-1]]] = max(ends[places[codes[at][:-1]]], ends[at])
    return StoredTree(
        codes=tuple(codes),
        titles=tuple(labels[code] for code in codes),
        parents=tuple(places[code[:-1]] for code in codes),
        ends=tuple(ends),
        notes={places[code]: msgspec.Raw(msgspec.msgpack.encode(own)) for code, own in notes.items() if own},
    )


def _values(axis: "Element") -> dict[str, str]:
    """The label of each character that an axis allows."""
    suffix = _SUFFIXES.get(axis.findtext("title", ""), "")
    named = ((label.get("code", ""), (label.text or "").strip()) for label in axis.iter("label"))
    return {code: name if name in _NOTHING or name.endswith(suffix) else name + suffix for code, name in named}


def key_terms(definitions: "Element") -> Iterator[tuple[tuple[str, int, str], list[str]]]:
    """CMS's body part, device and substance keys: the other names for each section, position and label."""
    for section in definitions.iter("section"):
        for axis in section.iter("axis"):
            position = int(axis.get("pos", "0")) - 1
            for terms in axis.iter("terms") if position in (PART, DEVICE) else ():
                names = [each.text for each in terms.iter("includes") if each.text]
                for title in terms.iter("title"):
                    yield (section.get("code", ""), position, title.text or ""), names
