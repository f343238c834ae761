"""Each kind of call to a model: how its questions are worded, and how its answer is read."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from treecoder.errors import PromptTooLongError
from treecoder.judges import shapes
from treecoder.judges.templates import Item, Option, Templates
from treecoder.models.protocol import Prompt
from treecoder.ontology import Node
from treecoder.questions import Case, Choose, Name, Question, Verdict
from treecoder.result import Status
from treecoder.text import Mention
from treecoder.text.normalise import Normalised
from treecoder.text.quotes import QuoteFinder, fold

_ITEMS_A_CALL = 80
_CONTEXT_CHARACTERS = 32


class Passage:
    """The stretch of a note that one prompt shows: all of it, unless it is too long for the model."""

    def __init__(self, case: Case, start: int = 0, end: int | None = None) -> None:
        self.case, self.document = case, case.document
        self.start, self.end = start, len(case.document.text) if end is None else end
        self.text = case.document.source if (start, end) == (0, None) else case.document.evidence(start, self.end).text

    def locate(self, quote: str, status: Status) -> tuple[Mention, ...]:
        """Where the quote stands. If the note gives it this status in some places, only those."""
        mentions = [Mention(self.document, *span) for span in self._quotes.find(Normalised(quote).text)]
        return tuple([mention for mention in mentions if mention.status == status] or mentions)

    def item(self, about: Verdict, options: Sequence[Node]) -> Item:
        text, start, end = self.document.text, about.mention.start, about.mention.end
        before = re.sub(r"^\S*\s", "", f" {text[max(start - _CONTEXT_CHARACTERS, 0) : start]}"[-_CONTEXT_CHARACTERS:])
        after = re.sub(r"\s\S*$", "", f"{text[end : end + _CONTEXT_CHARACTERS]} "[:_CONTEXT_CHARACTERS])
        name = "" if fold(about.name) == fold(text[start:end]) else about.name
        name, before, quote, after = (re.sub(r"\s+", " ", words) for words in (name, before, text[start:end], after))
        return Item(name, before, quote, after, _outline(options))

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
    for position, question in enumerate(questions):
        if isinstance(question, Name):
            calls.append(([position], (_ListCodes if question.codes_only else _NameConditions)(templates, passage)))
        elif isinstance(question, Choose) and question.about:
            items.append((position, (question.about, question.options)))
        elif isinstance(question, Choose):
            calls.append(([position], _DecideEach(templates, passage, question)))
    for start in range(0, len(items), _ITEMS_A_CALL):
        batch = dict(items[start : start + _ITEMS_A_CALL])
        calls.append((list(batch), _Pick(templates, passage, list(batch.values()))))
    return calls


class _ListCodes(Call):
    def __init__(self, templates: Templates, passage: Passage) -> None:
        self.prompt = templates.prompt(passage.text, "direct")
        self.shape = shapes.expecting(shapes.CodeList, exact=templates.exact)
        self._root = passage.case.ontology.root
        self._capped = templates.exact

    def read(self, answer: shapes.CodeList) -> list[list[Verdict]]:
        return [_whole([Verdict(1.0, self._root, name=e.description, code=e.code) for e in answer.codes], self._capped)]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        return shapes.CodeList(codes=[shapes.DescribedCode(description=v.name, code=v.code) for v in verdicts[0]])


class _NameConditions(Call):
    def __init__(self, templates: Templates, passage: Passage) -> None:
        self.prompt = templates.prompt(passage.text, "name")
        self.shape = shapes.expecting(shapes.Coding, exact=templates.exact)
        self._capped = templates.exact
        self._passage = passage

    def read(self, answer: shapes.Coding) -> list[list[Verdict]]:
        locate, root = self._passage.locate, self._passage.case.ontology.root
        named = [
            Verdict(c.confidence / 100, root, c.status, locate(c.quote, c.status), c.name, c.code)
            for c in answer.conditions
        ]
        return [_whole(named, self._capped)]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        conditions = [
            shapes.Condition(
                quote=verdict.mention.text,
                name=verdict.name,
                status=verdict.status,
                code=verdict.code,
                confidence=round(100 * verdict.probability),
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
        self.prompt = templates.prompt(passage.text, "choose", options=titles, siblings=siblings)
        self.shape = shapes.expecting(shapes.Decisions, (len(titles),), exact=templates.exact)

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

    def __init__(self, templates: Templates, passage: Passage, items: list[tuple[Verdict, tuple[Node, ...]]]) -> None:
        self._items = items
        self.prompt = templates.prompt(passage.text, "pick", items=[passage.item(*item) for item in items])
        sizes = tuple(len(options) for _, options in items)
        self.shape = shapes.expecting(shapes.Coding, sizes, exact=templates.exact)

    def read(self, answer: shapes.Coding) -> list[list[Verdict]]:
        choices = sorted(answer.choices, key=lambda choice: choice.n)
        return [
            [
                Verdict(choice.confidence / 100, options[n - 1], choice.status, about.mentions, remark=choice.reason)
                for n in dict.fromkeys(choice.options)
            ]
            for (about, options), choice in zip(self._items, choices, strict=True)
        ]

    def write(self, verdicts: Sequence[Sequence[Verdict]]) -> shapes.Answer:
        choices = [
            shapes.Choice(
                n=n,
                reason=chosen[0].remark if chosen else "",
                options=[options.index(verdict.node) + 1 for verdict in chosen],
                status=about.status,
                confidence=round(100 * chosen[0].probability) if chosen else 0,
            )
            for n, ((about, options), chosen) in enumerate(zip(self._items, verdicts, strict=True), 1)
        ]
        return shapes.Coding(conditions=[], choices=choices)


def _whole(listed: list[Verdict], capped: bool) -> list[Verdict]:
    """The list without repeats. A full list that ends on something new was cut short, so the note must be split."""
    keys = [(each.probability, each.status, each.mentions, each.name, each.code) for each in listed]
    if capped and len(listed) == shapes.LONGEST_LIST and keys[-1] not in keys[:-1]:
        raise PromptTooLongError("The model listed more conditions than one answer can hold.")
    return list(dict(zip(keys, listed, strict=True)).values())


def _outline(options: Sequence[Node]) -> list[Option]:
    """Indent each option under its ancestors among them, and cut the longest of their titles that it repeats."""
    lines: dict[Node, Option] = {}
    for option in options:
        cut = [_after(heading.title, option.title) for heading in option.path[:-1] if heading in lines]
        lines[option] = Option(min(cut, key=len, default=option.title), len(cut), option.billable)
    return [lines[option] for option in options]


def _after(heading: str, title: str) -> str:
    rest = title.removeprefix(heading)
    return f"…{rest}" if rest != title and rest[:1] in (" ", ",") else title
