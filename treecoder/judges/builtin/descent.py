"""Takes a candidate down to a billable code: first by its term and side, then by a model of what the note adds."""

from collections.abc import Sequence

import msgspec

from treecoder.candidates.narrowing import VAGUE, required
from treecoder.candidates.network import probability
from treecoder.judges.builtin.relatives import Context
from treecoder.judges.builtin.trees import Trees, matrix
from treecoder.questions import Candidate
from treecoder.text import Mention
from treecoder.text.words import SIDES

_ENCOUNTERS = ("sequela", "subsequent", "nonunion", "malunion", "delayed", "open")
_MARGIN, _LEAST_TO_MOVE = 0.1, 0.3
"""A relative must beat the term's own code by this margin, and reach this probability.

A detail that the note does not mean is worse than a missing one.
"""


class Descent(msgspec.Struct):
    """The fitted model that chooses among the codes of a category."""

    trees: Trees
    moves: dict[str, dict[str, int]]
    """For each code that a term named in the training notes, how often each code was the right one."""

    def choose(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Move each candidate, already placed by `by_own_words`, to the code of its category that the note best
        supports.
        """
        context = Context(candidates)
        offers = [context.offer(candidate, self.moves) for candidate in candidates]
        rows = [row for offer in offers for row in offer.values()]
        chances = iter(probability(self.trees.log_odds(matrix(rows, self.trees.columns))).tolist() if rows else ())
        chosen = []
        for candidate, offer in zip(candidates, offers, strict=True):
            weights = {node: next(chances) for node in offer} or {candidate.node: 1.0}
            best = max(weights, key=weights.__getitem__)
            if weights[best] < max(weights[candidate.node] + _MARGIN, _LEAST_TO_MOVE):
                best = candidate.node
            chosen.append(candidate._replace(node=best, detail=weights[best]))
        return chosen


def by_own_words(candidate: Candidate) -> list[Candidate]:
    """The candidate at the code that its term names, without a 7th character. It gives two if both sides are meant."""
    stem, sides = (candidate.named or candidate.node.default).stem, set(candidate.mention.sides)
    if "bilateral" in sides or len(sides) == 2:
        sides = {"bilateral"} if "bilateral" in stem.twins else {"left", "right"}
    twins = [twin for side, twin in stem.twins.items() if side in sides and not stem.side]
    return [candidate._replace(node=node) for node in twins or [stem]]


def with_seventh(candidate: Candidate) -> Candidate:
    """Add the 7th character that the words around the mention call for, or else the one that the lexicon lists."""
    stem, mention = candidate.node, candidate.mention
    if stem.billable:
        return candidate
    listed = candidate.named.code[7:] if candidate.named else ""
    added = {child: child.title.removeprefix(stem.title) for child in stem.children}
    if "encounter" in added[stem.children[0]]:
        cues = [cue for cue in _ENCOUNTERS if mention.says(cue)]
        fit = {child: sum(cue in words for cue in cues) for child, words in added.items()}
    else:
        fit = {child: _fit(required(child) - required(stem) - VAGUE, mention) for child in added}
    best = max(fit, key=lambda child: (max(fit[child], 0), child.code[-1] == listed, fit[child], child is stem.default))
    return candidate._replace(node=best)


def _fit(added: frozenset[str], mention: Mention) -> int:
    """How much of what a child adds to its parent is said; -1 if any of it is not."""
    return len(added) + 2 * any(SIDES.get(each) == "bilateral" for each in added) if added <= mention.concepts else -1
