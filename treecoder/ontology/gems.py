"""The General Equivalence Mappings between ICD-10 and ICD-9-CM, read in both directions. Codes are undotted."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from treecoder.errors import SetupError
from treecoder.ontology import icd9, icd9_files
from treecoder.ontology.added_tables import added_table
from treecoder.ontology.compiled import compile_once, stamp
from treecoder.storage import home
from treecoder.wordlists import digest

Scenario = list[list[str]]
"""One way to say a code in the other system: it takes one code from each of these choice lists."""

_PARTS = {
    icd9.DIAGNOSES: ("diagnoses", icd9_files.FROM_ICD10, icd9_files.TO_ICD10),
    icd9.PROCEDURES: ("procedures", icd9_files.FROM_PCS, icd9_files.TO_PCS),
}
_APPROXIMATE, _NO_MAP, _SCENARIO, _CHOICE_LIST = 0, 1, 3, 4


class _Stored(NamedTuple):
    """A code's rows are one string of `code:flags`, since few are ever read."""

    forward: dict[str, str]
    backward: dict[str, str]
    """From ICD-9-CM."""
    inverted: dict[str, str]
    """The backward rows, by their ICD-10 code."""


class Gem:
    def __init__(self, stored: _Stored, name: str) -> None:
        self._stored, self.name = stored, name

    def __contains__(self, code: str) -> bool:
        return code in self._stored.forward or code in self._stored.inverted

    def scenarios(self, code: str) -> list[Scenario]:
        """What the forward GEM makes of an ICD-10 code."""
        return _scenarios(self._stored.forward.get(code, ""))

    def has_no_equivalent(self, code: str) -> bool:
        return code in self._stored.forward and not self.scenarios(code)

    def exact(self, code: str) -> list[str]:
        """The ICD-9-CM codes that either GEM calls the very same."""
        rows = _rows(f"{self._stored.forward.get(code, '')} {self._stored.inverted.get(code, '')}")
        return [target for target, flags in rows if flags[_APPROXIMATE] == "0"]

    def sources(self, code: str) -> list[str]:
        """The ICD-9-CM codes that the backward GEM takes to this code alone."""
        return [source for source, flags in _rows(self._stored.inverted.get(code, "")) if flags[_SCENARIO] == "0"]

    def combinations(self, code: str) -> Iterator[tuple[str, Scenario]]:
        """The ICD-9-CM codes that take this code and others to say, each with how."""
        for source, flags in _rows(self._stored.inverted.get(code, "")):
            if flags[_SCENARIO] != "0":
                own = (scenario for scenario in _scenarios(self._stored.backward[source]) if len(scenario) > 1)
                yield from ((source, scenario) for scenario in own if any(code in listed for listed in scenario))

    def starting(self, prefix: str) -> list[str]:
        """The ICD-10 codes with this beginning that have a row."""
        return self._codes[bisect_left(self._codes, prefix) : bisect_left(self._codes, f"{prefix}~")]

    @cached_property
    def _codes(self) -> list[str]:
        return sorted(self._stored.forward | self._stored.inverted)


def load_gem(release: str) -> Gem:
    """The mappings into one of ICD-9-CM's two trees. Either direction will do."""
    holds, *parts = _PARTS[release]
    sources = tuple(map(added_table, parts))
    if not any(sources):
        raise SetupError(f"ICD-9-CM needs CMS's GEMs of {holds}. {icd9.HOW_TO_ADD}")
    stamps = "-".join(stamp(source) if source else "none" for source in sources)
    return _load(sources, home("compiled") / f"gem-{digest('ontology/gems.py', 'ontology/icd9_files.py')}-{stamps}")


@cache
def _load(sources: tuple[Path | None, ...], folder: Path) -> Gem:
    def write(draft: Path) -> None:
        forward, backward = (icd9_files.gem_rows(path.read_bytes(), str(path)) if path else [] for path in sources)
        inverted = [(target, source, flags) for source, target, flags in backward if flags[_NO_MAP] == "0"]
        (draft / "gem.msgpack").write_bytes(msgspec.msgpack.encode(list(map(_packed, (forward, backward, inverted)))))

    compile_once(folder, write)
    return Gem(msgspec.msgpack.decode((folder / "gem.msgpack").read_bytes(), type=_Stored), folder.name)


def _packed(rows: list[tuple[str, str, str]]) -> dict[str, str]:
    own: dict[str, list[str]] = {}
    for source, target, flags in rows:
        own.setdefault(source, []).append(f"{target}:{flags}")
    return {source: " ".join(listed) for source, listed in own.items()}


def _rows(packed: str) -> list[list[str]]:
    return [row.split(":") for row in packed.split()]


def _scenarios(packed: str) -> list[Scenario]:
    """The rows that stand alone are the one choice list of the first."""
    found: dict[str, dict[str, list[str]]] = {}
    for target, flags in sorted(_rows(packed), key=lambda row: row[1][_SCENARIO:]):
        if flags[_NO_MAP] == "0":
            found.setdefault(flags[_SCENARIO], {}).setdefault(flags[_CHOICE_LIST], []).append(target)
    return [list(lists.values()) for lists in found.values()]
