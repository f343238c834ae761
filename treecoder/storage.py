"""Where treecoder keeps things, and how it writes files that only their owner can read."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treecoder.errors import InputError


def home(*parts: str) -> Path:
    """A private folder under TREECODER_HOME, or else under the user's data folder."""
    root = os.environ.get("TREECODER_HOME")
    if not root:
        from platformdirs import user_data_dir

        root = user_data_dir("treecoder")
    folder = private_folder(Path(root).expanduser())
    for part in parts:
        folder = private_folder(folder / part)
    return folder


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open` that creates files for their owner alone."""
    return os.open(path, flags, 0o600)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a private file that appears whole or not at all. On Linux, a kill leaves no draft of it behind."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    nameless = _nameless_file(path.parent)
    descriptor = nameless or private_opener(
        str(draft), os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0)
    )
    try:
        try:
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            os.fsync(descriptor)
            if nameless:
                # `src_dir_fd` is passed only to make Python follow the link in /proc.
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> int | None:
    """None where the system or the disk has no such files."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return private_opener(str(folder), os.O_TMPFILE | os.O_WRONLY)
    return None


def remove_drafts(path: Path) -> None:
    """What `replacing` leaves elsewhere when it is killed."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 12}.tmp"):
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, opening: bytes, kind: str) -> None:
    """Refuse, before any work is done, to replace a file other than one of our own that opens with these bytes.

    It also clears the drafts of an earlier attempt.
    """
    remove_drafts(path)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(opening)) in (opening, b""):
                return
    if path.exists():
        raise InputError(f"{path} exists and is not {kind}. Choose another name.")
