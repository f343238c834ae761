"""The General Equivalence Mappings (GEMs) between ICD-10 and ICD-9-CM.

Codes are undotted. The forward GEM maps ICD-10 to ICD-9-CM, and the backward GEM the other way.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from treecoder.errors import SetupError
from treecoder.ontology import icd9, icd9_files
from treecoder.ontology.added_tables import added_table
from treecoder.ontology.compiled import compiled_value, stamp
from treecoder.storage import home
from treecoder.wordlists import digest

Scenario = list[list[str]]
"""One way to say a code in the other system: it takes one code from each of these choice lists."""

_PARTS = {
    icd9.DIAGNOSES: ("diagnoses", icd9_files.FROM_ICD10, icd9_files.TO_ICD10),
    icd9.PROCEDURES: ("procedures", icd9_files.FROM_PCS, icd9_files.TO_PCS),
}
_APPROXIMATE, _NO_MAP, _SCENARIO, _CHOICE_LIST = 0, 1, 3, 4
"""Positions among a row's five flags."""


class _Stored(NamedTuple):
    """Each code's rows are packed in one string of `code:flags`, which loads quickly, since few are ever read."""

    forward: dict[str, str]
    backward: dict[str, str]
    inverted: dict[str, str]
    """The backward rows again, by their ICD-10 code."""


class Gem:
    def __init__(self, stored: _Stored, name: str) -> None:
        self._stored, self.name = stored, name

    def __contains__(self, code: str) -> bool:
        return code in self._stored.forward or code in self._stored.inverted

    def scenarios(self, code: str) -> list[Scenario]:
        """The ways to say an ICD-10 code in ICD-9-CM, by the forward GEM."""
        return _scenarios(self._stored.forward.get(code, ""))

    def has_no_equivalent(self, code: str) -> bool:
        return code in self._stored.forward and not self.scenarios(code)

    def exact(self, code: str) -> list[str]:
        """The ICD-9-CM codes that either GEM flags as an exact match."""
        rows = _rows(f"{self._stored.forward.get(code, '')} {self._stored.inverted.get(code, '')}")
        return [target for target, flags in rows if flags[_APPROXIMATE] == "0"]

    def sources(self, code: str) -> list[str]:
        """The ICD-9-CM codes that the backward GEM maps to this code alone."""
        return [source for source, flags in _rows(self._stored.inverted.get(code, "")) if flags[_SCENARIO] == "0"]

    def combinations(self, code: str) -> Iterator[tuple[str, Scenario]]:
        """The ICD-9-CM codes that the backward GEM maps to this code together with others, each with that scenario."""
        for source, flags in _rows(self._stored.inverted.get(code, "")):
            if flags[_SCENARIO] != "0":
                own = (scenario for scenario in _scenarios(self._stored.backward[source]) if len(scenario) > 1)
                yield from ((source, scenario) for scenario in own if any(code in listed for listed in scenario))

    def starting(self, prefix: str) -> list[str]:
        """The mapped ICD-10 codes that start with `prefix`."""
        return self._codes[bisect_left(self._codes, prefix) : bisect_left(self._codes, f"{prefix}~")]

    @cached_property
    def _codes(self) -> list[str]:
        return sorted(self._stored.forward | self._stored.inverted)


def load_gem(release: str) -> Gem:
    """The GEMs for ICD-9-CM's diagnoses or procedures. One direction is enough."""
    holds, *parts = _PARTS[release]
    sources = tuple(map(added_table, parts))
    if not any(sources):
        raise SetupError(f"ICD-9-CM needs CMS's GEMs of {holds}. {icd9.HOW_TO_ADD}")
    stamps = "-".join(stamp(source) if source else "none" for source in sources)
    return _load(sources, home("compiled") / f"gem-{digest('ontology/gems.py', 'ontology/icd9_files.py')}-{stamps}")


@cache
def _load(sources: tuple[Path | None, ...], folder: Path) -> Gem:
    def make() -> _Stored:
        forward, backward = (icd9_files.gem_rows(path.read_bytes(), str(path)) if path else [] for path in sources)
        inverted = [(target, source, flags) for source, target, flags in backward if flags[_NO_MAP] == "0"]
        return _Stored(_packed(forward), _packed(backward), _packed(inverted))

    return Gem(compiled_value(folder / "gem.msgpack", _Stored, make), folder.name)


def _packed(rows: list[tuple[str, str, str]]) -> dict[str, str]:
    own: dict[str, list[str]] = {}
    for source, target, flags in rows:
        own.setdefault(source, []).append(f"{target}:{flags}")
    return {source: " ".join(listed) for source, listed in own.items()}


def _rows(packed: str) -> list[list[str]]:
    return [row.split(":") for row in packed.split()]


def _scenarios(packed: str) -> list[Scenario]:
    """The scenarios in a code's rows. Rows outside any combination come first, as a scenario with one list."""
    found: dict[str, dict[str, list[str]]] = {}
    for target, flags in sorted(_rows(packed), key=lambda row: row[1][_SCENARIO:]):
        if flags[_NO_MAP] == "0":
            found.setdefault(flags[_SCENARIO], {}).setdefault(flags[_CHOICE_LIST], []).append(target)
    return [list(lists.values()) for lists in found.values()]
