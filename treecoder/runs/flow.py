"""Feeds a stream of notes to a pool, holding only a bounded number of them."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Protocol

from treecoder.corpus import Note
from treecoder.errors import TreecoderError
from treecoder.result import Result

_HELD_PER_SLOT = 64
"""How many results may wait behind a slow note, for each note that the pool works on."""


class Pool(Protocol):
    slots: int
    """The most unfinished notes that the pool should be given at once."""

    def submit(self, note: Note) -> Future[Result]: ...

    def close(self, error: BaseException | None) -> None: ...


def flow(notes: Iterable[Note], open_pool: Callable[[], Pool], ordered: bool) -> Generator[Result, None, None]:
    """The results in the notes' order, or as they finish. Nothing is started while the caller is not reading."""
    pool, ending = open_pool(), None
    try:
        yield from _Window(pool, ordered).results(notes)
    except BaseException as error:
        ending = error
        raise
    finally:
        pool.close(ending)


class _Window:
    """The notes that have been submitted, and whose results have not been yielded yet."""

    def __init__(self, pool: Pool, ordered: bool) -> None:
        self._pool = pool
        self._ordered = ordered
        self._held: list[Future[Result]] = []
        self._unfinished: set[Future[Result]] = set()
        self._error: BaseException | None = None

    def results(self, notes: Iterable[Note]) -> Iterator[Result]:
        """Before an error stops the run, the results under way are yielded, since they may have been paid for."""
        for note in self._until_error(notes):
            self._held.append(future := self._pool.submit(note))
            self._unfinished.add(future)
            yield from self._ready(timeout=0)
            while len(self._unfinished) >= self._pool.slots or len(self._held) > _HELD_PER_SLOT * self._pool.slots:
                yield from self._ready()
            if self._error:
                break
        while self._held:
            yield from self._ready()
        if self._error:
            raise self._error

    def _until_error(self, notes: Iterable[Note]) -> Iterator[Note]:
        """The notes. If reading them fails, the error is kept for later."""
        try:
            yield from notes
        except (TreecoderError, OSError) as error:
            self._error = error

    def _ready(self, timeout: float | None = None) -> Iterator[Result]:
        """Wait for a note to finish, and yield the results whose turn has come."""
        finished, self._unfinished = wait(self._unfinished, timeout, FIRST_COMPLETED)
        for future in finished:
            self._error = self._error or future.exception()
        if self._ordered:
            while self._held and self._held[0] not in self._unfinished:
                yield self._held.pop(0).result()
        else:
            self._held = list(self._unfinished)
            yield from (future.result() for future in finished if not future.exception())
