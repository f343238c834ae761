"""Weights know the codes of the release that they were fitted under. Give what they know to another release's codes."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from treecoder.judges.builtin.priors import Priors
from treecoder.judges.builtin.weights import Weights
from treecoder.ontology import Ontology
from treecoder.ontology.lineage import counterparts
from treecoder.ontology.references import looks_like_code

T = TypeVar("T")
Heirs = dict[str, list[str]]
"""For each code that the release has split, moved or not yet made, the codes that it has instead, the plainest first."""


def following(weights: Weights, ontology: Ontology) -> Weights:
    priors, descent = weights.priors, weights.descent
    named = {*map(_tallied, priors.tallies), *priors.frequencies, *filter(looks_like_code, weights.traits)}
    named.update(*priors.phrases.values())
    heirs = {
        code: [node.code for node in nodes]
        for code in named
        if not ontology.is_billable(code) and (nodes := counterparts(code, ontology))
    }
    if descent:
        stems = _of_stems({*descent.moves}.union(*descent.moves.values()), ontology)
        descent = replace(descent, moves=_moves(descent.moves, stems))
    phrases = {phrase: _renamed(codes, heirs) for phrase, codes in priors.phrases.items()}
    return replace(
        weights,
        priors=Priors(_copied(priors.tallies, heirs, _tallied), _copied(priors.frequencies, heirs), phrases),
        traits=_copied(weights.traits, heirs),
        descent=descent,
    )


def _tallied(key: str) -> str:
    """The code in one of `tally_keys`."""
    return key.partition("+")[0].partition("?")[0]


def _of_stems(codes: Iterable[str], ontology: Ontology) -> Heirs:
    """The descent stops short of the 7th character."""
    changed = (code for code in codes if not ((node := ontology.get(code)) and node.default.stem is node))
    return {code: stems for code in changed if (stems := [node.stem.code for node in counterparts(code, ontology)])}


def _copied(table: dict[str, T], heirs: Heirs, code_of: Callable[[str], str] = str) -> dict[str, T]:
    """With each entry under its code's heirs too, unless they have their own."""
    inherited = {
        heir + key.removeprefix(code): value
        for key, value in table.items()
        for code in [code_of(key)]
        for heir in heirs.get(code, ())
    }
    return inherited | table


def _renamed(table: dict[str, T], heirs: Heirs) -> dict[str, T]:
    """What pointed to a code points to its plainest heir."""
    return {heirs[code][0] if code in heirs else code: value for code, value in table.items()}


def _moves(moves: dict[str, dict[str, int]], heirs: Heirs) -> dict[str, dict[str, int]]:
    """How often a code was right for its own term holds for each of its heirs."""
    inherited = {
        heir: _renamed(counts, heirs | {code: [heir]}) for code, counts in moves.items() for heir in heirs.get(code, ())
    }
    return inherited | {code: _renamed(counts, heirs) for code, counts in moves.items()}
