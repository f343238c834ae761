"""Notes on threads, for a model that makes them wait."""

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
    """A few more than the model serves, to fill the gaps between a note's rounds.

    A model that serves one request keeps one note in its context, so a second would have both read over and over.
    """
    concurrency = model.concurrency if model else 1
    return concurrency + (concurrency + 2) // 4


class StoppableJudge(Judge):
    """Ends one caller's notes at their next round, and leaves alone the others who share the model."""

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
        """Waits for the requests already sent, so that their answers are stored, unless the caller just walked away."""
        self._judge.stopped.set()
        if isinstance(error, KeyboardInterrupt):
            self._model.interrupt()
        self._threads.shutdown(wait=not isinstance(error, GeneratorExit), cancel_futures=True)
