"""Count which codes a corpus's coders give for which words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from treecoder.judges.builtin.priors import Priors, Tally, tally_keys
from treecoder.ontology import Node
from treecoder.questions import Candidate

_LEAST_SEEN = 2
_LEAST_SUPPORT = 3
_LEAST_PRECISION = 0.33
_PHRASES_FOR_A_CODE = 4


class Counted(NamedTuple):
    """What one note adds to the priors."""

    candidates: dict[Node, list[Candidate]]
    right: dict[Node, bool]
    """Whether each candidate code is right, where the gold settles that."""
    phrases: set[str]
    missed: dict[Node, list[str]]
    """Each required code that has no exact candidate, with the phrases of its evidence, or else of the whole note."""
    allowed: set[Node]
    """The codes that are not wrong for the note."""


def learn_priors(notes: Sequence[Counted], base: Priors | None) -> Priors:
    """Priors from the notes' counts. The learnt phrases of `base` are kept, unless these notes teach them anew."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for note in notes:
        for node, is_right in note.right.items():
            best = note.candidates[node][0]
            for key in tally_keys(node, best):
                tally = tallies[key]
                tally.seen += 1
                tally.hits += is_right
                tally.expected = round(tally.expected + best.score, 2)
    frequencies = Counter(node.code for note in notes for node in note.allowed)
    return Priors(
        {key: each for key, each in tallies.items() if each.seen >= _LEAST_SEEN and each.hits + each.expected > 0.3},
        {code: round(count / len(notes), 4) for code, count in sorted(frequencies.items()) if count >= _LEAST_SEEN},
        (base.phrases if base else {}) | _learn_phrases(notes),
    )


def _learn_phrases(notes: Sequence[Counted]) -> dict[str, dict[str, Tally]]:
    """For each code that the terms miss, the phrases that best predict it: by phrase and code, its record."""
    having: dict[str, set[int]] = defaultdict(set)
    settled: dict[Node, set[int]] = defaultdict(set)
    missed: dict[Node, set[int]] = defaultdict(set)
    for at, note in enumerate(notes):
        for phrase in note.phrases:
            having[phrase].add(at)
        for node in note.allowed.union(node for node, found in note.candidates.items() if found[0].exact):
            (missed if node in note.missed else settled)[node].add(at)
    learnt: dict[str, dict[str, Tally]] = defaultdict(dict)
    for node in sorted(missed, key=lambda node: node.index):
        cited = Counter(phrase for at in sorted(missed[node]) for phrase in notes[at].missed[node])
        options = {
            phrase: Tally(len(having[phrase] - settled[node]), hits)
            for phrase, count in cited.items()
            if count >= _LEAST_SEEN and (hits := len(having[phrase] & missed[node])) >= _LEAST_SUPPORT
        }
        left = set(missed[node])
        for phrase in sorted(options, key=lambda phrase: -options[phrase].precision)[:_PHRASES_FOR_A_CODE]:
            if options[phrase].precision >= _LEAST_PRECISION and len(left & having[phrase]) >= _LEAST_SEEN:
                learnt[phrase][node.code] = options[phrase]
                left -= having[phrase]
    return dict(learnt)
