"""The stored answers: private, never evicted, never unpickled, and safe across threads and processes."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import diskcache
from pydantic import BaseModel, ValidationError

from treecoder.errors import SetupError
from treecoder.result import Usage
from treecoder.storage import home, private_opener

FORMAT = 1
_FORMAT_KEY = "format"
_SQLITE_MAX_LENGTH = 10**9


class StoredAnswer(BaseModel):
    """A model's JSON, and what it first cost."""

    text: str
    usage: Usage


class _PlainDisk(diskcache.Disk):
    """Reads only plain values from SQLite. By default, diskcache unpickles any row so marked (CVE-2025-69872)."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value if mode == diskcache.core.MODE_RAW else None

    def remove(self, file_path: str) -> None:
        """Delete nothing. Our rows never have files, so a row that names one has been tampered with."""


class Cache:
    def __init__(self) -> None:
        self.folder = home("cache")
        # Create the database as a private file first. SQLite then gives its journal files the same mode.
        database = self.folder / diskcache.core.DBNAME
        if not database.exists():
            os.close(private_opener(str(database), os.O_CREAT | os.O_WRONLY))
        with self._as_setup_error():
            self._rows = diskcache.Cache(
                self.folder,
                disk=_PlainDisk,
                eviction_policy="none",
                disk_min_file_size=_SQLITE_MAX_LENGTH,
                sqlite_secure_delete=1,
            )
            self._rows.add(_FORMAT_KEY, FORMAT, retry=True)
            if self._rows.get(_FORMAT_KEY) != FORMAT:
                raise SetupError(
                    f"The cache in {self.folder} has a format that this version cannot read. "
                    "Upgrade treecoder, or run `treecoder cache clear`."
                )

    def get(self, key: str) -> StoredAnswer | None:
        with self._as_setup_error():
            row = self._rows.get(key, default=diskcache.ENOVAL, retry=True)
        if row is diskcache.ENOVAL:
            return None
        try:
            return StoredAnswer.model_validate_json(row or "")
        except ValidationError:
            self.discard(key)
            return None

    def keep(self, key: str, answer: StoredAnswer) -> StoredAnswer:
        """Store an answer and return it, or return the one that another process stored first."""
        with self._as_setup_error():
            added = self._rows.add(key, answer.model_dump_json(), retry=True)
        return answer if added else self.get(key) or answer

    def discard(self, key: str) -> None:
        with self._as_setup_error():
            self._rows.delete(key, retry=True)

    def count(self) -> int:
        return len(self._rows) - 1  # one row holds the format's version

    def size(self) -> int:
        return int(self._rows.volume())

    def clear(self) -> None:
        with self._as_setup_error():
            self._rows.clear(retry=True)
            self._rows.set(_FORMAT_KEY, FORMAT, retry=True)
            # Without a checkpoint, the deleted answers stay on disk for as long as any connection is open.
            with closing(sqlite3.connect(self.folder / diskcache.core.DBNAME, timeout=60)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _as_setup_error(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise SetupError(
                f"The cache in {self.folder} cannot be used ({error}). "
                "Check the disk's free space; if the cache is damaged, run `treecoder cache clear`."
            ) from error


def clear_cache() -> None:
    """Erase every stored answer, even from a cache that cannot be opened."""
    try:
        Cache().clear()
    except SetupError:
        shutil.rmtree(home("cache"))
