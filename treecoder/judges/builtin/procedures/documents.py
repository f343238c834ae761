"""The procedures of an encounter, from those found in each of its documents."""

from collections.abc import Sequence

from treecoder.ontology import Node
from treecoder.ontology.pcs import SYSTEM
from treecoder.questions import Candidate
from treecoder.text.encounter import Encounter

_LIKELY = 0.5


def pooled(encounter: Encounter, found: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """The likeliest first. An operative report knows the details best, so other notes only retell its procedures."""
    by_part = list(zip(encounter.parts, found, strict=True))
    reported = {each.node for part, own in by_part if part.kind == "operative" for each in own if each.score >= _LIKELY}
    candidates = [
        each._replace(mention=encounter.placed(each.mention))
        for part, own in by_part
        for each in own
        if part.kind == "operative" or each.node in reported or not any(_retells(each.node, n) for n in reported)
    ]
    return sorted(candidates, key=lambda each: -each.score)


def _retells(node: Node, reported: Node) -> bool:
    """Whether two codes could be one procedure told with less care: the same body system, on no other side."""
    is_same_system = node.code[: SYSTEM + 1] == reported.code[: SYSTEM + 1]
    return is_same_system and {node.side, reported.side} != {"left", "right"}
