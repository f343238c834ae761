"""Each kind of call to a model: how its questions are worded, and how its answer is read."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from treecoder.errors import AnswerError, PromptTooLongError
from treecoder.judges import shapes
from treecoder.judges.descriptions import by_title
from treecoder.judges.templates import Item, Option, Templates
from treecoder.models.protocol import Prompt
from treecoder.ontology import Node
from treecoder.ontology.icd9 import Icd9Node
from treecoder.questions import CHOSEN, Case, Choose, Name, Question, Verdict
from treecoder.text import Mention
from treecoder.text.normalise import Normalised
from treecoder.text.quotes import QuoteFinder, Span, fold
from treecoder.text.words import SIDES, normaliser

_ITEMS_PER_CALL = 80
_CONTEXT_CHARACTERS = 32


class Passage:
    """The stretch of a note that one prompt shows: all of it, unless it is too long for the model."""

    def __init__(self, case: Case, start: int = 0, end: int | None = None) -> None:
        self.case, self.document = case, case.document
        self.start, self.end = start, len(case.document.text) if end is None else end
        self.text = case.document.excerpt(start, self.end)

    def prompt(self, templates: Templates, task: str, **values: Any) -> Prompt:
        return templates.prompt(self.text, task, self.case.is_procedures, **values)

    def locate(self, condition: shapes.Condition) -> tuple[Mention, ...]:
        """Where the condition's quote stands in the note, the most authoritative section first.

        If it occurs several times, only the places that best agree with the condition's status, side and name are kept.
        """
        mentions = [Mention(self.document, *span) for span in self.spans(condition.quote)]
        name = normaliser().concepts(condition.name) if len(mentions) > 1 else frozenset()
        other_sides = SIDES.keys() - name if name & SIDES.keys() else set()

        def agreement(mention: Mention) -> tuple[bool, bool, int]:
            said = mention.concepts
            return (
                mention.status == condition.status,
                bool(name & said & SIDES.keys()) or said.isdisjoint(other_sides),
                len(name & said),
            )

        best = max(map(agreement, mentions), default=None)
        return tuple(sorted((each for each in mentions if agreement(each) == best), key=lambda each: each.rank))

    def spans(self, quote: str) -> list[Span]:
        return self._quotes.find(Normalised(quote).text)

    def item(self, about: Verdict, options: Sequence[Node]) -> Item:
        """A mention as a prompt shows it, with a few whole words of context on each side."""
        text, start, end = self.document.text, about.mention.start, about.mention.end
        before = re.sub(r"^\S*\s", "", f" {text[max(start - _CONTEXT_CHARACTERS, 0) : start]}"[-_CONTEXT_CHARACTERS:])
        after = re.sub(r"\s\S*$", "", f"{text[end : end + _CONTEXT_CHARACTERS]} "[:_CONTEXT_CHARACTERS])
        name = "" if fold(about.name) == fold(text[start:end]) else about.name
        name, before, quote, after = (re.sub(r"\s+", " ", words) for words in (name, before, text[start:end], after))
        return Item(name, before, quote, after, _outline(options), about.code)

    @cached_property
    def _quotes(self) -> QuoteFinder:
        return QuoteFinder(self.document.text, self.start, self.end)


class Call(Protocol):
    """One request, which answers one question or several."""

    prompt: Prompt
    shape: type[shapes.Answer]

    def read(self, answer: Any) -> list[list[Verdict]]:
        """The verdicts on each of its questions."""
        ...

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        """The answer that `read` would turn into these verdicts."""
        ...


def plan_calls(templates: Templates, passage: Passage, questions: Sequence[Question]) -> list[tuple[list[int], Call]]:
    """The calls for a round, each with the positions of its questions. Questions about mentions share a call."""
    calls: list[tuple[list[int], Call]] = []
    items: list[tuple[int, tuple[Verdict, tuple[Node, ...]]]] = []
    accepted: tuple[Node, ...] = ()
    for position, question in enumerate(questions):
        if isinstance(question, Name) and question.codes_only:
            calls.append(([position], _ListCodes(templates, passage)))
        elif isinstance(question, Name):
            calls.append(([position], _NameConditions(templates, passage, question)))
        elif isinstance(question, Choose) and question.about:
            items.append((position, (question.about, question.options)))
            accepted = question.accepted
        elif isinstance(question, Choose):
            calls.append(([position], _DecideEach(templates, passage, question)))
    for start in range(0, len(items), _ITEMS_PER_CALL):
        batch = dict(items[start : start + _ITEMS_PER_CALL])
        calls.append((list(batch), _Pick(templates, passage, list(batch.values()), accepted)))
    return calls


class _ListCodes(Call):
    """The `direct` strategy's one call: codes and their descriptions."""

    def __init__(self, templates: Templates, passage: Passage) -> None:
        self.prompt = passage.prompt(templates, "direct")
        self.shape = shapes.checked(shapes.expecting(shapes.CodeList, exact=templates.exact), self._check)
        self._passage, self._root = passage, passage.case.ontology.root
        self._capped = templates.exact

    def _check(self, answer: shapes.CodeList) -> None:
        ontology = self._passage.case.ontology
        if not answer.codes:
            self._passage.case.refuse_no_codes(self._passage.start, self._passage.end)
        elif not any(ontology.is_billable(e.code) or by_title(ontology, e.description) for e in answer.codes):
            raise AnswerError("None of the model's codes is billable. Try it with `treecoder check-model`.")

    def read(self, answer: shapes.CodeList) -> list[list[Verdict]]:
        listed = [Verdict(1.0, self._root, name=each.description, code=each.code) for each in answer.codes]
        return [_distinct(listed, self._capped)]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        return shapes.CodeList(codes=[shapes.DescribedCode(description=v.name, code=v.code) for v in verdicts[0]])


class _NameConditions(Call):
    """The `guided` strategy's first call: each condition, with its quote, status and code."""

    def __init__(self, templates: Templates, passage: Passage, question: Name) -> None:
        self.prompt = passage.prompt(templates, "name")
        shape = shapes.expecting(shapes.Coding, exact=templates.exact)
        self.shape = shape if question.is_test else shapes.checked(shape, self._check)
        self._capped = templates.exact and not question.is_test
        self._passage = passage

    def _check(self, answer: shapes.Coding) -> None:
        if answer.conditions and not any(self._passage.spans(each.quote) for each in answer.conditions):
            raise AnswerError("None of the model's quotes is in the note. Try it with `treecoder check-model`.")

    def read(self, answer: shapes.Coding) -> list[list[Verdict]]:
        locate, root = self._passage.locate, self._passage.case.ontology.root
        named = [
            Verdict(c.confidence / 100, root, c.status, locate(c), c.name, c.code, principal=CHOSEN * c.principal)
            for c in answer.conditions
        ]
        return [_distinct(named, self._capped)]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        conditions = [
            shapes.Condition(
                quote=verdict.mention.text,
                name=verdict.name,
                status=verdict.status,
                code=verdict.code,
                confidence=round(100 * verdict.probability),
                principal=bool(verdict.principal),
            )
            for verdict in verdicts[0]
        ]
        return shapes.Coding(conditions=conditions, choices=[])


class _DecideEach(Call):
    """Yes or no for each option, with a reason."""

    def __init__(self, templates: Templates, passage: Passage, question: Choose) -> None:
        self._options = question.options
        siblings = self._options == getattr(self._options[0].parent, "children", ())
        titles = [option.title for option in self._options]
        self.prompt = passage.prompt(templates, "choose", options=titles, siblings=siblings)
        shape = shapes.expecting(shapes.Decisions, (len(titles),), exact=templates.exact)
        is_first = self._options == passage.case.ontology.root.children
        self.shape = shapes.checked(shape, self._check) if is_first else shape
        self._passage = passage

    def _check(self, answer: shapes.Decisions) -> None:
        if not any(decision.yes for decision in answer.answers):
            self._passage.case.refuse_no_codes(self._passage.start, self._passage.end)

    def read(self, answer: shapes.Decisions) -> list[list[Verdict]]:
        decisions = sorted(answer.answers, key=lambda decision: decision.n)
        return [[Verdict(float(d.yes), self._options[d.n - 1], remark=d.reason) for d in decisions]]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        reasons = {verdict.node: verdict.remark for verdict in verdicts[0]}
        decisions = [
            shapes.Decision(n=n, yes=option in reasons, reason=reasons.get(option, ""))
            for n, option in enumerate(self._options, 1)
        ]
        return shapes.Decisions.model_construct(answers=decisions)


class _Pick(Call):
    """For each of many mentions, the options that fit it."""

    def __init__(
        self,
        templates: Templates,
        passage: Passage,
        items: list[tuple[Verdict, tuple[Node, ...]]],
        accepted: Sequence[Node],
    ) -> None:
        self._items = items
        shown = [passage.item(*item) for item in items]
        task = "translate" if isinstance(items[0][1][0], Icd9Node) else "pick"
        self.prompt = passage.prompt(templates, task, items=shown, accepted=_outline(accepted))
        sizes = tuple(len(options) for _, options in items)
        self.shape = shapes.expecting(shapes.Coding, sizes, exact=templates.exact)

    def read(self, answer: shapes.Coding) -> list[list[Verdict]]:
        choices = sorted(answer.choices, key=lambda choice: choice.n)
        return [
            [
                Verdict(confidence / 100, options[n - 1], choice.status, about.mentions, remark=choice.reason)
                for n, confidence in {pick.option: pick.confidence for pick in choice.picks}.items()
            ]
            for (about, options), choice in zip(self._items, choices, strict=True)
        ]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        choices = [
            shapes.Choice(
                n=n,
                reason=chosen[0].remark if chosen else "",
                picks=[
                    shapes.Pick(option=options.index(v.node) + 1, confidence=round(100 * v.probability)) for v in chosen
                ],
                status=about.status,
            )
            for n, ((about, options), chosen) in enumerate(zip(self._items, verdicts, strict=True), 1)
        ]
        return shapes.Coding(conditions=[], choices=choices)


def _distinct(listed: list[Verdict], capped: bool) -> list[Verdict]:
    """The list without repeats. Raises if the schema's cap on its length cut it short, so that the note is split.

    A list that reaches the cap by repeating itself is a model in a loop, and was not cut short.
    """
    keys = [(each.probability, each.status, each.mentions, each.name, each.code) for each in listed]
    if capped and len(listed) == shapes.LONGEST_LIST and keys[-1] not in keys[:-1]:
        raise PromptTooLongError("The model listed more conditions than one answer can hold.")
    return list(dict(zip(keys, listed, strict=True)).values())


def _outline(options: Sequence[Node]) -> list[Option]:
    """The options as an indented list. An option leaves out the start of its title if a heading above has said it."""
    lines: dict[Node, Option] = {}
    for option in options:
        cut = [_without_heading(heading.title, option.title) for heading in option.path[:-1] if heading in lines]
        lines[option] = Option(min(cut, key=len, default=option.title), len(cut), option.billable, option.code)
    return [lines[option] for option in options]


def _without_heading(heading: str, title: str) -> str:
    rest = title.removeprefix(heading)
    return f"…{rest}" if rest != title and rest[:1] in (" ", ",") else title
