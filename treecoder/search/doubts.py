"""Picks the conditions in a model's first answer that deserve a second question. The rest stand as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from treecoder.guidelines import review_codes
from treecoder.guidelines.status import history_of
from treecoder.ontology import Node
from treecoder.ontology.specificity import is_vaguer
from treecoder.questions import Verdict
from treecoder.search.slices import with_seventh
from treecoder.search.state import Search
from treecoder.text import Mention
from treecoder.text.words import SIDES, normaliser

_UNLIKELY = 0.3
"""A condition that the model itself puts below this will hardly be reported, whatever its code."""
_DETAIL = 0.6
"""From this score, `builtin`'s more specific code for the same condition is offered."""
_BETTER_FIT = 0.1
"""How much better another title must fit the model's name for a condition, to be offered."""
_LOOKED_UP = 2
"""How many of `builtin`'s codes for that name are considered."""


class Doubt(NamedTuple):
    """A condition to ask the judge about."""

    about: Verdict
    anchors: tuple[Node, ...]
    """The nodes where it may belong, likeliest first. The options are taken from around them."""


def place(search: Search, named: Sequence[Verdict]) -> list[Doubt]:
    """Add the model's settled conditions to `search.found`, and give the doubts.

    Those include each condition that `builtin` is sure of and the model left out.
    """
    placed = [replace(each, node=search.ontology.nearest(each.code) or each.node) for each in named]
    unclaimed = _unclaimed(search, placed)
    doubts = []
    for verdict in placed:
        is_valid = verdict.node.billable and (not verdict.code or search.ontology.is_billable(verdict.code))
        # Under `mentions`, each mention of a condition may have a code of its own.
        has_one_code = search.profile.follows_guidelines or search.is_procedures or not is_valid
        rivals = [each for each in unclaimed if has_one_code and _is_same_condition(each, verdict)]
        unclaimed = [each for each in unclaimed if each not in rivals]
        if is_valid and verdict.probability < _UNLIKELY:
            search.found.append(verdict)
            continue
        anchors = [
            *_by_side(verdict),
            *_by_name(search, verdict, is_valid),
            *_by_builtin(search, verdict, rivals, is_valid),
        ]
        if verdict.status == "historical" and search.bills_diagnoses and is_valid:
            anchors += filter(None, [history_of(verdict.node, search.ontology)])
        if is_valid and not anchors:
            search.found.append(verdict)
        elif verdict.probability < _UNLIKELY:
            search.drop(verdict, "The model doubts it, and its code is not billable.")
        elif anchors := [node for node in (verdict.node, *anchors) if node.code]:
            doubts.append(Doubt(verdict, tuple(dict.fromkeys(anchors))))
        else:
            search.drop(verdict, "Neither its name nor its code leads into the tree.")
    left_out = (each for each in unclaimed if each.probability >= search.profile.confident)
    return doubts + [
        Doubt(Verdict(each.probability, each.node, each.status, each.mentions), (each.node,)) for each in left_out
    ]


def _unclaimed(search: Search, placed: Sequence[Verdict]) -> list[Verdict]:
    """`builtin`'s likely codes that the model did not give, and that the guidelines would not fold into one it gave."""
    given = {verdict.node for verdict in placed}
    least = min(_DETAIL, search.profile.confident)
    likely = [each for each in search.opinion if each.probability >= least and each.node not in given]
    if not search.bills_diagnoses:
        return likely
    accepted = [each.node for each in placed if each.node.billable and each.probability >= _UNLIKELY]
    sheet = review_codes([*accepted, *(each.node for each in likely)], search.ontology)
    return [each for each in likely if each.node.code in sheet.entries]


def _is_same_condition(one: Verdict, other: Verdict) -> bool:
    return one.node.category is other.node.category or any(_same_words(other.mention, each) for each in one.mentions)


def _same_words(one: Mention, other: Mention) -> bool:
    """Whether the two share more than half of the longer one. A short mention in a long quote is another condition."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared > max(one.end - one.start, other.end - other.start)


def _by_builtin(search: Search, verdict: Verdict, rivals: Sequence[Verdict], is_valid: bool) -> Iterator[Node]:
    """`builtin`'s codes for the same condition that are worth offering: more specific, or different and confident."""
    for rival in rivals:
        if (
            not is_valid
            or is_vaguer(verdict.node, rival.node)
            or (rival.probability >= search.profile.confident and not is_vaguer(rival.node, verdict.node))
        ):
            yield rival.node


def _by_side(verdict: Verdict) -> list[Node]:
    """The code for the side that the model's quote names, if the model's code has another side or none."""
    node, sides = verdict.node, {SIDES[each] for each in _concepts(verdict.mention.text) & SIDES.keys()}
    if len(sides) != 1 or node.stem.side in (*sides, "bilateral"):
        return []
    return [with_seventh(twin, node.code[7:]) for side, twin in node.stem.twins.items() if side in sides]


def _by_name(search: Search, verdict: Verdict, is_valid: bool) -> list[Node]:
    """The codes whose titles fit the model's name for the condition better than the title of its own code does."""
    node, name = verdict.node, _concepts(verdict.name)
    own = _fit(name, node) if is_valid else 0
    looked_up = [each.node for each in search.look_up(verdict.name)[:_LOOKED_UP]] if name and own < 1 else []
    if not name or own == 1 or (is_valid and node in looked_up[:1]):
        return []
    relatives = [*node.relatives(), *looked_up]
    best = max(relatives, key=lambda each: (_fit(name, each), each.code[7:] == node.code[7:]), default=node)
    better = [best] if _fit(name, best) > own + _BETTER_FIT else []
    return better if own else better + looked_up


def _fit(name: frozenset[str], node: Node) -> float:
    """The Dice overlap between a name and a node's title."""
    title = _concepts(node.title)
    return 2 * len(name & title) / (len(name) + len(title) or 1)


@lru_cache(maxsize=1 << 14)
def _concepts(text: str) -> frozenset[str]:
    return normaliser().concepts(text)
