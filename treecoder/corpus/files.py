"""Bytes to text. Line ends are kept, so offsets count the file's own characters."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from treecoder.errors import InputError

MAX_BYTES = 50_000_000
"""The longest text file or table cell that is read."""

DOCUMENTS = {".pdf": "a PDF", ".doc": "a Word", ".docx": "a Word", ".rtf": "an RTF", ".odt": "an OpenDocument"}

_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF",
    b"PK\x03\x04": "a Word, Excel or zip",
    b"\xd0\xcf\x11\xe0": "a Word or Excel",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 1 << 16
_UTF_8 = re.compile(rb"[\xc2\xc3\xce][\x80-\xbf]|[\xe2\xef][\x80-\xbf]{2}")
"""Accents, Greek, punctuation and the byte-order mark. Windows-1252 would garble them, and the words beside them."""


def suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `Notes.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def refuse_documents(name: str, start: bytes = b"") -> None:
    kind = DOCUMENTS.get(suffix(Path(name))) or next((k for s, k in _SIGNATURES.items() if start.startswith(s)), None)
    if kind:
        raise InputError(f"{name} is {kind} file. Save it as plain text (.txt) or CSV first.")


def decode(data: bytes, name: str) -> str:
    refuse_documents(name, data)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES:,} bytes, too long for one note.")
    return data.decode(_encoding(data, name))


def read_text(path: Path) -> str:
    with open_bytes(path) as file:
        return decode(file.read(MAX_BYTES + 1), str(path))


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or unfinished gzip file.") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    with open_bytes(path) as file:
        try:
            yield io.TextIOWrapper(file, encoding, newline="")  # type: ignore[type-var]
        except UnicodeDecodeError:
            raise _mixed(str(path)) from None


def file_encoding(path: Path) -> str:
    """The encoding of a file of any size, told from its first block that is not plain ASCII."""
    with open_bytes(path) as file:
        block = file.read(_BLOCK)
        refuse_documents(str(path), block)
        while block.isascii() and (following := file.read(_BLOCK)):
            block = following
        while not block[-2:].isascii() and (following := file.read(2)):  # end between two characters
            block += following
        encoding = _encoding(block, str(path))
        while encoding == "cp1252" and (block := file.read(_BLOCK)):
            if _UTF_8.search(block):
                raise _mixed(str(path))
    return encoding


def _mixed(name: str) -> InputError:
    return InputError(f"{name} mixes text encodings: it is UTF-8 with stray bytes. Save it again as UTF-8.")


def _encoding(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Notes are full of symbols that look like noise, so no candidate is ruled out for its looks: the order decides.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False, steps=1)
    readable = {encoding for match in matches if is_text(str(match)) for encoding in match.could_be_from_charset}
    encoding = next((encoding for encoding in _ENCODINGS if encoding in readable), None)
    if encoding is None:
        raise InputError(f"{name} is binary, or is text in an unusual encoding. Save it as UTF-8.")
    if encoding == "cp1252" and _UTF_8.search(data):
        raise _mixed(name)
    return "utf_8_sig" if encoding == "utf_8" else encoding


def is_text(text: str) -> bool:
    """Fixed-width exports leave a stray NUL or pad the end with them. Binary files have them throughout."""
    return text.rstrip("\0").count("\0") <= 1 + len(text) // 50
