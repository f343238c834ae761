"""The results of notes that are already in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from treecoder.corpus import Note
from treecoder.result import Result
from treecoder.runs.frames import to_pandas

if TYPE_CHECKING:
    from pandas import DataFrame


class Results(Sequence[Result]):
    """Works like a list, but codes the notes as it is read. After an error or Ctrl-C, reading it again goes on."""

    def __init__(self, notes: list[Note], stream: Callable[[list[Note]], Iterator[Result]]) -> None:
        self._notes = notes
        self._stream = stream
        self._done: list[Result] = []
        self._running: Iterator[Result] | None = None
        self._cursor = 0

    def __len__(self) -> int:
        return len(self._notes)

    def __getitem__(self, index: Any) -> Any:
        return (self._done if len(self._done) == len(self) else list(self))[index]

    def __iter__(self) -> Iterator[Result]:
        return map(self._at, range(len(self)))

    def __next__(self) -> Result:
        if self._cursor == len(self):
            raise StopIteration
        result = self._at(self._cursor)
        self._cursor += 1
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Results) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Results of {len(self):,} notes, {len(self._done):,} coded so far>"

    def to_pandas(self) -> "DataFrame":
        """As `treecoder.to_pandas(self)`."""
        return to_pandas(self)

    def _at(self, position: int) -> Result:
        while len(self._done) <= position:
            running, self._running = self._running or self._stream(self._notes[len(self._done) :]), None
            self._done.append(next(running))
            if len(self._done) < len(self):  # a stream that has raised or ended is let go, and its workers with it
                self._running = running
        return self._done[position]
