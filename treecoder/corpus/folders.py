"""Which files of a folder are notes."""

import re
from collections.abc import Iterator
from pathlib import Path

from treecoder.corpus.contents import format_in
from treecoder.corpus.files import open_bytes, suffix
from treecoder.corpus.formats import SUFFIXES

_TEXTS = (".txt", ".text", ".md", ".markdown", "")
_NEVER_NOTES = re.compile(
    r"(?i)(?:\.|~\$|__MACOSX|__pycache__).*"
    r"|.*(?:~|\.(?:ann|bak|bat|cfg|db|ini|ipynb|lock|log|md5|out|py|r|sh|sql|tar|tgz|tmp|toml|ya?ml|zip))"
)
"""Hidden files, backups, programs and archives. Any other file is tried, so that it is coded or fails by name."""
_OF_A_DOWNLOAD = {"README", "LICENSE", "CHANGELOG", "SHA256SUMS", "checksum_md5_zipped", "checksum_md5_unzipped"}


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def note_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """The id and path of each note in a folder, then in its sub-folders, where an id is like `ward3/a`."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    paths = sorted(path for path in folder.iterdir() if not _NEVER_NOTES.fullmatch(path.name))
    folders = [path for path in paths if path.is_dir()]
    files = [path for path in paths if not path.is_dir() and stem(path) not in _OF_A_DOWNLOAD]
    saved_as_text = {stem(path) for path in files if suffix(path) == ".txt"}
    for path in files:
        if suffix(path) in _TEXTS or (stem(path) not in saved_as_text and _may_be_note(path)):
            has_suffix = re.fullmatch(r"(\.[a-z]\w*)?", suffix(path))  # unlike "Dr. Lee" or "visit.2026.10.01"
            yield stem(path) if has_suffix else path.name, path
    for inner in folders:
        yield from ((f"{inner.name}/{id}", path) for id, path in note_files(inner, (*above, real)))


def _may_be_note(path: Path) -> bool:
    """People keep tables and treecoder's reports beside their notes, so those are passed over."""
    if suffix(path) not in (".json", ".ndjson", ".html", ".htm"):
        return suffix(path) not in SUFFIXES
    with open_bytes(path) as file:
        opening = file.read(4000).decode(errors="replace")
    return format_in(opening) is not None if suffix(path) in SUFFIXES else "treecoder" not in opening
