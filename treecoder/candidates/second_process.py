"""Gathers half of a release's terms in a second process, to shorten the first start.

It is a plain subprocess: a fork is unsafe beside threads, and `multiprocessing` would run the user's script again.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import msgpack

from treecoder.candidates.gather import SECOND_HALF, Gathered, Gatherer
from treecoder.ontology import load_ontology


@contextmanager
def second_half(release: str) -> Iterator[Callable[[], Gathered]]:
    """Start the process, and give a function that waits for its terms. That gives none if the process cannot run."""
    if getattr(sys, "frozen", False) or not sys.executable or os.cpu_count() == 1:
        yield list
        return
    script = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; from {__name__} import send; send(sys.argv[1])"
    command = [sys.executable, "-c", script, release]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:

        def wait() -> Gathered:
            packed, _ = child.communicate()
            return [] if child.returncode else msgpack.decode(packed, type=Gathered)

        try:
            yield wait
        finally:
            child.kill()


def send(release: str) -> None:
    """Runs in the second process, and writes its terms to standard output."""
    gc.disable()
    sys.stdout.buffer.write(msgpack.encode(list(Gatherer(load_ontology(release)).from_tree(SECOND_HALF))))
    sys.stdout.flush()
    os._exit(0)  # freeing a million objects would keep the first process waiting
