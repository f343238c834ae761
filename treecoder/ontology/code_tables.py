"""Reads `tables/`: facts about codes that the guidelines give and the release's own notes do not."""

from collections.abc import Iterator
from functools import cache

from treecoder.ontology.references import CodeSet
from treecoder.wordlists import read_rows


def table(name: str) -> Iterator[tuple[str, str]]:
    return read_rows(f"ontology/tables/{name}.txt")


@cache
def _mapping(name: str) -> list[tuple[str, CodeSet]]:
    return [(target, CodeSet(terms)) for target, terms in table(name)]


def groups_of(code: str) -> frozenset[str]:
    """The names in groups.txt that hold this code. A line named `not NAME` takes codes out of a group."""
    named = {name for name, codes in _mapping("groups") if code in codes}
    return frozenset(name for name in named if f"not {name}" not in named)


@cache
def group(name: str, listed_in: str = "groups") -> CodeSet:
    """The codes of one group, for testing many codes quickly. It ignores `not` lines, so the group must have none."""
    return CodeSet(" ".join(terms for line, terms in table(listed_in) if line == name))


@cache
def default_children() -> frozenset[str]:
    return frozenset(code for _, codes in table("defaults") for code in codes.split())


@cache
def look_up(name: str, code: str) -> tuple[str, ...]:
    """The codes that a table gives for `code`: the name of the first line that holds it."""
    return next((tuple(target.split()) for target, codes in _mapping(name) if code in codes), ())


def first_source(name: str, target: str) -> str:
    """The reverse of `look_up`: the first code on the line that gives `target`, or an empty string."""
    return next((codes.terms[0].partition("-")[0] for line, codes in _mapping(name) if target in line.split()), "")


def gestation_code(weeks: int) -> str:
    return "Z3A.01" if weeks < 8 else "Z3A.49" if weeks > 42 else f"Z3A.{weeks:02}"
