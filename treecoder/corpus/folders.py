"""Which files of a folder are notes."""

from collections.abc import Iterator
from pathlib import Path

from treecoder.corpus.contents import format_in
from treecoder.corpus.files import DOCUMENTS, open_bytes, suffix

_TEXTS = (".txt", ".text", ".md", ".markdown", "")
_MESSAGES = (".hl7", ".xml", ".cda", ".ccda", ".b64")
"""Listed so that they fail by name, and are not passed over."""
_OF_A_DOWNLOAD = {"README", "LICENSE", "CHANGELOG", "SHA256SUMS"}


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def note_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """The id and path of each, then of those in sub-folders, whose names lead their ids: `ward3/a`."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))
    folders = [path for path in paths if path.is_dir()]
    files = [path for path in paths if not path.is_dir() and stem(path) not in _OF_A_DOWNLOAD]
    saved_as_text = {stem(path) for path in files if suffix(path) == ".txt"}
    for path in files:
        if suffix(path) in _TEXTS or (stem(path) not in saved_as_text and _is_document(path)):
            yield stem(path), path
    for inner in folders:
        yield from ((f"{inner.name}/{id}", path) for id, path in note_files(inner, (*above, real)))


def _is_document(path: Path) -> bool:
    if suffix(path) == ".json":
        with open_bytes(path) as file:
            return format_in(file.read(4000).decode(errors="replace")) is not None
    return suffix(path) in (*DOCUMENTS, *_MESSAGES)
