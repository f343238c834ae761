"""Folders of compiled files: made once, and made again if they are damaged, as by a power cut."""

import zlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from treecoder.terminal import say

_CHECKSUMS = "checksums.json"
_BLOCK = 1 << 18


def compile_once(folder: Path, write: Callable[[Path], None], what: str = "") -> bool:
    """Have `write` fill the folder unless it is intact, and tell whether it was not. `what` is said to the user."""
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
    """CRC-32, since every start pays for it."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
