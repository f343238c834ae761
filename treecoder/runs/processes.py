"""Notes on all cores, for `builtin`: this process, and workers that join in once the job proves long enough.

Workers are fresh interpreters that are sent the pickled coder, then speak JSON Lines over pipes. `multiprocessing`
would either fork, which is unsafe beside threads, or run the caller's script again in each worker. loky (3.7) hangs if
a worker is killed while it sends a large result, and its workers print a traceback on Ctrl-C while they start.
"""

import gc
import json
import pickle
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, BinaryIO

from treecoder.collector import OBJECTS_A_COLLECTION
from treecoder.corpus import Note
from treecoder.result import Result
from treecoder.runs.interpreters import Interpreter

if TYPE_CHECKING:
    from treecoder.coder import Coder

SECONDS_PER_DOUBLING = 0.25
"""The number of processes doubles each time this process has coded for so long. A short job starts no worker."""

_QUEUED_PER_WORKER = 4


class ProcessPool:
    def __init__(self, code: Callable[[Note], Result], coder: "Coder", jobs: int | None) -> None:
        self.slots = 1
        self._code, self._coder, self._jobs = code, coder, jobs
        self._workers: list[_Worker] = []
        self._seconds: float | None = None
        """The time spent coding in this process since the last doubling. None before the first note."""
        self._usual_gc_threshold: int | None = None

    def submit(self, note: Note) -> Future[Result]:
        """Hand the note to a worker that has room, or else code it here and now."""
        if self._seconds and self._seconds > SECONDS_PER_DOUBLING:
            self._grow()
        free = [worker for worker in self._workers if worker.has_room()]
        if free and isinstance(note.text, str):
            return min(free, key=lambda worker: len(worker.queued)).submit(note)
        start = time.perf_counter()
        done: Future[Result] = Future()
        done.set_result(self._code(note))
        # The first note pays for loading, so it says nothing of the job's length.
        self._seconds = 0 if self._seconds is None else self._seconds + time.perf_counter() - start
        return done

    def close(self, error: BaseException | None) -> None:
        for worker in self._workers:
            worker.close()
        if self._usual_gc_threshold:
            gc.set_threshold(self._usual_gc_threshold)

    def _grow(self) -> None:
        """Double the number of processes, up to `jobs`."""
        if self._jobs is None:
            from joblib import cpu_count  # heeds a container's quota and a scheduler's affinity mask

            self._jobs = int(cpu_count())
        if 0 < (usual := gc.get_threshold()[0]) < OBJECTS_A_COLLECTION:  # only while a long job lasts
            self._usual_gc_threshold = usual
            gc.set_threshold(OBJECTS_A_COLLECTION)
        self._seconds = 0
        try:
            for _ in range(len(self._workers) + 1, min(2 * (len(self._workers) + 1), self._jobs)):
                self._workers.append(_Worker(self._code, self._coder))
        except Exception:  # the coder does not pickle, or no process can be started: go on with those we have
            self._jobs = 1
        self.slots = 1 + _QUEUED_PER_WORKER * len(self._workers)


class _Worker:
    """A worker process. If it dies, the notes that it had are coded in this process."""

    def __init__(self, code: Callable[[Note], Result], coder: "Coder") -> None:
        import cloudpickle  # unlike pickle, it handles classes and functions from a script or a notebook

        pickled = cloudpickle.dumps(coder)
        self.queued: list[Future[Result]] = []
        self._code = code
        self._child = Interpreter(_work, shows_errors=False)
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        # The worker gets no note until it has started and reported the same signature as this process's coder.
        self._usable = False
        self._closed = False
        self._sender.submit(self._child.send, pickled)
        self._receiver.submit(self._await_signature, coder.signature)

    def has_room(self) -> bool:
        self.queued = [future for future in self.queued if not future.done()]
        return self._usable and len(self.queued) < _QUEUED_PER_WORKER

    def submit(self, note: Note) -> Future[Result]:
        self._sender.submit(self._child.send, json.dumps(note, default=str).encode() + b"\n")
        self.queued.append(self._receiver.submit(self._receive, note))
        return self.queued[-1]

    def close(self) -> None:
        self._closed = True
        for thread in (self._sender, self._receiver):
            thread.shutdown(wait=False, cancel_futures=True)
        self._child.close()

    def _await_signature(self, signature: str) -> None:
        self._usable = json.loads(self._child.output.readline()) == signature

    def _receive(self, note: Note) -> Result:
        line = self._child.output.readline()
        if line.endswith(b"\n") or self._closed:
            return Result.model_validate_json(line)
        self._usable = False
        return self._code(note)


def _work(notes: BinaryIO, results: BinaryIO) -> None:
    """A worker's main function: read the pickled coder, then write a result for each note."""

    def write(line: str) -> None:
        results.write(f"{line}\n".encode())
        results.flush()

    coder: Coder = pickle.load(notes)
    coder.code("Has gout.")  # loads what is loaded on first use, before any note waits for it
    write(json.dumps(coder.signature))
    for result in coder.stream((Note(*json.loads(line)) for line in notes), jobs=1):
        write(result.model_dump_json())
