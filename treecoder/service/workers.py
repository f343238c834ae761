"""Where jobs run: in a process on each core for `builtin`, or on threads for a model that makes them wait.

`ProcessPoolExecutor` would fail every caller's job when one process dies.
"""

import pickle
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO, cast

from joblib import cpu_count

from treecoder.errors import SetupError
from treecoder.runs.interpreters import Interpreter
from treecoder.runs.threads import notes_at_once
from treecoder.service.coders import Coders
from treecoder.service.failures import Refusal, log
from treecoder.service.jobs import Job, attempt, code
from treecoder.service.options import Options
from treecoder.service.shapes import CodeRequest


class Workers:
    def __init__(self, settings: dict[str, Any], options: Options) -> None:
        self.coders = Coders(settings, options.allow_remote)  # first, so that a wrong setting stops the start
        self._processes: list[_Process] = []
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        self._run: Callable[[Job], bytes | Refusal]
        if model := self.coders.default.model:
            self._run, count = partial(attempt, coders=self.coders), notes_at_once(model)
        else:
            self._run, count = self._in_a_process, options.jobs or cpu_count()
            self._processes = [_Process(partial(Coders, settings, options.allow_remote)) for _ in range(count)]
            for process in self._processes:
                process.warm_up()
                self._idle.put(process)
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="treecoder-request")
        self._quick_thread = ThreadPoolExecutor(1, thread_name_prefix="treecoder-lookup")

    def submit(self, job: Job) -> Future[bytes | Refusal]:
        return self._threads.submit(self._run, job)

    def submit_quick(self, job: Job) -> Future[bytes | Refusal]:
        """For a job that asks no model, and so should not wait behind notes."""
        return self._quick_thread.submit(attempt, job, self.coders)

    def close(self) -> None:
        for threads in (self._threads, self._quick_thread):
            threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.child.close()

    def _in_a_process(self, job: Job) -> bytes | Refusal:
        process = self._idle.get()
        try:
            return process.run(job)
        finally:
            self._idle.put(process)


class _Process:
    """A worker that runs one job at a time, and is replaced if it dies."""

    def __init__(self, build: Callable[[], Coders]) -> None:
        self._build = build
        self._start()

    def warm_up(self) -> None:
        """Load what is loaded on first use, before any caller waits for it."""
        if isinstance(answer := self.run(partial(code, CodeRequest(text="Has gout."))), Refusal):
            raise SetupError(f"A worker process cannot code. {answer.logged or answer.message}")

    def run(self, job: Job) -> bytes | Refusal:
        """A job gets a second try, since the process may have died of something else."""
        for _ in range(2):
            try:
                self.child.send(pickle.dumps(job))
                return cast(bytes | Refusal, pickle.load(self.child.output))
            except (OSError, ValueError, EOFError, pickle.UnpicklingError):  # ValueError: its last restart failed
                log.error("A worker process ended with status %s. Starting another.", self.child.close())
                self._start()
        return Refusal(500, "The process that was coding this request died, twice.")

    def _start(self) -> None:
        self.child = Interpreter(_work, shows_errors=True)
        self.child.send(pickle.dumps(self._build))


def _work(jobs: BinaryIO, answers: BinaryIO) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process, and this one has jobs to finish
    coders = pickle.load(jobs)()
    while True:
        answers.write(pickle.dumps(attempt(pickle.load(jobs), coders)))
        answers.flush()
