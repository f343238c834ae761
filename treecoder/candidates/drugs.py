"""Finds poisonings, adverse effects and underdosing (T36-T65) by pairing each substance with the intent in its
sentence.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from treecoder.candidates.matching import Cover, Match, WordSequence, longest
from treecoder.candidates.terms import NO_NODE, Source
from treecoder.ontology import Node, Ontology
from treecoder.text import Document, Mention
from treecoder.text.forms import Connector
from treecoder.wordlists import read_rows

INTENTS = ("accidental", "intentional", "assault", "undetermined", "adverse effect", "underdosing")
"""In the order of the code's character for intent, 1 to 6."""
_ACCIDENTAL, _ADVERSE, _UNDERDOSING = map(INTENTS.index, ("accidental", "adverse effect", "underdosing"))
_MARK = "§"
"""Stands in for each character of a substance's name, so that one pattern serves every substance."""
_REACH = 120
"""How many characters from a substance the reason for an underdosing may stand."""
_INDUCED = re.compile(r"[Dd]rug[- ](?:or chemical )?induced|due to (?:drugs|medicaments)|^Other osteoporosis")


class _Effect(NamedTuple):
    substance: Match
    intent: int
    positions: frozenset[int]
    """The words of the whole phrase: the substance, and what tells of its effect."""


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """The patterns of lexicon/drugs/effects.txt, by name. `<name>` in a row stands for an earlier pattern."""
    rows: dict[str, list[str]] = {}
    for name, row in read_rows("lexicon/drugs/effects.txt"):
        rows.setdefault(name, []).append(re.sub(r"<([a-z ]+)>", lambda used: f"(?:{'|'.join(rows[used[1]])})", row))
    return {
        name: re.compile(rf"(?<![\w{_MARK}])(?:{'|'.join(listed)})(?![\w{_MARK}])") for name, listed in rows.items()
    }


def substances(found: list[Match], document: Document) -> list[Match]:
    """The matches in one sentence that name a substance as taken, unlike the insulin in "insulin resistance"."""
    named = longest(found, Source.SUBSTANCE)
    return [match for match in named if not _patterns()["not taken"].match(document.lower, match.span[1] + 1)]


def with_effects(
    matches: list[Match], named: Sequence[list[Match]], document: Document, ontology: Ontology
) -> list[Match]:
    """Add a match for each effect of a substance, and mark the vaguer matches on its words as covered.

    `named` holds the `substances` of each sentence that has any.
    """
    beside: dict[WordSequence, list[Match]] = {each[0].sentence: [] for each in named}
    for match in matches:
        beside.get(match.sentence, []).append(match)
    for neighbours in beside.values():
        _uncover_treated(neighbours, document, ontology)
    for effect in _effect_matches(named, document, ontology):
        title = ontology.at(effect.node).title
        rivals = [
            (each, ontology.at(each.node)) for each in beside[effect.sentence] if each.positions & effect.positions
        ]
        is_poisoning = title.startswith(("Poisoning", "Toxic"))
        # "Opioid intoxication" and "vitamin D toxicity" are conditions with codes of their own.
        if any(_is_own_condition(each, node, effect) for each, node in rivals):
            continue
        for each, node in rivals:
            is_still_taken = "drug use" in node.groups and not is_poisoning
            is_vaguer = "drug effect" in node.groups or node.code.startswith("Z91.1")
            if is_vaguer or (each.positions <= effect.positions and not is_still_taken):
                each.covered = Cover.FIRM
        matches.append(effect)
    return matches


def _uncover_treated(matches: list[Match], document: Document, ontology: Ontology) -> None:
    """Make "gout on medication" plain gout. A term is a set of words, so it would otherwise match drug-induced gout."""
    for match in matches:
        is_induced = match.covered != Cover.FIRM and _INDUCED.search(ontology.at(match.node).title)
        if is_induced and _patterns()["treated"].search(document.lower, *match.span):
            inside = [each for each in matches if each.tight and each.positions < match.positions]
            for each in inside:
                each.covered = Cover.FIRM if any(other.positions > each.positions for other in inside) else Cover.NONE
            match.covered = Cover.FIRM


def _is_own_condition(match: Match, node: Node, effect: Match) -> bool:
    """Whether the effect's words exactly name a condition that is coded outside chapters 19 and 21."""
    is_same = match.exact and match.positions == effect.positions and match.connector == Connector.NONE
    return is_same and match.first < match.last and not node.code.startswith(("T", "Z"))


def _effect_matches(named: Sequence[list[Match]], document: Document, ontology: Ontology) -> Iterator[Match]:
    """A match for the code of each effect.

    A poisoning's intent, and the reason for an underdosing, hold throughout the note once it has stated them.
    """
    found = [effect for each in named for effect in _effects(each, document)]
    stated = [each for each in found if Mention(document, *_match(each, NO_NODE).span).status != "negated"]
    poisonings = {
        each.substance.term.table_row: each.intent
        for each in sorted(stated, key=lambda each: each.intent)
        if each.intent < _ADVERSE
    }
    reason = _underdosing_reason([each for each in stated if each.intent == _UNDERDOSING], document.lower, ontology)
    for effect in found:
        codes = effect.substance.term.table_row
        if effect.intent == _UNDERDOSING and reason and (codes[_UNDERDOSING] or not any(codes)):
            yield _match(effect, reason.index)
        intent = poisonings.get(codes, effect.intent) if effect.intent in (_ACCIDENTAL, _ADVERSE) else effect.intent
        if codes[intent] != NO_NODE:
            yield _match(effect, codes[intent])


def _effects(named: list[Match], document: Document) -> Iterator[_Effect]:
    """The effect that one sentence gives each of its substances, if any."""
    sentence = named[0].sentence
    offset, close = sentence.extent(document)
    letters = list(document.lower[offset:close])
    for start, end in (match.span for match in named):
        letters[start - offset : end - offset] = _MARK * (end - start)
    marked, patterns = "".join(letters), _patterns()
    said = {
        kind: [(offset + each.start(), offset + each.end()) for each in patterns[kind].finditer(marked)]
        for kind in ("poisoning", "underdosing", "adverse effect", "toxicity", "source", "ingestion")
    }
    for substance in named:
        for kind, start, end in ((kind, *span) for kind, spans in said.items() for span in spans):
            if start <= substance.span[0] < end:
                positions = frozenset(at for at, word in enumerate(sentence.words) if start <= word.start < end)
                if (intent := _intent(kind, substance, marked, min(positions))) is not None:
                    yield _Effect(substance, intent, positions)
                break


def _intent(kind: str, substance: Match, marked: str, first: int) -> int | None:
    """The index in `INTENTS` for a phrase that fits the pattern `kind` and starts at word `first`, or None."""
    is_poison = substance.term.table_row[_ADVERSE] == NO_NODE
    if kind == "poisoning" or (kind in ("toxicity", "ingestion") and is_poison):
        others = range(_ACCIDENTAL + 1, _ADVERSE)
        return next((intent for intent in others if _patterns()[INTENTS[intent]].search(marked)), _ACCIDENTAL)
    if kind == "underdosing":
        return None if _patterns()["as told"].search(marked) else _UNDERDOSING
    # "Rash from penicillin" is an adverse effect, but "relief from ibuprofen" names no condition.
    is_benefit = kind == "source" and first - 1 not in substance.sentence.claimed
    return None if is_poison or is_benefit or kind == "ingestion" else _ADVERSE


def _underdosing_reason(underdosings: list[_Effect], lower: str, ontology: Ontology) -> Node | None:
    """The Z91.1 code for why less was taken, from the words around each underdosing."""
    spans = [each.substance.span for each in underdosings]
    for code, pattern in _patterns().items():
        if code.startswith("Z") and any(pattern.search(lower, max(0, a - _REACH), b + _REACH) for a, b in spans):
            return ontology.nearest(code)
    return None


def _match(effect: _Effect, node: int) -> Match:
    return effect.substance.sentence.literal_match(effect.positions, node)
