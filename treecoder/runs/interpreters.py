"""Worker processes that are fresh interpreters, and talk to their parent over standard input and output."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, BinaryIO, cast

from treecoder.collector import OBJECTS_A_COLLECTION

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS"), "1"
)

Work = Callable[[BinaryIO, BinaryIO], None]
"""A worker's main function, at the top level of a module. It reads from the first stream and writes to the second."""


class Interpreter:
    """The parent's end. A worker's input closes when its parent ends, so it cannot outlive it."""

    def __init__(self, work: Work, *, shows_errors: bool) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        program = f"from {__name__} import run; from {work.__module__} import {work.__name__} as work; run(work)"
        self.process = Popen(
            [sys.executable, "-P", "-c", program],
            stdin=PIPE,
            stdout=PIPE,
            stderr=None if shows_errors else DEVNULL,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self._input, self.output = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def send(self, message: bytes) -> None:
        self._input.write(message)
        self._input.flush()

    def close(self) -> int:
        """Kill it, unless it has ended, and give its exit status."""
        self.process.kill()
        status = self.process.wait()
        for pipe in (self._input, self.output):
            with suppress(OSError):
                pipe.close()
        return status


def run(work: Work) -> None:
    """The worker's end."""
    gc.set_threshold(OBJECTS_A_COLLECTION)
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for an answer
        work(sys.stdin.buffer, output)
