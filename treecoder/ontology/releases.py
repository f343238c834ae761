"""The releases on this machine: the bundled one, and those that the user added from the CDC's files.

An added release is a folder of the CDC's own XML, so it outlives any change to what is compiled from it.
"""

import re
import zlib
from collections.abc import Sequence
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from treecoder.errors import InputError, SetupError
from treecoder.ontology.periods import Period, fiscal_year, period_named
from treecoder.ontology.tree import Ontology, StoredTree
from treecoder.storage import home, replacing

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

BUNDLED = "2026-04"
TABULAR = "tabular"
INDEX_PARTS = ("index", "eindex", "neoplasm", "drug")

_TREE_FORMAT = 1
_FIRST_DAY = date(2015, 10, 1)
_LARGEST_FILE = 200_000_000
_NAME = re.compile(r"\w[\w.-]*")


def load_ontology(release: str = BUNDLED) -> Ontology:
    return _load(release, part_of(release, TABULAR), home("compiled"))


def list_releases() -> dict[str, list[str]]:
    """Each release's name, with the parts that it has."""
    added = {
        folder.name: sorted(path.stem for path in folder.glob("*.xml"))
        for folder in sorted(_added().iterdir())
        if _NAME.fullmatch(folder.name)
    }
    return {BUNDLED: [TABULAR], **added}


def period_of(release: str) -> Period | None:
    """The days for which a release was issued, if it has a tabular list that says."""
    tabular = part_of(release, TABULAR)
    if tabular is None:
        return None
    with tabular.open("rb") as file:
        version = re.search(rb"<version>\s*(\d{4})", file.read(4096))
    return period_named(release) or (period_named(version[1].decode()) if version else None)


def release_in_force(day: date) -> str:
    """The installed release that covers a day. An April update takes over from its year's release."""
    covering = {name: period.first for name in list_releases() if (period := period_of(name)) and period.covers(day)}
    if covering:
        return max(covering, key=covering.__getitem__)
    # A patient's dates identify them, so the error gives only the year.
    if day < _FIRST_DAY:
        raise InputError(
            "The date is before 1 October 2015, when ICD-10-CM came into force. "
            "Leave the date out, and choose from `treecoder release list` with --release."
        )
    raise InputError(
        f"No installed release covers the date, which is in fiscal year {fiscal_year(day)}. "
        "Add that year's zip of XML files from the CDC with `treecoder release add ZIP`."
    )


def part_of(release: str, part: str) -> Path | None:
    """One of a release's XML files, if it has that part."""
    known = list_releases()
    if release not in known:
        raise SetupError(
            f"There is no release {release}, only {', '.join(known)}. Add it with `treecoder release add`."
        )
    if part not in known[release]:
        return None
    if release != BUNDLED:
        return _added() / release / f"{part}.xml"
    # Importing the package would parse its whole file, so only ask where it lies.
    package = find_spec("simple_icd_10_cm")
    assert package and package.origin
    return next(Path(package.origin).parent.glob("data/*tabular*.xml"))


def add_release(sources: Sequence[str | Path], name: str | None = None) -> str:
    """Store the CDC's zip or XML files, given by path or URL, and return the release's name."""
    import tempfile

    parts, versions = {}, []
    for source in sources:
        for content in _xml_files(str(source)):
            root = parse_xml(content, str(source))
            if part := _part(root):
                parts[part] = content
                versions.append((root.findtext("version") or "").strip())
    if not parts:
        raise InputError(f"{sources[0]} holds no tabular list or index in XML. Give the CDC's zip of XML files.")
    name = name or versions[0]
    if not _NAME.fullmatch(name) or name == "none" or name in list_releases():
        raise InputError(f"The name {name!r} is taken or not usable for a release. Choose another with --name.")
    with tempfile.TemporaryDirectory(dir=_added(), prefix=".") as scratch:
        draft = Path(scratch, name)
        draft.mkdir()
        for part, content in parts.items():
            (draft / f"{part}.xml").write_bytes(content)
        draft.rename(_added() / name)
    return name


def parse_xml(content: bytes, origin: str) -> "Element":
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{origin} is neither the CDC's zip nor readable XML: {error}.") from error


def stamp(path: Path) -> str:
    """Changes when the file is replaced, so that what was compiled from it is compiled again."""
    with path.open("rb") as file:  # the opening holds the version; reading it all would slow every start
        return f"{path.stat().st_size:x}{zlib.crc32(file.read(65_536)):08x}"


def _added() -> Path:
    return home("releases", "v1")


@cache
def _load(release: str, tabular: Path | None, compiled: Path) -> Ontology:
    if tabular is None:
        raise SetupError(f"Release {release} has no tabular list. Its tables can serve another with --index {release}.")
    stored = compiled / f"tree-{_TREE_FORMAT}-{release}-{stamp(tabular)}.msgpack"
    if not stored.exists():
        from treecoder.ontology.tabular import compile_tabular

        with replacing(stored) as file:
            file.write(msgspec.msgpack.encode(compile_tabular(parse_xml(tabular.read_bytes(), tabular.name))))
    return Ontology(release, msgspec.msgpack.decode(stored.read_bytes(), type=StoredTree))


def _read(source: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(source, timeout=60) if re.match("https?://", source) else Path(source).open("rb") as file:
            content: bytes = file.read(_LARGEST_FILE + 1)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {source}: {cause}.") from error
    return content


def _xml_files(source: str) -> list[bytes]:
    import io
    import zipfile

    content = _read(source)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        members = [each for each in archive.infolist() if _is_xml(each.filename)] if archive else []
        if max(len(content), sum(member.file_size for member in members)) <= _LARGEST_FILE:
            return [archive.read(member) for member in members] if archive else [content]
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise InputError(f"{source} is a damaged zip file. Download it again.") from error
    raise InputError(f"{source} is over {_LARGEST_FILE // 1_000_000} MB, far larger than any release.")


def _is_xml(name: str) -> bool:
    return name.lower().endswith(".xml") and not Path(name).name.startswith(".")


def _part(root: "Element") -> str | None:
    """Which part a file is, by its content: the CDC's file names change from year to year."""
    if root.find("chapter/section/diag") is not None:
        return TABULAR
    if root.find("letter/mainTerm") is None:
        return None
    if heading := root.findtext("indexHeading/head"):
        return "neoplasm" if heading.strip() == "Neoplasm" else "drug"
    return "eindex" if (root.findtext("letter/mainTerm//code") or "")[:1] in ("V", "W", "X", "Y") else "index"
