"""An output in another format than the journal's. It exists only while it says what the journal says."""

import hashlib
import tempfile
from pathlib import Path

from treecoder.errors import InputError
from treecoder.runs.formats import WRITERS, format_of
from treecoder.runs.journal import Journal, not_ours
from treecoder.storage import remove_drafts, replacing


class Export:
    def __init__(self, path: Path, format: str | None) -> None:
        self._format = format_of(path, format)
        self._path = path.resolve() if path.is_symlink() else path  # replacing a link would leave its target behind
        self.journal = self._path if self._format == "jsonl" else path.with_name(f"{path.name}.jsonl")
        if self._path.exists() and not (self._path.is_file() and self.journal.is_file()):
            raise not_ours(path)

    def withdraw(self, journal: Journal) -> None:
        """Remove an earlier run's file, unless it holds anything that cannot be made again, such as a user's edits."""
        remove_drafts(self._path)
        if self._path == self.journal or not self._path.exists():
            return
        with tempfile.TemporaryFile(dir=self._path.parent) as again, self._path.open("rb") as found:
            try:
                WRITERS[self._format](journal.results(), again)
            except InputError:
                raise not_ours(self._path) from None
            again.seek(0)
            if hashlib.file_digest(again, "sha256").digest() != hashlib.file_digest(found, "sha256").digest():
                raise not_ours(self._path)
        self._path.unlink()

    def write(self, journal: Journal) -> None:
        if self._path == self.journal:
            return
        if self._path.exists():  # it appeared during the run
            raise not_ours(self._path)
        with replacing(self._path) as file:
            WRITERS[self._format](journal.results(), file)
