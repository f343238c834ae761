"""Which child fits this mention? Its term, its side and the words around it say, and otherwise the default stands."""

from treecoder.candidates.narrowing import VAGUE, required
from treecoder.candidates.scoring import with_side
from treecoder.ontology import Node
from treecoder.questions import Candidate
from treecoder.text import Mention
from treecoder.text.words import SIDES

_ENCOUNTERS = ("sequela", "subsequent", "nonunion", "malunion", "delayed", "open")


def descend(candidate: Candidate, doubtful: bool) -> list[Candidate]:
    """The candidate at each billable code that it leads to. With `doubtful`, a side from further off gives one more."""
    named, mention = candidate.named, candidate.mention
    if not named:
        return [candidate._replace(node=candidate.node.default)]
    placed = [candidate._replace(node=named.stem)]
    if named.stem.twins and not named.stem.side:
        placed = _on_its_sides(placed[0], doubtful)
    return [each._replace(node=_seventh(each.node, mention, named.code[7:]), named=None) for each in placed]


def _on_its_sides(candidate: Candidate, doubtful: bool) -> list[Candidate]:
    mention, twins = candidate.mention, candidate.node.twins
    in_note = mention.document.sides
    sides = mention.sides or mention.sentence_sides or {side for side, _ in in_note.most_common(1)}
    if "bilateral" in sides or len(mention.sides) == 2:
        sides = {"bilateral"} if "bilateral" in twins else {"left", "right"}
    nodes = [node for side, node in twins.items() if side in sides]
    if mention.sides:
        return [candidate._replace(node=node) for node in nodes] or [candidate]
    # A note on an injured right foot need not repeat the side in its diagnosis.
    if (
        "trauma" in candidate.node.groups
        and sum(in_note[side] for side in sides) >= max(3, 0.8 * in_note.total())
        and len(nodes) == 1
    ):
        return [with_side(candidate, node, 0) for node in nodes]
    doubt = 1 if mention.sentence_sides else 2
    others = nodes if doubtful and candidate.features[14] == 1 else ()
    return [with_side(candidate, node, doubt) for node in (candidate.node, *others)] if nodes else [candidate]


def _seventh(stem: Node, mention: Mention, listed: str) -> Node:
    """The 7th character that the mention's surroundings call for, or else the one that the lexicon lists."""
    if stem.billable:
        return stem
    added = {child: child.title.removeprefix(stem.title) for child in stem.children}
    if "encounter" in added[stem.children[0]]:
        cues = [cue for cue in _ENCOUNTERS if mention.says(cue)]
        fit = {child: sum(cue in words for cue in cues) for child, words in added.items()}
    else:
        fit = {child: _fit(child, stem, mention) for child in added}
    return max(fit, key=lambda child: (max(fit[child], 0), child.code[-1] == listed, fit[child], child is stem.default))


def _fit(child: Node, parent: Node, mention: Mention) -> int:
    """How much of what a child adds to its parent is said; -1 if any of it is not."""
    added = required(child) - required(parent) - VAGUE
    return (
        len(added) + 2 * any(SIDES.get(concept) == "bilateral" for concept in added)
        if added <= mention.concepts
        else -1
    )
