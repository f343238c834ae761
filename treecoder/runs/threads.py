"""Codes notes on threads, which suits an LLM, since most of the time is spent waiting for it."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event
from typing import TYPE_CHECKING

from treecoder.corpus import Note
from treecoder.questions import Answers, Case, Judge, Question
from treecoder.result import Result

if TYPE_CHECKING:
    from treecoder.models.protocol import Model


def notes_at_once(model: "Model | None") -> int:
    """A quarter more notes than the model serves requests, so that it stays busy between a note's rounds.

    A model that serves one request gets one note. It caches only the last note, so two would evict each other.
    """
    concurrency = model.concurrency if model else 1
    return concurrency + (concurrency + 2) // 4


class StoppableJudge(Judge):
    """Wraps a judge, so that one caller can cancel its notes at their next round without stopping the shared model."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.threshold, self.costs_calls = judge.threshold, judge.costs_calls
        self.stopped = Event()

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        if self.stopped.is_set():
            raise CancelledError
        return self._judge.answer(case, questions)


class ThreadPool:
    def __init__(self, code: Callable[[Note, Judge], Result], judge: Judge, model: "Model") -> None:
        self.slots = notes_at_once(model)
        self._code, self._model = code, model
        self._judge = StoppableJudge(judge)
        self._threads = ThreadPoolExecutor(self.slots, thread_name_prefix="treecoder-note")

    def submit(self, note: Note) -> Future[Result]:
        return self._threads.submit(self._code, note, self._judge)

    def close(self, error: BaseException | None) -> None:
        """Wait for the requests already sent, so that their answers are stored, unless the caller stopped reading."""
        self._judge.stopped.set()
        if isinstance(error, KeyboardInterrupt):
            self._model.interrupt()
        self._threads.shutdown(wait=not isinstance(error, GeneratorExit), cancel_futures=True)
