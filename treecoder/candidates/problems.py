"""A problem's heading takes detail from the fragments under it: "# Heart failure / Acute on chronic, diastolic"."""

from collections.abc import Iterator
from itertools import islice

from treecoder.candidates.matching import Match, joined
from treecoder.candidates.narrowing import Narrower
from treecoder.candidates.terms import TermTable
from treecoder.ontology import Ontology
from treecoder.text import CONCLUSIONS, Document, Mention
from treecoder.text.forms import Connector, stem
from treecoder.text.words import Word

_LONGEST_LABEL, _LONGEST_FRAGMENT, _MOST_SENTENCES, _MOST_PHRASES = 2, 6, 3, 3
_ASIDES = frozenset(map(stem, ("this", "it", "current", "episode", "side", "only", "today", "now")))
_SOURCES = frozenset(map(stem, ("per", "based", "given")))
"""These open a new phrase, as a preposition does: "severe per nutrition"."""


def with_bodies(
    matches: list[Match], document: Document, table: TermTable, narrower: Narrower, ontology: Ontology
) -> list[Match]:
    """Replace each heading's match with the longest term that the heading and the phrases under it say together."""
    diagnoses = (each for each in matches if each.exact and "symptom" not in ontology.at(each.node).groups)
    names = sorted(({each.sentence.words[at].start for at in each.positions} for each in diagnoses), key=len)
    claimed = {start: name for name in names for start in name}
    completed, used = [], set[int]()
    for heading in matches:
        index = _heading_index(heading, document)
        if index is None or not (phrases := list(_fragments(document, index))):
            continue
        found = _completions(heading, phrases, claimed, document.sentences[index + 1].opens_line, table, narrower)
        conditions = (each for each in found if not ontology.at(each.node).groups & {"encounter", "lasting status"})
        if best := max(conditions, key=_detail, default=None):
            completed.append(best)
            used.update(best.sentence.words[at].start for at in best.positions)
    return completed + [
        each for each in matches if not used.issuperset(each.sentence.words[at].start for at in each.positions)
    ]


def _heading_index(match: Match, document: Document) -> int | None:
    """The index of the match's sentence, if the match alone is the heading of a problem."""
    words = match.sentence.words
    if not match.exact or match.first > _LONGEST_LABEL or match.last < len(words) - 1:
        return None
    mention = Mention(document, *match.span)
    is_heading = mention.sentence.problem == mention.sentence_index and mention.heads_problem and not mention.cues
    return mention.sentence_index if is_heading and mention.section in {*CONCLUSIONS, "body", "problems"} else None


def _fragments(document: Document, heading: int) -> Iterator[list[Word]]:
    """The opening phrases of the next sentences on the same problem, without those that a cue denies or doubts."""
    for index in range(heading + 1, min(heading + 1 + _MOST_SENTENCES, len(document.sentences))):
        if document.sentences[index].problem != document.sentences[heading].problem:
            return
        if index > heading + 1 and len(document.words[index]) > _LONGEST_FRAGMENT:
            return
        hedges = [scope for scope in document.scopes(index) if scope.kind == "probable"]
        scopes = [scope for scope in document.scopes(index) if scope not in hedges]
        phrases: list[list[Word]] = [[]]
        for word in document.words[index]:
            if word.connector or word.concept in _SOURCES:
                phrases.append([])
            if word.concept not in _ASIDES and not any(each.cue_start <= word.start < each.cue_end for each in hedges):
                phrases[-1].append(word)
        for phrase in islice(filter(None, phrases), _MOST_PHRASES):
            if not any(scope.covers(word.start, word.end) for scope in scopes for word in phrase):
                yield phrase


def _completions(
    heading: Match,
    phrases: list[list[Word]],
    claimed: dict[int, set[int]],
    has_own_line: bool,
    table: TermTable,
    narrower: Narrower,
) -> Iterator[Match]:
    """The longer terms that a heading makes with whole phrases of its body.

    `claimed` maps the offset of each word in a diagnosis to the offsets of all that diagnosis's words.
    """
    own = heading.sentence.words[heading.first :]
    whole = joined([*own, *(word for phrase in phrases for word in phrase)])
    named = frozenset(at - heading.first for at in heading.positions)
    plain = Match(whole, heading.term, named, min(named), max(named), heading.node)
    for match in (*whole.matches(table, partial=False), *narrower.narrower([plain])):
        term, starts = match.term, {whole.words[at].start for at in match.positions}
        if not match.positions > named or match.node == heading.node or term.rank or term.assumed:
            continue
        # "Pulmonary consult" is no detail of hypertension, nor is a second condition's name: "Depression. Anxiety."
        touched = [word for phrase in phrases if any(word.start in starts for word in phrase) for word in phrase]
        is_whole = all(word.start in starts or whole.explained(whole.where[word.concept][0], term) for word in touched)
        is_linked = any(Connector.WITH <= word.connector < Connector.AND for word in touched)
        is_pair = not is_linked and any(word.start in claimed for word in touched)
        is_pair = is_pair and (term.connector >= Connector.WITH or not has_own_line)
        is_whole = is_whole and all(claimed.get(word.start, starts) <= starts for word in touched)
        if touched and is_whole and not is_pair and match.node and term.is_condition:
            match.tight = match.extends = True
            match.gap = 0
            yield match


def _detail(match: Match) -> tuple[int, int]:
    return len(match.positions), -match.refined
