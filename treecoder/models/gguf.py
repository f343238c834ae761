"""A GGUF file, run in this process."""

import json
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache, partial
from itertools import islice

import llama_cpp
import numpy as np
from llama_cpp.llama_grammar import json_schema_to_gbnf
from pydantic import BaseModel, TypeAdapter

from treecoder.errors import AnswerError, ModelError, PromptTooLongError
from treecoder.models.base import CachedModel, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.chat_template import Frame, chat_frame
from treecoder.models.gguf_file import content_hash, locate
from treecoder.models.llama import NO_LOGITS, Context, GgufWeights, Tokens
from treecoder.models.protocol import Prompt, Reply, Shape
from treecoder.models.shapes import NOTE_END, escape_markers, strict_schema
from treecoder.models.spending import Spending
from treecoder.result import Usage
from treecoder.settings import Settings

METHOD = 1
"""Part of every cache key. Raise it when a change here can change an answer."""

LARGEST_DEFAULT_CONTEXT = 32_768
LONGEST_ANSWER = 4096

_PROBABILITIES = TypeAdapter(list[float])


class GgufModel(CachedModel):
    """Answers with llama.cpp. Its pool has one thread, because llama.cpp's context is not thread-safe."""

    gives_logits = True

    def __init__(self, settings: Settings) -> None:
        paths = locate(str(settings.model))
        self._weights = GgufWeights(paths[0])
        self.family: str = settings.family or "llama"
        frame = _frame(self._weights)
        self._frame = _frame_tokens(self._weights, frame)
        self._method = [METHOD, frame.ending] if frame.ending_in_key else METHOD
        self._yes, self._no = (_spellings(self._weights, word) for word in ("yes", "no"))
        self._limit = settings.context or min(self._weights.trained_context, LARGEST_DEFAULT_CONTEXT)
        self._longest_answer = settings.max_output_tokens or min(LONGEST_ANSWER, self._limit // 4)
        self._context: Context | None = None
        super().__init__(settings, "gguf:" + "+".join(map(content_hash, paths)), concurrency=1)

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        jobs = []
        for prompt, shape in requests:
            key = self._key(self._method, vars(prompt), strict_schema(shape))
            jobs.append(Job(key, prompt, shape.model_validate_json, partial(self._generate, _grammar(shape))))
        return self._run(jobs)

    def weigh(self, requests: Sequence[tuple[Prompt, Sequence[str]]]) -> list[Reply[list[float]]]:
        jobs = []
        for prompt, items in requests:
            key = self._key(self._method, vars(prompt), list(items))
            jobs.append(Job(key, prompt, _PROBABILITIES.validate_json, partial(self._weigh, items)))
        return self._run(jobs)

    def _generate(self, grammar: str, job: Job[Shape], stop: Stop) -> StoredAnswer:
        *levels, task = self._tokens(job.prompt)
        size = sum(map(len, levels)) + len(task)
        context = self._start_call(length=size + self._longest_answer, cells=size + self._longest_answer)
        held = context.hold(levels)
        written = []
        with closing(context.write(task, grammar)) as tokens:
            for token in islice(tokens, self._longest_answer + 1):
                stop.check()
                written.append(token)
        usage = self._record_usage(size, held, len(written))
        if len(written) > self._longest_answer:
            raise AnswerError(f"The answer was cut off at {self._longest_answer} tokens. Raise --max-output-tokens.")
        return StoredAnswer(text=self._weights.text(written), usage=usage)

    def _weigh(self, items: Sequence[str], job: Job[list[float]], stop: Stop) -> StoredAnswer:
        """For each item, the probability of "yes" against "no" as the token that follows it."""
        *levels, task = self._tokens(job.prompt)
        endings = [self._weights.tokens(item) for item in items]
        size = sum(map(len, levels)) + len(task)
        context = self._start_call(length=size + max(map(len, endings), default=0), cells=size + sum(map(len, endings)))
        if len(items) > context.width:  # several groups: hold the task as a level, so that it is read only once
            levels, task = [*levels, task[:-1]], task[-1:]
        held, read = context.hold(levels), sum(map(len, levels))
        probabilities = []
        for start in range(0, len(endings), context.width):
            stop.check()
            group = [task + ending for ending in endings[start : start + context.width]]
            rows, count = context.branch(group, self._yes + self._no)
            read += count
            for row in rows:
                log_probability = np.logaddexp.reduce(row[: len(self._yes)]) - np.logaddexp.reduce(row)
                probabilities.append(min(float(np.exp(log_probability)), 1.0))
        if not np.isfinite(probabilities).all():
            raise ModelError(NO_LOGITS)
        return StoredAnswer(text=json.dumps(probabilities), usage=self._record_usage(read, held, 0))

    def _tokens(self, prompt: Prompt) -> list[Tokens]:
        """The system text, note and task inside the chat template. Only the template can hold control tokens."""
        opening, middle, ending = self._frame
        prompt, tokens = escape_markers(prompt), self._weights.tokens
        return [opening + tokens(prompt.system) + middle, tokens(prompt.note + NOTE_END), tokens(prompt.task) + ending]

    def _start_call(self, length: int, cells: int) -> Context:
        """Count a call, and return a context with room for `cells` tokens, over all branches.

        `length` is that of the longest single sequence, which must be within the model's limit.
        """
        if length > self._limit:
            raise PromptTooLongError(f"The prompt and its answer do not fit a context of {self._limit} tokens.")
        self.meter.start_call()
        if self._context is None or self._context.cells < cells:
            self._context = None  # free the old one first
            self._context = Context(self._weights, cells + cells // 4)
        return self._context

    def _record_usage(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> Usage:
        self.meter.add(Spending(input_tokens=input_tokens, cached_tokens=cached_tokens, output_tokens=output_tokens))
        return Usage(calls=1, input_tokens=input_tokens, output_tokens=output_tokens)


def _frame(weights: GgufWeights) -> Frame:
    bos, eos = llama_cpp.llama_vocab_bos(weights.vocabulary), llama_cpp.llama_vocab_eos(weights.vocabulary)
    return chat_frame(weights.template, weights.text([bos], special=True), weights.text([eos], special=True))


def _frame_tokens(weights: GgufWeights, frame: Frame) -> list[Tokens]:
    opening, middle, ending = (weights.tokens(piece, special=True) for piece in frame[:3])
    bos = llama_cpp.llama_vocab_bos(weights.vocabulary)
    if llama_cpp.llama_vocab_get_add_bos(weights.vocabulary) and opening[:1] != [bos]:
        opening.insert(0, bos)
    return [opening, middle, ending]


def _spellings(weights: GgufWeights, word: str) -> Tokens:
    """The tokens that spell a word, with or without a capital or a space before it."""
    ends = {weights.tokens(space + form)[-1] for space in ("", " ") for form in (word, word.title(), word.upper())}
    return sorted(token for token in ends if weights.text([token]).strip().lower() == word)


@lru_cache(maxsize=256)
def _grammar(shape: type[BaseModel]) -> str:
    grammar: str = json_schema_to_gbnf(json.dumps(strict_schema(shape)))
    # The converter lets a string hold raw control characters, which JSON forbids.
    return grammar.replace(r'[^"\\]', r'[^"\\\x00-\x1F]')
