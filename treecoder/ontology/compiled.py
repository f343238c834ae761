"""Folders of compiled files: made once, and made again if they are damaged, as by a power cut."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from treecoder.terminal import say

_CHECKSUMS = "checksums.json"
_BLOCK = 1 << 18

T = TypeVar("T")


def compile_once(folder: Path, write: Callable[[Path], None], what: str = "") -> bool:
    """Unless the folder is intact, have `write` fill it.

    Gives whether it had to be made. `what` is the progress message, if the user should see one.
    """
    if _is_intact(folder):
        return False
    import tempfile

    from filelock import FileLock

    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not _is_intact(folder):  # another process may have compiled it while this one waited
            if folder.exists():
                say(f"{folder} is damaged, and is made again.")
                folder.rename(Path(scratch, "damaged"))
            elif what:
                say(f"{what} (once).")
            (draft := Path(scratch, "draft")).mkdir()
            write(draft)
            checksums = {path.name: _checksum(path) for path in draft.iterdir()}
            (draft / _CHECKSUMS).write_bytes(msgspec.json.encode(checksums))
            draft.rename(folder)
    return True


def compiled_value(path: Path, kind: type[T], make: Callable[[], T], what: str = "") -> T:
    """What `make` gives, read from `path` once it has been stored there. The file has its folder to itself."""

    def write(draft: Path) -> None:
        (draft / path.name).write_bytes(msgspec.msgpack.encode(make()))

    compile_once(path.parent, write, what)
    return msgspec.msgpack.decode(path.read_bytes(), type=kind)


def stamp(path: Path) -> str:
    """Changes when the file is replaced, so that what was compiled from it is compiled again."""
    with path.open("rb") as file:  # the opening holds the version; reading it all would slow every start
        return f"{path.stat().st_size:x}{zlib.crc32(file.read(65_536)):08x}"


def _is_intact(folder: Path) -> bool:
    try:
        checksums = msgspec.json.decode((folder / _CHECKSUMS).read_bytes(), type=dict[str, int])
        return all(_checksum(folder / name) == checksum for name, checksum in checksums.items())
    except (FileNotFoundError, msgspec.DecodeError):
        return False


def _checksum(path: Path) -> int:
    """CRC-32, which is fast enough to run at every start."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
