"""Groups more values than memory should hold, by way of a private temporary file that has no name."""

import pickle
import weakref
import zlib
from collections.abc import Iterator
from tempfile import TemporaryFile
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """Add every value before reading any."""

    def __init__(self) -> None:
        self.places: dict[str, list[tuple[int, int]]] = {}
        """The start and size of each key's values."""
        self._file = TemporaryFile()  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def add(self, key: str, value: T) -> None:
        start = self._file.tell()
        self.places.setdefault(key, []).append((start, self._file.write(zlib.compress(pickle.dumps(value), 1))))

    def groups(self) -> Iterator[list[T]]:
        """Each key's values, all in the order in which they came."""
        return ([self._read(*place) for place in places] for places in self.places.values())

    def _read(self, start: int, size: int) -> T:
        with self._lock:
            self._file.seek(start)
            value: T = pickle.loads(zlib.decompress(self._file.read(size)))
        return value
