"""Carries fitted weights over to another release, in which some of their codes have been split or moved."""

from typing import TypeVar

from msgspec.structs import replace

from treecoder.judges.builtin.descent import Descent
from treecoder.judges.builtin.priors import Priors
from treecoder.judges.builtin.weights import Weights
from treecoder.ontology import Ontology
from treecoder.ontology.lineage import counterparts

T = TypeVar("T")
Heirs = dict[str, list[str]]
"""For each code that is not billable in the release, the codes that stand for it there, the default first."""


def following(weights: Weights, ontology: Ontology) -> Weights:
    """The weights, with each old code's entries copied to its heirs. An heir keeps any entry of its own."""
    priors = weights.priors
    tallied = {key: key.partition("+")[0].partition("?")[0] for key in priors.tallies if "*" not in key}
    named = {*tallied.values(), *priors.frequencies, *(trait for trait in weights.traits if " " not in trait)}
    heirs = {
        code: [node.code for node in nodes]
        for code in named.union(*priors.phrases.values())
        if not ontology.is_billable(code) and (nodes := counterparts(code, ontology))
    }
    heirs = dict(sorted(heirs.items()))  # two codes may share an heir, and a set's order varies between runs
    tallies = {
        heir + key.removeprefix(code): priors.tallies[key]
        for key, code in tallied.items()
        for heir in heirs.get(code, ())
    }
    phrases = {phrase: _renamed(codes, heirs) for phrase, codes in priors.phrases.items()}
    return replace(
        weights,
        priors=Priors(tallies | priors.tallies, _copied(priors.frequencies, heirs), phrases),
        traits=_copied(weights.traits, heirs),
        descent=weights.descent and _descent(weights.descent, ontology),
    )


def _descent(descent: Descent, ontology: Ontology) -> Descent:
    """The same for the descent, whose codes have no 7th character. Each heir inherits how often its code stayed put."""
    moves = descent.moves
    changed = sorted(code for code in set(moves).union(*moves.values()) if not ontology.is_stem(code))
    heirs = {code: [node.stem.code for node in nodes] for code in changed if (nodes := counterparts(code, ontology))}
    inherited = {
        heir: _renamed(moves[code], heirs | {code: [heir]}) for code in heirs if code in moves for heir in heirs[code]
    }
    return replace(descent, moves=inherited | {code: _renamed(counts, heirs) for code, counts in moves.items()})


def _copied(table: dict[str, T], heirs: Heirs) -> dict[str, T]:
    """The table, with each old code's value under each of its heirs too."""
    return {heir: table[code] for code in heirs if code in table for heir in heirs[code]} | table


def _renamed(table: dict[str, T], heirs: Heirs) -> dict[str, T]:
    """The table, with each old code replaced by its default heir."""
    if heirs.keys().isdisjoint(table):
        return table
    return {heirs[code][0]: value for code, value in table.items() if code in heirs} | {
        code: value for code, value in table.items() if code not in heirs
    }
