"""Live calls to an OpenAI-compatible server: retries, prompt caching, and telling a bad note from a bad server."""

import logging
import math
import random
import re
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace

from pydantic import BaseModel
from tenacity import RetryCallState, Retrying, retry_if_exception

from treecoder.errors import AnswerError, ModelError, PromptTooLongError
from treecoder.models.base import CHARACTERS_PER_TOKEN, FIRST_WAIT, PAID_ATTEMPTS, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.dialects import schema_in_words
from treecoder.models.endpoint import Endpoint, EndpointModel
from treecoder.models.protocol import Prompt, Shape, T
from treecoder.models.replies import Completion, CutOffError, RefusedError, ServerError, TemporaryError, check_schema
from treecoder.models.shapes import general_shape, strict_schema
from treecoder.models.spending import Spending
from treecoder.models.transport import Transport, UnreachableError
from treecoder.settings import Settings
from treecoder.terminal import printable

FREE_ATTEMPTS = 8
"""The most attempts at a request that meets temporary errors, which are not charged for."""
FAILED_NOTES = 3
"""When this many notes fail with no answer between them, the server is probed."""
CACHEABLE_TOKENS = 1024
"""The shortest prefix that OpenAI caches."""
CACHEABLE_CHARACTERS = CHARACTERS_PER_TOKEN * CACHEABLE_TOKENS

_PROBE = Prompt("This request tests the connection.", "<note>\nNothing to report.\n</note>", "")
_LONGEST_MESSAGE = 400


class RemoteModel(EndpointModel):
    def __init__(self, settings: Settings) -> None:
        endpoint = Endpoint(settings)
        self._transport = Transport(endpoint)
        if endpoint.family_is_a_guess:
            with suppress(UnreachableError):  # the cache may hold every answer
                if self._transport.dialect().open_models:
                    endpoint = Endpoint(settings.model_copy(update={"family": "llama"}))
        super().__init__(endpoint, settings.concurrency)
        self.host = endpoint.destination
        self._has_answered = self._has_estimated = False
        self._cached_prefixes: deque[int] = deque(maxlen=16 * settings.concurrency)
        self._failed_prefixes: set[int] = set()
        self._probing = threading.Lock()

    def _warm_up_jobs(self, jobs: Sequence[Job[T]]) -> Sequence[Job[T]]:
        """One job for each long note that the server has not seen. Requests sent together would all miss its cache."""
        by_prefix = {_prefix_hash(job.prompt): job for job in reversed(jobs) if _is_cacheable(job.prompt)}
        return [job for prefix, job in by_prefix.items() if prefix not in self._cached_prefixes]

    def _ask(self, shape: type[BaseModel], job: Job[Shape], stop: Stop) -> StoredAnswer:
        """Fetch an answer, with retries. Free and paid failures have separate limits."""
        attempts: Counter[bool] = Counter()

        def worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, AnswerError) or isinstance(error, RefusedError | PromptTooLongError):
                return False
            free = isinstance(error, TemporaryError)
            attempts[free] += 1
            wrong_address = isinstance(error, UnreachableError) and not self._has_answered
            return attempts[free] < (FREE_ATTEMPTS if free and not wrong_address else PAID_ATTEMPTS)

        retrying = Retrying(retry=retry_if_exception(worth_retrying), wait=_wait, sleep=stop.sleep, reraise=True)
        try:
            return retrying(self._attempt, shape, job)
        except UnreachableError as error:
            raise ModelError(str(error)) from None
        except PromptTooLongError:
            raise
        except AnswerError as error:
            if (
                isinstance(error, CutOffError)
                and self._settings.max_output_tokens is None
                and _prompt_fills_context(error.tokens)
            ):
                raise PromptTooLongError("The prompt leaves no room in the model's context for its answer.") from None
            raise self._diagnose(error, job.prompt, shape, stop) from None

    def _attempt(self, shape: type[BaseModel], job: Job[Shape]) -> StoredAnswer:
        completion = self._call(job.prompt, shape)
        if (prefix := _prefix_hash(job.prompt)) not in self._cached_prefixes:
            self._cached_prefixes.append(prefix)
        answer = completion.answer(_text(job.prompt))
        job.read(answer)
        self._failed_prefixes.clear()
        return answer

    def _call(self, prompt: Prompt, shape: type[BaseModel]) -> Completion:
        dialect = self._transport.dialect()
        self.meter.start_call()
        completion = self._transport.complete(dialect, prompt, shape)
        self._has_answered = True
        self.meter.add(self._tokens(prompt, completion))
        self._transport.check_for_ollama(dialect, completion)
        return completion

    def _tokens(self, prompt: Prompt, completion: Completion) -> Spending:
        """The server's counts, or estimates where it gives none, so that the caps still hold."""
        counted = completion.tokens
        tokens = replace(
            counted,
            input_tokens=counted.input_tokens or math.ceil(len(_text(prompt)) / CHARACTERS_PER_TOKEN),
            output_tokens=counted.output_tokens or math.ceil(completion.characters / CHARACTERS_PER_TOKEN),
        )
        if tokens != counted and not self._has_estimated:
            self._has_estimated = True
            logging.getLogger("treecoder").warning("The server does not count tokens, so spending is estimated.")
        return tokens

    def _diagnose(self, error: AnswerError, prompt: Prompt, shape: type[BaseModel], stop: Stop) -> AnswerError:
        """After a request's last attempt, find out whether the note or the server is at fault.

        The server is probed if its first reply was an error, or if `FAILED_NOTES` notes have failed in a row. In the
        second case a failed probe raises a `ModelError`, which stops the run. Otherwise this returns the error that
        fails the note.
        """
        with self._probing:
            stop.check()
            is_first_reply = not (self._has_answered or self._failed_prefixes)
            unexplained = is_first_reply and isinstance(error, ServerError) and error.said
            self._failed_prefixes.add(_prefix_hash(prompt))
            if len(self._failed_prefixes) < FAILED_NOTES:
                fault = unexplained and self._probe(shape, prompt.note)
                return AnswerError(f"The server also fails a request that holds no note. {fault}") if fault else error
            self._failed_prefixes.clear()
            if not (fault := self._probe(shape, prompt.note)):
                return error
            fatal = ModelError(
                f"Stopped: {FAILED_NOTES} notes in a row failed, and so did a request with no note. {fault}"
            )
            self.interrupt(fatal)  # now, so that the next failed note does not probe again
            raise fatal from None

    def _probe(self, shape: type[BaseModel], note: str) -> str | None:
        """Send a request of the same shape without the note, and describe how it fails. None if it succeeds.

        The server's own message is safe to show here, since the request held no patient's text.
        """
        prompt, reply = replace(_PROBE, task=schema_in_words(shape)), ""
        try:
            completion = self._call(prompt, shape)
            reply = completion.words
            check_schema(completion.answer(_text(prompt)), strict_schema(general_shape(shape)))
        except AnswerError as error:
            said = printable(error.said if isinstance(error, ServerError) else reply)[:_LONGEST_MESSAGE]
            return f"{error} It said: {said}" if said and not _quotes_note(said, note) else str(error)
        return None


def _quotes_note(message: str, note: str) -> bool:
    """Whether the message has four words in a row from the note.

    A server that batches requests may answer the probe with another request's error.
    """
    said, written = (re.findall(r"\w+", text.lower()) for text in (message, note))
    text = " ".join(written)
    return any(" ".join(said[start : start + 4]) in text for start in range(len(said) - 3))


def _text(prompt: Prompt) -> str:
    return "\n".join(astuple(prompt))


def _prompt_fills_context(tokens: Spending) -> bool:
    """Whether an answer was probably cut off by the prompt's length, and not by its own."""
    return tokens.input_tokens > max(CACHEABLE_TOKENS, tokens.output_tokens)


def _prefix_hash(prompt: Prompt) -> int:
    """Identifies the part of a prompt that all of a note's requests share."""
    return hash((prompt.system, prompt.note))


def _is_cacheable(prompt: Prompt) -> bool:
    return len(prompt.system) + len(prompt.note) >= CACHEABLE_CHARACTERS


def _wait(state: RetryCallState) -> float:
    """Seconds before a retry: what the server asked for, or else exponential backoff, with jitter."""
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, TemporaryError):
        return 0
    if error.retry_after is not None:
        return error.retry_after * random.uniform(1, 1.2)
    return math.ldexp(FIRST_WAIT, state.attempt_number - 1) * random.uniform(0.5, 1)
