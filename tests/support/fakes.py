"""A model that is a function of the request, and candidates that a test lists itself."""

import json
import re

from pydantic import ValidationError

from treecoder.errors import AnswerError, PromptTooLongError
from treecoder.judges.llm import llm_judge
from treecoder.models.protocol import Reply
from treecoder.ontology import load_ontology
from treecoder.questions import Candidate, Verdict
from treecoder.result import Usage
from treecoder.search import Search, run_search
from treecoder.settings import Settings
from treecoder.text import Document, Mention


class FakeModel:
    """`respond(prompt)` gives the JSON value. With `weight(prompt, item)` it gives logits too."""

    fingerprint = "fake"

    def __init__(self, respond=None, *, weight=None, family="gpt", longest_note=None):
        self._respond, self._weight, self._longest_note = respond, weight, longest_note
        self.family, self.gives_logits = family, weight is not None
        self.batches, self.shapes = [], []

    @property
    def prompts(self):
        return [prompt for batch in self.batches for prompt in batch]

    def generate(self, requests):
        self._receive(requests)
        self.shapes += [shape for _, shape in requests]
        try:
            return [self._reply(shape.model_validate_json(json.dumps(self._respond(p)))) for p, shape in requests]
        except ValidationError:
            raise AnswerError("The answer was not of the shape that was asked for.") from None

    def weigh(self, requests):
        self._receive(requests)
        return [self._reply([self._weight(prompt, item) for item in items]) for prompt, items in requests]

    def _receive(self, requests):
        if self._longest_note and any(len(prompt.note) > self._longest_note for prompt, _ in requests):
            raise PromptTooLongError("Too long.")
        self.batches.append([prompt for prompt, _ in requests])

    def _reply(self, answer):
        return Reply(answer, Usage(calls=1, input_tokens=100, output_tokens=10))


class ListedCandidates:
    """Candidates from `(words, code, score)`, wherever the words stand in a note or are a model's whole name."""

    threshold = 0.4

    def __init__(self, *entries):
        self._entries = sorted(entries, key=lambda entry: -entry[2])

    def candidates(self, document):
        return [
            Candidate(Mention(document, *match.span()), load_ontology()[code], score)
            for words, code, score in self._entries
            for match in re.finditer(words, document.text)
        ]

    suggestions = candidates

    def opinion(self, document):
        found = {}
        for candidate in self.candidates(document):
            verdict = found.setdefault(
                candidate.node, Verdict(candidate.score, candidate.node, candidate.mention.status)
            )
            verdict.mentions += (candidate.mention,)
        return list(found.values())

    def look_up(self, phrase):
        return [candidate for candidate in self.candidates(Document(phrase)) if candidate.mention.text == phrase]


def searched(text, judge, source=None, weight=1, **settings):
    """Search with a judge, or with a `FakeModel` behind the real LLM judge."""
    settings = Settings(**settings)
    if isinstance(judge, FakeModel):
        judge = llm_judge(judge, settings)
    return run_search(
        Search(Document(text), load_ontology(), settings, judge, source or ListedCandidates(), weight), judge
    )


def found(search):
    return {verdict.node.code for verdict in search.found if verdict.probability >= 0.5 and not verdict.is_dropped}


def quotes(verdict):
    return [mention.text for mention in verdict.mentions]


def saying_yes(accept):
    """Answers the yes-or-no prompt by `accept(prompt, title)`."""

    def respond(prompt):
        options = re.findall(r"^(\d+)\. (.*)", prompt.task, re.MULTILINE)
        return {"answers": [{"n": int(n), "yes": accept(prompt, title), "reason": "seen"} for n, title in options]}

    return respond


def condition(quote, code, name="", status="present", confidence=90, principal=False):
    """Its name is the code's title, if it has one."""
    node = load_ontology().get(code)
    name = name or (node.title if node and node.billable else quote)
    return {
        "quote": quote,
        "name": name,
        "status": status,
        "code": code,
        "confidence": confidence,
        "principal": principal,
    }


def items(prompt):
    """The quote and the options' codes of each item in a guided prompt."""
    blocks = re.findall(r"^Item \d+.*«(.*)».*\n((?: *\d+ .*\n)+)", prompt.task, re.MULTILINE)
    return [(quote, [line.split()[1] for line in lines.splitlines()]) for quote, lines in blocks]


def guiding(conditions=(), picks=None):
    """Names the conditions, then picks for each quote the first of its wanted codes that is on offer."""

    def respond(prompt):
        choices = []
        for n, (quote, codes) in enumerate(items(prompt), 1):
            wanted = [
                {"option": codes.index(c) + 1, "confidence": 90} for c in (picks or {}).get(quote, ()) if c in codes
            ]
            choices.append({"n": n, "reason": "fits", "picks": wanted[:1], "status": "present"})
        return {"conditions": [] if choices else list(conditions), "choices": choices}

    return respond
