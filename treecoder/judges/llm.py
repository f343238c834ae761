"""Judges that put questions to a language model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treecoder.errors import AnswerPendingError, PromptTooLongError
from treecoder.judges.calls import Passage, plan_calls
from treecoder.judges.templates import Templates
from treecoder.models.protocol import Model
from treecoder.profiles import PROFILES
from treecoder.questions import Answers, Assess, Case, Choose, Judge, Question, Verdict
from treecoder.result import Usage
from treecoder.settings import Settings

_SHORTEST_PASSAGE = 200
"""If even this many characters do not fit, the context is too small for the instructions."""
_CHARACTERS_PER_OPTION = 40

_Part = tuple[Passage, list[int]]
"""A passage, and the positions of the questions to ask about it."""


def llm_judge(model: Model, settings: Settings) -> Judge:
    """The judge that suits the model. A broken template raises `TemplateError` here, and not at the first note."""
    judge = (LogitsJudge if model.gives_logits else LlmJudge)(model, Templates(model.family, settings))
    if settings.strategy == "guided":
        profile = PROFILES[settings.profile]
        judge.threshold, judge.procedure_threshold = profile.llm_threshold, profile.llm_procedure_threshold
    return judge


class LlmJudge(Judge):
    """Reads its verdicts from the JSON that the model writes."""

    def __init__(self, model: Model, templates: Templates) -> None:
        self._model = model
        self._templates = templates
        self.fingerprint = f"{model.fingerprint} prompts:{model.family}-{templates.fingerprint}"

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        """`Assess` takes no call: the model's earlier answers already gave the chance that each code is reported."""
        if all(isinstance(question, Assess) for question in questions):
            return super().answer(case, questions)
        return self._answer_in_parts(Passage(case), questions)

    def _answer_in_parts(self, passage: Passage, questions: Sequence[Question]) -> Answers:
        """Ask the questions, halving the prompt for as long as it is too long for the model."""
        try:
            return self._ask(passage, questions)
        except PromptTooLongError as error:
            parts, wasted = _halves(passage, questions), error.usage
            if not parts:
                raise
        answered: list[tuple[list[int], Answers]] = [([], Answers([], wasted))] if wasted else []
        pending = None
        for part, asked in parts:
            try:
                answered.append((asked, self._answer_in_parts(part, [questions[i] for i in asked])))
            except AnswerPendingError as error:  # go on, so that the other part's requests are written too
                pending = error
        if pending:
            raise pending
        return _merged(len(questions), answered)

    def _ask(self, passage: Passage, questions: Sequence[Question]) -> Answers:
        calls = plan_calls(self._templates, passage, questions)
        replies = self._model.generate([(call.prompt, call.shape) for _, call in calls])
        answered = []
        for (asked, call), reply in zip(calls, replies, strict=True):
            try:
                answered.append((asked, Answers(call.read(reply.answer), reply.usage)))
            except PromptTooLongError as error:
                error.usage = reply.usage
                raise
        return _merged(len(questions), answered)


class LogitsJudge(LlmJudge):
    """Reads each option's probability from the logits, so the model writes nothing but names."""

    def _ask(self, passage: Passage, questions: Sequence[Question]) -> Answers:
        choices = [question for question in questions if isinstance(question, Choose)]
        if len(choices) < len(questions):
            return super()._ask(passage, questions)
        requests = []
        for choice in choices:
            item = passage.item(choice.about, ()) if choice.about else None
            titles = [f"{option.title}:" for option in choice.options]
            requests.append((passage.prompt(self._templates, "weigh", item=item), titles))
        replies = self._model.weigh(requests)
        verdicts = []
        for choice, reply in zip(choices, replies, strict=True):
            weighed = [Verdict(*pair) for pair in zip(reply.answer, choice.options, strict=True)]
            verdicts.append([self._best(weighed, choice.about)] if choice.about else weighed)
        return Answers(verdicts, sum((reply.usage for reply in replies), Usage()))

    def _best(self, weighed: list[Verdict], about: Verdict) -> Verdict:
        """The likeliest option. A heading is passed over if an option under it was accepted, which is more specific."""
        accepted = [verdict.node for verdict in weighed if verdict.probability >= self.threshold]
        headings = {heading for node in accepted for heading in node.path[:-1]}
        best = max((verdict for verdict in weighed if verdict.node not in headings), key=lambda v: v.probability)
        return replace(best, status=about.status, mentions=about.mentions)


def _merged(count: int, parts: Sequence[tuple[list[int], Answers]]) -> Answers:
    """A list of verdicts for each of `count` questions, from parts that each answer those at some positions."""
    verdicts: list[list[Verdict]] = [[] for _ in range(count)]
    for positions, answers in parts:
        for position, found in zip(positions, answers.verdicts, strict=True):
            verdicts[position] += found
    return Answers(verdicts, sum((answers.usage for _, answers in parts), Usage()))


def _halves(passage: Passage, questions: Sequence[Question]) -> list[_Part]:
    """Halve whichever takes more room, the passage or the list of mentions. Empty if neither can be halved."""
    positions = list(range(len(questions)))
    mentions = {i: q.about.mention for i, q in enumerate(questions) if isinstance(q, Choose) and q.about}
    options = sum(len(q.options) for q in questions if isinstance(q, Choose) and q.about)
    short = len(passage.text) < _SHORTEST_PASSAGE
    if len(mentions) > 1 and (short or options * _CHARACTERS_PER_OPTION > len(passage.text)):
        middle = len(positions) // 2
        return [(passage, positions[:middle]), (passage, positions[middle:])]
    if short:
        return []
    cut = _cut_point(passage)
    parts = []
    for start, end in ((passage.start, cut), (cut, passage.end)):
        if asked := [i for i in positions if i not in mentions or start <= mentions[i].start < end]:
            parts.append((Passage(passage.case, start, end), asked))
    return parts


def _cut_point(passage: Passage) -> int:
    """A place near the middle: between paragraphs, so that a heading keeps its text, or else sentences, or words."""
    text = passage.document.text[passage.start : passage.end]
    middle, reach = (passage.start + passage.end) // 2, len(text) // 4
    sentences = [sentence.start for sentence in passage.document.sentences]
    paragraphs = {passage.start + match.end() for match in re.finditer(r"\n\s*\n\s*", text)}
    words = (passage.start + match.end() for match in re.finditer(r"\s+", text))
    for places in (sorted(paragraphs.intersection(sentences)), sentences, words):
        near = [place for place in places if abs(place - middle) <= reach]
        if near:
            return min(near, key=lambda place: abs(place - middle))
    return middle
