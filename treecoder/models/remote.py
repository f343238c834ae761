"""Live calls to an OpenAI-compatible server, with retries and prompt caching."""

import hashlib
import math
import random
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
import openai
from tenacity import RetryCallState, Retrying, retry_if_exception

from treecoder.errors import AnswerError, ModelError, PromptTooLongError
from treecoder.models.base import CHARACTERS_PER_TOKEN, FIRST_WAIT, PAID_ATTEMPTS, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.endpoint import EndpointModel
from treecoder.models.protocol import Prompt, Shape, T
from treecoder.models.replies import CacheHintError, Completion, CutOffError, RefusedError, TemporaryError, failure
from treecoder.models.shapes import NOTE_END, Json, defused
from treecoder.settings import Settings

FREE_ATTEMPTS = 8
LONGEST_WAIT = 120
CACHEABLE_TOKENS = 1024
CACHEABLE_CHARACTERS = CHARACTERS_PER_TOKEN * CACHEABLE_TOKENS


class _UnreachableError(TemporaryError):
    pass


class _StallError(AnswerError):
    """The server may well have charged for it, so it counts among the paid attempts."""


class RemoteModel(EndpointModel):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.concurrency)
        self.host = self._endpoint.host
        self._client = self._endpoint.client(max_retries=0)
        self._sends_hints = self.family == "gpt"
        self._has_answered = False
        self._warm: deque[int] = deque(maxlen=16 * settings.concurrency)

    def _first(self, jobs: Sequence[Job[T]]) -> Sequence[Job[T]]:
        """Requests sent together all miss the server's cache, so one goes ahead for each long note that is new."""
        by_prefix = {_prefix(job.prompt): job for job in reversed(jobs) if _cacheable(job.prompt)}
        return [job for prefix, job in by_prefix.items() if prefix not in self._warm]

    def _ask(self, body: Json, job: Job[Shape], stop: Stop) -> StoredAnswer:
        attempts: Counter[bool] = Counter()

        def worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, AnswerError) or isinstance(error, RefusedError | PromptTooLongError):
                return False
            free = isinstance(error, TemporaryError)
            attempts[free] += 1
            wrong_address = isinstance(error, _UnreachableError) and not self._has_answered
            return attempts[free] < (FREE_ATTEMPTS if free and not wrong_address else PAID_ATTEMPTS)

        retrying = Retrying(retry=retry_if_exception(worth_retrying), wait=_wait, sleep=stop.sleep, reraise=True)
        try:
            return retrying(self._attempt, body, job)
        except _UnreachableError as error:
            raise ModelError(str(error)) from None
        except CutOffError as error:
            crowded = error.tokens.input_tokens > max(CACHEABLE_TOKENS, error.tokens.output_tokens)
            if crowded and self._endpoint.settings.max_output_tokens is None:
                raise PromptTooLongError("The prompt leaves no room in the model's context for its answer.") from None
            raise

    def _attempt(self, body: Json, job: Job[Shape]) -> StoredAnswer:
        self.meter.start_call()
        try:
            completion = Completion.parse(self._post(_with_hints(body, job.prompt) if self._sends_hints else body))
        except CacheHintError:
            self._sends_hints = False
            raise
        self._has_answered = True
        self.meter.add(completion.tokens)
        if (prefix := _prefix(job.prompt)) not in self._warm:
            self._warm.append(prefix)
        answer = completion.answer(body)
        job.read(answer)
        return answer

    def _post(self, body: Json) -> bytes:
        # The SDK's typed `create` spends more time rebuilding the body and the reply than all the rest of a call.
        try:
            return self._client.post("/chat/completions", body=body, cast_to=httpx2.Response).content
        except openai.APIStatusError as error:
            problem = failure(error.status_code, error.body)
            if isinstance(problem, TemporaryError):
                problem.retry_after = _retry_after(error.response.headers)
                if error.response.headers.get("x-should-retry") == "false":
                    problem = RefusedError(str(problem))
                elif (problem.retry_after or 0) > LONGEST_WAIT:
                    problem = ModelError(f"{self.host} asks for a wait of {problem.retry_after:.0f} s. Run again then.")
            raise problem from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise _UnreachableError(
                    f"Cannot connect to {self._endpoint.url}. Check --base-url, and that the server is running."
                ) from None
            if isinstance(error, openai.APITimeoutError):
                raise _StallError(f"{self.host} did not answer in time. Raise --timeout.") from None
            raise TemporaryError(f"{self.host} kept dropping the connection.") from None


def _prefix(prompt: Prompt) -> int:
    return hash((prompt.system, prompt.note))


def _cacheable(prompt: Prompt) -> bool:
    return len(prompt.system) + len(prompt.note) >= CACHEABLE_CHARACTERS


def _with_hints(body: Json, prompt: Prompt) -> Json:
    """Mark the end of the note. Left alone, newer models cache the whole prompt, at a surcharge, and never match it."""
    prompt = defused(prompt)
    explicit = {"mode": "explicit"}
    parts = [
        {"type": "text", "text": prompt.note + NOTE_END, "prompt_cache_breakpoint": explicit},
        {"type": "text", "text": prompt.task},
    ]
    return body | {
        "messages": [*body["messages"][:-1], {"role": "user", "content": parts}],
        "prompt_cache_options": explicit,
        "prompt_cache_key": hashlib.sha256((prompt.system + prompt.note).encode()).hexdigest()[:32],
    }


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[header]) * unit):
                return max(0, seconds)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, TemporaryError):
        return 0
    if error.retry_after is not None:
        return error.retry_after * random.uniform(1, 1.2)
    return math.ldexp(FIRST_WAIT, state.attempt_number - 1) * random.uniform(0.5, 1)
