"""A user's Python function as the model."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from inspect import iscoroutinefunction, signature

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from treecoder.errors import AnswerError, PromptTooLongError, SettingsError, TreecoderError
from treecoder.fingerprints import fingerprint
from treecoder.models.base import FIRST_WAIT, PAID_ATTEMPTS, CachedModel, InvalidAnswerError, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.protocol import Prompt, Reply, Shape
from treecoder.models.shapes import Json, chat_messages, strict_schema
from treecoder.models.thoughts import answer_in
from treecoder.result import Usage
from treecoder.settings import ModelFunction, Settings


class FunctionModel(CachedModel):
    def __init__(self, settings: Settings, function: ModelFunction) -> None:
        if settings.cap_tokens is not None or settings.cap_dollars is not None:
            raise SettingsError("A function counts no tokens, so only cap_calls can limit it.")
        _check_callable(function)
        # The function may not be thread-safe, so it is called concurrently only if the user set `concurrency`.
        concurrency = settings.concurrency if "concurrency" in settings.model_fields_set else 1
        super().__init__(settings, f"function:{fingerprint(function)}", concurrency)
        self.family: str = settings.family or "gpt"
        self._function = function

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        jobs = []
        for prompt, shape in requests:
            request = chat_messages(prompt), strict_schema(shape)
            self._check_length(request[0])
            jobs.append(Job(self._key(*request), prompt, shape.model_validate_json, partial(self._ask, *request)))
        return self._run(jobs)

    def _ask(self, messages: list[Json], schema: Json, job: Job[Shape], stop: Stop) -> StoredAnswer:
        retrying = Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, AnswerError) and type(error) is not PromptTooLongError
            ),
            stop=stop_after_attempt(PAID_ATTEMPTS),
            wait=_wait,
            sleep=stop.sleep,
            reraise=True,
        )
        return retrying(self._attempt, messages, schema, job)

    def _attempt(self, messages: list[Json], schema: Json, job: Job[Shape]) -> StoredAnswer:
        self.meter.start_call()
        try:
            text = self._function(deepcopy(messages), deepcopy(schema))  # copies, in case it edits them
        except TreecoderError:
            raise
        except Exception as error:  # only its type is shown, since its message may quote the note
            raise AnswerError(f"The model's function raised {type(error).__name__}.") from error
        if not isinstance(text, str):
            raise AnswerError(f"The model's function must return JSON as a str, not {type(text).__name__}.")
        answer = StoredAnswer(text=answer_in(text), usage=Usage(calls=1))
        job.read(answer)
        return answer


def _check_callable(function: ModelFunction) -> None:
    """Refuse now what would fail every note, with an error whose message is withheld."""
    if iscoroutinefunction(function):
        raise SettingsError("The model's function cannot be async. Write it with `def`, and set `concurrency`.")
    try:
        signature(function, follow_wrapped=False).bind([], {})
    except TypeError:
        raise SettingsError("The model's function must take two arguments: the messages and a JSON schema.") from None
    except ValueError:  # a compiled function need not have a signature
        pass


def _wait(state: RetryCallState) -> float:
    """Ask again at once after an invalid answer. Wait after an exception, which may come from a busy server."""
    return 0 if state.outcome and isinstance(state.outcome.exception(), InvalidAnswerError) else FIRST_WAIT
