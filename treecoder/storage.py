"""Where treecoder keeps things, and how it writes files that only their owner can read."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treecoder.errors import InputError

_NEW_FILE = os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0)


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
    """Write a private file that appears whole or not at all.

    On Linux the draft has no name until it is complete, so a kill leaves nothing behind.
    """
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    nameless = _nameless_file(path.parent)
    descriptor = private_opener(str(draft), _NEW_FILE) if nameless is None else nameless
    try:
        try:
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            os.fsync(descriptor)
            if nameless is not None:
                # `src_dir_fd` is passed only to make Python follow the link in /proc.
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> int | None:
    """The descriptor of a new file with no name, or None if the system or the disk does not support that."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return private_opener(str(folder), os.O_TMPFILE | os.O_WRONLY)
    return None


def remove_drafts(path: Path) -> None:
    """Delete the drafts of this file that a killed `replacing` left behind, where drafts have names."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 12}.tmp"):
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, opening: bytes, kind: str) -> None:
    """Raise unless `path` is free, empty, or a file that starts with `opening`, and so one that treecoder wrote.

    Call it before the work, so that a wrong name costs nothing. `kind` describes such a file in the error. It also
    deletes the drafts of an earlier attempt.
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
