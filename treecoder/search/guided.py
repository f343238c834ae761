"""Enters the tree where the judge and the note's words point, and goes down from there in a few wide rounds."""

from collections.abc import Sequence

from treecoder.guidelines.status import history_of
from treecoder.ontology import Node
from treecoder.questions import Choose, Name, Verdict
from treecoder.search.doubts import Doubt, place
from treecoder.search.fusion import fuse
from treecoder.search.slices import slice_around
from treecoder.search.state import Rounds, Search
from treecoder.text import Mention

_ANCHORS = 3
"""The most anchors whose surroundings are offered in one question."""
_WORTH_ASKING = 0.12
"""The least score of a candidate that is put to a judge which named nothing, and of a heading that is opened."""
_WORTH_ASKING_ALONE = 0.04
"""The least score of a candidate under `--rounds 1`, where the judge is asked about nothing else."""


def guided(search: Search) -> Rounds:
    """Consult the judge, then blend a model's verdicts with `builtin`'s."""
    yield from consult(search)
    if (
        search.usage.calls
        and not (search.counts.get("named") or search.found)
        and search.plainly_codable(0, len(search.document.text))
    ):
        search.model_weight = 0  # the model's answer was empty, so `builtin` codes the note
    elif not search.model_weight or any(verdict.candidate for verdict in search.found):
        return  # these are `builtin`'s own verdicts, so there is nothing to blend
    search.found = fuse(search)


def consult(search: Search) -> Rounds:
    """Fill `search.found` with the judge's own verdicts."""
    if search.trace:
        search.trace.leads = list({(each.named or each.node).code: None for each in search.candidates})
    if search.most_rounds == 1:
        yield from _descend(search, _about_candidates(search, _WORTH_ASKING_ALONE), 1)
        return
    [named] = yield [Name()]
    if any(verdict.candidate for verdict in named):  # `builtin` takes each of its own down the tree
        doubts = [Doubt(verdict, (verdict.node,)) for verdict in named]
    elif named or (search.is_procedures and search.usage.calls):
        doubts = place(search, _quoted(search, named))
    else:
        doubts = _about_candidates(search, _WORTH_ASKING)
    yield from _descend(search, doubts, search.most_rounds - 1)


def _descend(search: Search, doubts: list[Doubt], rounds: int) -> Rounds:
    """Ask about each doubt.

    A heading that the judge picks is a doubt in the next round, and the last round offers only billable codes.
    """
    while doubts and rounds:
        rounds -= 1
        accepted = tuple(search.accepted(search.found))
        questions = [
            Choose(slice_around(anchors[:_ANCHORS], billable_only=not rounds), about, accepted)
            for about, anchors in doubts
        ]
        answers = yield questions
        asked, doubts = doubts, []
        for (about, _), question, verdicts in zip(asked, questions, answers, strict=True):
            if not verdicts and about.code:
                _keep_first_answer(search, about)
            for rank, picked in enumerate(sorted(_deepest(verdicts), key=lambda each: -each.probability)):
                picked.mentions, picked.name = about.mentions, about.name
                picked.principal = None if rank else about.principal
                if not picked.candidate and picked.status == "historical":
                    _settle_time(search, picked, question.options)
                if picked.node.billable:
                    search.found.append(picked)
                elif picked.probability >= _WORTH_ASKING:
                    doubts.append(Doubt(picked, (picked.node,)))


def _keep_first_answer(search: Search, verdict: Verdict) -> None:
    """The model picked none of the options, so its first code stands if that is billable."""
    if search.ontology.is_billable(verdict.code):
        search.found.append(verdict)
    else:
        search.drop(verdict, "Its code is not billable, and the model chose none near it.")


def _settle_time(search: Search, picked: Verdict, options: Sequence[Node]) -> None:
    """Mark a past condition as present, if the judge was offered its history code and picked the active one."""
    if search.bills_diagnoses and history_of(picked.node, search.ontology) in options:
        picked.status = "present"


def _quoted(search: Search, named: list[Verdict]) -> list[Verdict]:
    """The named conditions whose quotes are in the note. The others are listed as dropped."""
    quoted = [verdict for verdict in named if verdict.mentions]
    for verdict in named:
        if not verdict.mentions:
            search.drop(verdict, "The model's quote is not in the note.")
    if search.usage.calls:
        search.counts = {"named": len(named), "quote_not_found": len(named) - len(quoted)}
    return quoted


def _about_candidates(search: Search, floor: float) -> list[Doubt]:
    """A doubt for each mention with a candidate that scores at least `floor`.

    A past one is offered its history code too.
    """
    found: dict[Mention, tuple[Verdict, list[Node]]] = {}
    seen = set()
    for mention, node, score, *_ in search.candidates:
        is_billed, status = search.bills_diagnoses, mention.status
        if score < floor or (node, status) in seen or (is_billed and status == "negated"):
            continue
        seen.add((node, status))
        _, anchors = found.setdefault(mention, (Verdict(score, node, status, (mention,)), []))
        anchors.append(node)
        if is_billed and status == "historical" and (past := history_of(node, search.ontology)):
            anchors.append(past)
    in_order = (found[mention] for mention in sorted(found, key=lambda mention: (mention.start, mention.end)))
    return [Doubt(about, tuple(dict.fromkeys(anchors))) for about, anchors in in_order]


def _deepest(verdicts: list[Verdict]) -> list[Verdict]:
    """The verdicts, without any heading that a model chose along with a node below it."""
    headings = {heading for verdict in verdicts for heading in verdict.node.path[:-1]}
    return [verdict for verdict in verdicts if verdict.candidate or verdict.node not in headings]
