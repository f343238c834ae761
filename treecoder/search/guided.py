"""Enters the tree where the judge and the note's words point, and goes down from there in a few wide rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from treecoder.errors import AnswerError
from treecoder.ontology import Node
from treecoder.questions import Candidate, Choose, Name, Verdict
from treecoder.search.fusion import fuse
from treecoder.search.slices import slice_around
from treecoder.search.state import Rounds, Search
from treecoder.text import Mention

# Options shown for a condition that the judge named, for one that only the candidates suggest, and after a move.
_NAMED_SLICE, _UNNAMED_SLICE, _MOVED_SLICE = 18, 5, 40
_OPTIONS_A_ROUND, _LEAST_SHARE = 600, 0.5
"""Past this many options every slice shrinks, but to no less than this share of its size."""
_ANCHORS = 5
_AGREEING = 0.3
"""A candidate this strong, on the code that a model gave, settles the condition without options."""
_DOUBTFUL = 0.3
"""A condition that a model itself puts below this keeps the model's code, since it will hardly be reported."""
_WORTH_ASKING = 0.12
"""A candidate this strong is put to the judge even if it did not name its condition."""
_WORTH_ASKING_ALONE = 0.04
"""The same in a single round, where the candidates are all there is."""


class _Open(NamedTuple):
    """A question yet to be cut to size."""

    about: Verdict
    anchors: list[Node]
    """Where the condition may belong, likeliest first."""
    size: int

    def question(self, share: float, last_round: bool) -> Choose:
        anchors = tuple(dict.fromkeys(self.anchors))[:_ANCHORS]
        return Choose(slice_around(anchors, round(self.size * share), billable_only=last_round), self.about)


def guided(search: Search) -> Rounds:
    if search.trace:
        search.trace.leads = list({(each.named or each.node).code: None for each in search.candidates})
    rounds = search.most_rounds
    if rounds == 1:
        unnamed = list(search.candidates)
        asking = _ask_about(unnamed, _WORTH_ASKING_ALONE, [])
    else:
        rounds -= 1
        [named] = yield [Name()]
        taken = {id(verdict.candidate) for verdict in named}
        unnamed = [candidate for candidate in search.candidates if id(candidate) not in taken]
        asking = list(_place(search, _quoted(search, named), unnamed))
        given = {verdict.node for verdict in search.found} | {each.anchors[0] for each in asking}
        denied = ("negated",) if search.profile.follows_guidelines else ()
        missed = [each for each in unnamed if each.node not in given and each.mention.status not in denied]
        asking += _ask_about(missed, _WORTH_ASKING, asking)
    yield from _descend(search, asking, rounds)
    if not any(verdict.candidate for verdict in search.found):  # else the candidates would be counted twice
        search.found = fuse(search.found, unnamed, search.profile)


def _descend(search: Search, asking: list[_Open], rounds: int) -> Rounds:
    """Each heading that the judge picks opens the next round. The last one offers only billable codes."""
    while asking and rounds:
        rounds -= 1
        share = min(max(_OPTIONS_A_ROUND / sum(each.size for each in asking), _LEAST_SHARE), 1)
        answers = yield [each.question(share, last_round=not rounds) for each in asking]
        asked, asking = asking, []
        for (about, *_), verdicts in zip(asked, answers, strict=True):
            for picked in _deepest(verdicts):
                picked.mentions, picked.name = about.mentions, about.name
                if picked.node.billable:
                    search.found.append(picked)
                elif picked.probability >= _WORTH_ASKING:
                    asking.append(_Open(picked, [picked.node], _MOVED_SLICE))


def _quoted(search: Search, named: list[Verdict]) -> list[Verdict]:
    """The named conditions whose quotes are in the note. The others are listed as dropped."""
    quoted = [verdict for verdict in named if verdict.mentions]
    if named and not quoted:
        raise AnswerError("None of the model's quotes is in the note. Try the model with `treecoder check-model`.")
    for verdict in named:
        if not verdict.mentions:
            search.drop(verdict, "The model's quote is not in the note.")
    if search.usage.calls:
        search.counts = {"named": len(named), "quote_not_found": len(named) - len(quoted)}
    return quoted


def _place(search: Search, named: list[Verdict], candidates: Sequence[Candidate]) -> Iterator[_Open]:
    """Find each named condition that is settled, and give the others their anchors."""
    strong = {candidate.node for candidate in candidates if candidate.score >= _AGREEING}
    for verdict in named:
        guess = verdict.node if verdict.node.code else search.ontology.nearest(verdict.code)
        if guess and guess.billable and (guess in strong or verdict.probability < _DOUBTFUL):
            search.found.append(replace(verdict, node=guess))
            continue
        by_words = [
            each for each in candidates if each.score >= _WORTH_ASKING_ALONE and each.mention.overlaps(verdict.mention)
        ]
        by_name = search.look_up(verdict.name)[:2] if verdict.name else ()
        if anchors := [*filter(None, [guess]), *(each.node for each in (*by_words[:1], *by_name, *by_words[1:]))]:
            yield _Open(verdict, anchors, _NAMED_SLICE)
        else:
            search.drop(verdict, "Neither its name nor its code leads into the tree.")


def _ask_about(candidates: Sequence[Candidate], floor: float, asking: list[_Open]) -> list[_Open]:
    """A question for each mention whose candidates are not on offer for a named condition."""
    found: dict[Mention, _Open] = {}
    seen = set()
    for mention, node, score, *_ in candidates:
        offered = (_same_words(mention, each.about.mention) and node in each.anchors[:_ANCHORS] for each in asking)
        if score >= floor and (node, mention.status) not in seen and not any(offered):
            about = Verdict(score, node, mention.status, (mention,))
            found.setdefault(mention, _Open(about, [], _UNNAMED_SLICE)).anchors.append(node)
            seen.add((node, mention.status))
    return [found[mention] for mention in sorted(found, key=lambda mention: (mention.start, mention.end))]


def _deepest(verdicts: list[Verdict]) -> list[Verdict]:
    """Without a heading that a model chose along with something under it."""
    headings = {heading for verdict in verdicts for heading in verdict.node.path[:-1]}
    return [verdict for verdict in verdicts if verdict.candidate or verdict.node not in headings]


def _same_words(one: Mention, other: Mention) -> bool:
    """Whether the two share more than half of the longer one. A short mention in a long quote is another condition."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared > max(one.end - one.start, other.end - other.start)
