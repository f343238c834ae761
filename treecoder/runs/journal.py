"""A JSON Lines file of results that survives a kill, a torn line or a full disk, and knows what it was made from."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from treecoder.corpus import Note
from treecoder.corpus.given import given_patient, possible_days
from treecoder.errors import InputError, SettingsError
from treecoder.result import RESULT_FORMAT, Result
from treecoder.storage import private_folder, private_opener, replacing

_OPENING = b'{"note_digest":"'
"""Every line starts so. Even a torn first line can then be told from someone else's file."""


class _JournalLine(msgspec.Struct):
    note_digest: str
    id: str
    complete: bool
    truncated: bool
    signature: str
    format: int


class Entry(NamedTuple):
    start: int
    digest: str
    complete: bool
    truncated: bool
    signature: str


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def note_digest(note: Note) -> str:
    """A digest of the text, then one of any age, sex, date and list of documents, however they are spelt."""
    try:
        patient = given_patient(note.age, note.sex)
        given = [patient.age, patient.sex, *map(str, possible_days(note.date))]
    except InputError:
        given = ["unreadable"]
    given += (str((each.id, len(each.text), each.kind, each.day)) for each in note.documents)
    return digest(note.text) if given == [None, None] else f"{digest(note.text)}-{digest(str(given))}"


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and is not as a treecoder run left it. Name another output, or move that file.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Refuse a second run on this file. The system frees the lock when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(private_folder(path.parent) / f".{path.name}.lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {path}. Wait for it, or name another output.") from None
    try:
        yield
    finally:
        lock.release()


class Journal:
    """Opening one changes nothing on disk. Use it under `locked`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        """The latest line of each id."""
        self._lines = self._size = 0
        if path.is_file():
            self._read()
        elif path.exists():
            raise not_ours(path)

    @contextmanager
    def appending(self) -> Iterator[BinaryIO]:
        with open(self.path, "ab", opener=private_opener) as file:
            self.path.chmod(0o600)  # a copy, or an empty file that something else made, may be open to all
            file.truncate(self._size)
            yield file
            os.fsync(file.fileno())

    def append(self, file: BinaryIO, note_digest: str, result: Result) -> None:
        line = b'%b%b",%b\n' % (_OPENING, note_digest.encode(), result.model_dump_json().encode()[1:])
        file.write(line)
        file.flush()
        self._add(note_digest, result, len(line))

    def tidy(self, ids: Sequence[str]) -> None:
        """Leave one line for each of these ids, in their order."""
        starts = [self.entries[id].start for id in ids]
        if len(starts) == self._lines and starts == sorted(starts):
            return
        with replacing(self.path) as tidied, self.path.open("rb") as file:
            for start in starts:
                file.seek(start)
                tidied.write(file.readline())

    def results(self) -> Iterator[Result]:
        with self.path.open("rb") as file:
            yield from (Result.model_validate_json(line) for line in file if line.endswith(b"\n"))

    def check_signature(self, id: str, signature: str) -> None:
        then, now = self.entries[id].signature.split(), signature.split()
        if then != now:
            was, wanted = (" ".join(w for w in a if w not in b) or "the default" for a, b in ((then, now), (now, then)))
            raise SettingsError(
                f"{self.path} holds results made with {was}, but this run has {wanted}. "
                "Name another output, or delete that file to start again."
            )

    def _add(self, note_digest: str, line: Result | _JournalLine, size: int) -> None:
        if line.format != RESULT_FORMAT:
            raise InputError(f"{self.path} has a result format that this version cannot read. Name another output.")
        signature = sys.intern(line.signature)
        self.entries[str(line.id)] = Entry(self._size, note_digest, line.complete, line.truncated, signature)
        self._lines += 1
        self._size += size

    def _read(self) -> None:
        decoder = msgspec.json.Decoder(_JournalLine)
        with self.path.open("rb") as file:
            # A power cut can leave NULs where the data was to go.
            if not _OPENING.startswith(file.read(len(_OPENING)).rstrip(b"\0")):
                raise not_ours(self.path)
            file.seek(0)
            for text in file:
                try:
                    line = decoder.decode(text) if text.endswith(b"\n") else None
                except msgspec.ValidationError:
                    raise not_ours(self.path) from None
                except (msgspec.DecodeError, UnicodeDecodeError):
                    line = None
                if line:
                    self._add(line.note_digest, line, len(text))
                elif any(map(bytes.strip, file)):  # only the last line can have been torn
                    raise InputError(f"{self.path}, line {self._lines + 1} is damaged. Delete that line and run again.")
