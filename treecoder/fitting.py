"""Adapt `builtin` to a user's labelled notes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from treecoder.candidates.scoring import by_node
from treecoder.coder import Coder
from treecoder.corpus import Note
from treecoder.errors import InputError
from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.builtin.priors import Observed, observe
from treecoder.judges.builtin.training import fit_weights
from treecoder.ontology import Node
from treecoder.profiles import PROFILES
from treecoder.result import Result
from treecoder.storage import check_replaceable, replacing
from treecoder.text import Document

MOST_NOTES = 5_000
"""More add little, and all of them are held in memory."""


class Fit(NamedTuple):
    notes: int
    left_out: int
    """Notes that could not be coded."""
    threshold: float
    micro_f1: float
    """Cross-validated, on findings before a profile's rules combine them."""


def fit(notes: Iterable[Note], gold: Mapping[str, Sequence[str]], output: Path, **settings: Any) -> Fit:
    """Write weights for `Coder(fitted=output)`. Give the profile that the gold follows, and code under the same one."""
    check_replaceable(output, b'{"format":', "a file from `treecoder fit`")
    if len(gold) > MOST_NOTES:
        raise InputError(
            f"There are {len(gold):,} labelled notes; fit takes {MOST_NOTES:,}. Pick some with --split-file."
        )
    coder = Coder(**settings)
    builtin = BuiltinJudge(coder.ontology, coder.settings, partial=True)
    observed, golds = [], []
    for note in notes:
        try:
            result = coder.code(note.text)
        except InputError:
            continue
        given = {coder.ontology[code] for code in gold[note.id] if coder.ontology.is_billable(code)}
        document = Document(note.text)
        seen = observe(document, by_node(builtin.reached(builtin.candidates(document))))
        if PROFILES[coder.settings.profile].follows_guidelines:
            seen, given = _before_rules(seen, given, result)
        observed.append(seen)
        golds.append(given)
    weights, micro_f1 = fit_weights(observed, golds, coder.ontology)
    weights.profile = coder.settings.profile
    with replacing(output) as file:
        file.write(msgspec.json.encode(weights))
    return Fit(len(observed), len(gold) - len(observed), weights.threshold, micro_f1)


def _before_rules(seen: Observed, gold: set[Node], result: Result) -> tuple[Observed, set[Node]]:
    """The gold shows what is left after the rules, but the weights score what goes into them.

    So hypertension was right if it became a gold I12.9, and a denied fever, which the rules drop, teaches nothing.
    """
    codes = {node.code for node in gold}
    used = {span.start for code in result.codes if code.code in codes for span in code.evidence}
    wrong = {code.code for code in result.codes} - codes
    right = gold | {
        node
        for node, candidates in seen.candidates.items()
        if node.code not in wrong
        and any(
            each.exact and seen.document.evidence(each.mention.start, each.mention.end).start in used
            for each in candidates
        )
    }
    dropped = {code.code for code in result.dropped}
    candidates = {node: found for node, found in seen.candidates.items() if node in right or node.code not in dropped}
    return seen._replace(candidates=candidates), right
