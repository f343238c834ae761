"""What all models share: the cache, a bounded pool of threads, and one fetch for identical requests."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Generic

from pydantic import ValidationError

from treecoder.errors import AnswerError, AnswerPendingError, ModelError, PromptTooLongError
from treecoder.models.cache import Cache, StoredAnswer
from treecoder.models.protocol import Prompt, Reply, T
from treecoder.models.shapes import Json
from treecoder.models.spending import Meter
from treecoder.settings import Settings

PAID_ATTEMPTS = 3
"""The most attempts at a request whose failures may be charged for."""
FIRST_WAIT = 0.5
"""Seconds before the first retry."""
CHARACTERS_PER_TOKEN = 3  # on the safe side for clinical text


class InvalidAnswerError(AnswerError):
    def __init__(self) -> None:
        super().__init__("The model's answer was not JSON of the shape that was asked for.")


class Stop:
    """A signal that cancels the requests which share it.

    After a stop, the model makes a new one for later requests, so a fatal error ends a run but leaves the model usable.
    """

    def __init__(self) -> None:
        self._event = threading.Event()
        self._error: Exception = ModelError("The run was interrupted.")

    def set(self, error: Exception | None = None) -> None:
        self._error = error or self._error
        self._event.set()

    def sleep(self, seconds: float) -> None:
        """Wait, or raise the error that caused the stop as soon as there is one."""
        if self._event.wait(seconds):
            raise self._error

    def check(self) -> None:
        self.sleep(0)


@dataclass(frozen=True)
class Job(Generic[T]):
    """One request: its cache key, how to fetch its answer, and how to parse that answer."""

    key: str
    prompt: Prompt
    parse: Callable[[str], T]
    fetch: Callable[["Job[T]", Stop], StoredAnswer]

    def read(self, answer: StoredAnswer) -> Reply[T]:
        try:
            return Reply(self.parse(answer.text), answer.usage)
        except ValidationError:
            raise InvalidAnswerError from None  # pydantic's message quotes the answer


class CachedModel:
    """The base of every back end. A subclass turns each request into a `Job`, and passes the jobs to `_run`."""

    gives_logits = False
    host: str | None = None
    fails_together = True

    def __init__(self, settings: Settings, fingerprint: str, concurrency: int) -> None:
        self.fingerprint = fingerprint
        self.concurrency = concurrency
        self.meter = Meter(settings)
        self._settings = settings
        self._cache = Cache() if settings.cache else None
        self._pool = ThreadPoolExecutor(concurrency, thread_name_prefix="treecoder-model")
        self._in_flight: dict[str, Future[StoredAnswer]] = {}
        self._lock = threading.Lock()
        self._stop = Stop()

    def weigh(self, requests: Sequence[tuple[Prompt, Sequence[str]]]) -> list[Reply[list[float]]]:
        raise ModelError("This model gives no logits. Use a GGUF file.")

    def interrupt(self, error: Exception | None = None) -> None:
        stop, self._stop = self._stop, Stop()
        stop.set(error)

    def _key(self, *request: object) -> str:
        return hashlib.sha256(json.dumps([self.fingerprint, *request]).encode()).hexdigest()

    def _check_length(self, messages: list[Json]) -> None:
        """If the user gave the context's size, refuse a prompt that leaves no room in it for the answer."""
        if context := self._settings.context:
            room = context - (self._settings.max_output_tokens or context // 4)
            if sum(len(message["content"]) for message in messages) > room * CHARACTERS_PER_TOKEN:
                raise PromptTooLongError(f"The prompt and its answer do not fit a context of {context} tokens.")

    def _warm_up_jobs(self, jobs: Sequence[Job[T]]) -> Sequence[Job[T]]:
        """The jobs to finish before the others start, so that the others find their note in the server's cache."""
        return ()

    def _on_invalid_stored(self, key: str, error: AnswerError) -> None:
        """A hook that is called when a cached answer fails validation and is discarded."""

    def _run(self, jobs: Sequence[Job[T]]) -> list[Reply[T]]:
        """A reply for each job, from the cache where possible."""
        stop = self._stop if self.fails_together else Stop()
        replies = {job.key: stored[1] for job in jobs if (stored := self._stored(job))}
        misses = [job for job in jobs if job.key not in replies]
        try:
            futures = self._fetch_all(self._warm_up_jobs(misses), stop)
            futures |= self._fetch_all([job for job in misses if job.key not in futures], stop)
        except KeyboardInterrupt:
            self.interrupt()
            raise
        if errors := [error for future in futures.values() if (error := future.exception())]:
            raise min(errors, key=_precedence)
        return [replies.get(job.key) or job.read(futures[job.key].result()) for job in jobs]

    def _stored(self, job: Job[T]) -> tuple[StoredAnswer, Reply[T]] | None:
        """The job's cached answer, raw and parsed. One that no longer validates is discarded."""
        if self._cache is None or (answer := self._cache.get(job.key)) is None:
            return None
        try:
            return answer, job.read(answer)
        except AnswerError as error:  # a shape's validator may raise its own
            self._cache.discard(job.key)
            self._on_invalid_stored(job.key, error)
            return None

    def _fetch_all(self, jobs: Sequence[Job[T]], stop: Stop) -> dict[str, Future[StoredAnswer]]:
        """Fetch the answers and wait for them. A job joins an identical one that is already in flight."""
        with self._lock:  # also keeps one note's requests together in the queue
            for job in jobs:
                if job.key not in self._in_flight:
                    self._in_flight[job.key] = self._pool.submit(self._fetch, job, stop)
            futures = {job.key: self._in_flight[job.key] for job in jobs}
        wait(futures.values())
        return futures

    def _fetch(self, job: Job[Any], stop: Stop) -> StoredAnswer:
        """Fetch, validate and store one answer. Any error but an `AnswerError` also stops the other requests."""
        try:
            stop.check()
            if stored := self._stored(job):  # another process stored it while this job was queued
                return stored[0]
            answer = job.fetch(job, stop)
            job.read(answer)  # raises before an invalid answer is stored
            return self._cache.keep(job.key, answer) if self._cache else answer
        except Exception as error:
            if not isinstance(error, AnswerError) and stop is self._stop:
                self.interrupt(error)
            raise
        finally:
            with self._lock:
                del self._in_flight[job.key]


def _precedence(error: BaseException) -> tuple[bool, bool, bool]:
    """A sort key that picks which of several errors to raise.

    First comes one that stops the run, then a prompt that was too long, then a failed answer, then a pending one.
    """
    return (
        isinstance(error, AnswerError),
        not isinstance(error, PromptTooLongError),
        isinstance(error, AnswerPendingError),
    )
