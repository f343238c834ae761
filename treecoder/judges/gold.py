"""A judge that knows a note's gold codes, and a wrapper that records a judge's answers as a model's conversations."""

from collections.abc import Iterable, Sequence

from treecoder.judges.calls import Passage, plan_calls
from treecoder.judges.shapes import Answer
from treecoder.judges.templates import Templates
from treecoder.models.protocol import Prompt
from treecoder.ontology import Node
from treecoder.questions import Answers, Case, Choose, Judge, Name, Question, Verdict


class GoldJudge(Judge):
    """Always right. It shows what a search can reach and what it costs, and says nothing of accuracy."""

    fingerprint = "gold"

    def __init__(self, gold: Iterable[Node]) -> None:
        self.gold = list(gold)
        self._on_gold_paths = {node for code in self.gold for node in code.path}

    def name(self, case: Case, question: Name) -> list[Verdict]:
        """Gold has no quotes, so it can list codes but not name conditions."""
        listed = self.gold if question.codes_only else ()
        return [Verdict(1.0, case.ontology.root, name=node.title, code=node.code) for node in listed]

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        """The deepest options that hold a gold code."""
        holding = [option for option in question.options if option in self._on_gold_paths]
        headings = {heading for option in holding for heading in option.path[:-1]}
        status = question.about.status if question.about else "present"
        return [Verdict(1.0, option, status) for option in holding if option not in headings]


class Transcriber(Judge):
    """Wraps a judge, and keeps the prompt and answer that each of its decisions would be for a model."""

    def __init__(self, judge: Judge, templates: Templates) -> None:
        self._judge = judge
        self._templates = templates
        self.threshold, self.fingerprint = judge.threshold, judge.fingerprint
        self.exchanges: list[tuple[Prompt, Answer]] = []

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        answers = self._judge.answer(case, questions)
        for positions, call in plan_calls(self._templates, Passage(case), questions):
            self.exchanges.append((call.prompt, call.write([answers.verdicts[i] for i in positions])))
        return answers
