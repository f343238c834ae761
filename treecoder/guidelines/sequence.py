"""The order in which codes are reported."""

from collections.abc import Iterable, Iterator

from treecoder.guidelines.conflicts import is_broad, links
from treecoder.guidelines.worksheet import place
from treecoder.ontology import Node
from treecoder.questions import Verdict


def _tier(entry: Verdict) -> int:
    """Chapter 15 has priority (I.C.15.a.1); statuses and external causes (I.C.20.a.6) follow the conditions."""
    groups = entry.node.groups
    if "external cause" in groups:
        return 3
    if "lasting status" in groups:
        return 2
    return 0 if "obstetric" in groups else 1


def in_sequence(entries: Iterable[Verdict]) -> list[Verdict]:
    """I.A.13, I.B.7: the note's own order, except that a code comes after any that the release says to code first."""
    ordered = {
        entry.node: entry for entry in sorted(entries, key=lambda e: (_tier(e), place(e), -e.probability, e.node.index))
    }
    nodes = list(ordered)
    before: dict[Node, list[Node]] = {node: [] for node in nodes}
    for link in links(nodes, "code_first"):
        before[link.holder].append(link.named)
    for link in links(nodes, "use_additional"):
        if not is_broad(link.note):
            before[link.named].append(link.holder)

    return [ordered[placed] for node in nodes for placed in _after_its_firsts(node, before)]


def _after_its_firsts(node: Node, before: dict[Node, list[Node]]) -> Iterator[Node]:
    """The codes that must precede a node, then the node. Each leaves `before` when visited, which breaks cycles."""
    if node in before:
        for earlier in before.pop(node):
            yield from _after_its_firsts(earlier, before)
        yield node
