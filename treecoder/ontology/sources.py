"""Reads the CDC's and CMS's files, from a path or URL, and tells which release and part each is."""

import io
import re
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit
from urllib.request import urlopen
from xml.etree import ElementTree

from treecoder.errors import InputError
from treecoder.ontology import icd9_files, pcs

_LARGEST_FILE = 200_000_000
_URL = re.compile("https?://", re.IGNORECASE)
_APRIL = re.compile(r"(?<![a-z])apr(?:il)?(?![a-z])|\d{4}[-_ ]update/", re.IGNORECASE)
_PCS_PARTS = {"pcsTable/pcsRow": pcs.TABLES, "letter/mainTerm": pcs.INDEX, "section/axis": pcs.DEFINITIONS}


class Part(NamedTuple):
    name: str
    content: bytes
    version: str
    is_april: bool
    """Whether it is of an April update. The XML gives only the year, so this comes from the file's name."""


def read_parts(source: str) -> list[Part]:
    files, parts = _files(source), []
    # Only a URL's folders can say "April": a local one may be named after a person or the day of the download.
    place = unquote(urlsplit(source).path) if _URL.match(source) else Path(source).name
    for name, content in files:
        if not name.lower().endswith(".xml"):
            if part := icd9_files.part_of(content, source):
                parts.append(Part(part, content, icd9_files.VERSION, is_april=False))
            if part or name:  # a zip also holds guides and the like
                continue
        root = parse_xml(content, source)
        if part := _part(root):
            version = (root.findtext("version") or "").strip()
            if part in _PCS_PARTS.values() and not (re.fullmatch(r"\d{4}", version) and pcs.is_whole(root)):
                raise InputError(f"{source} lacks its year, or part of a table. Give CMS's file as it was published.")
            parts.append(Part(part, content, version, bool(_APRIL.search(f"{place} {name}"))))
    return parts


def parse_xml(content: bytes, origin: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{origin} is not a zip, ICD-9-CM's titles, a GEM or readable XML: {error}.") from error


def _read(source: str) -> bytes:
    try:
        url = quote(source.strip(), safe="%/:?#[]@!$&'()*+,;=")
        with urlopen(url, timeout=60) if _URL.match(source) else Path(source).open("rb") as file:
            content: bytes = file.read(_LARGEST_FILE + 1)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {source}: {cause}.") from error
    return content


def _files(source: str) -> list[tuple[str, bytes]]:
    """The name and content of each file in a zip. A source that is no zip gives one file with an empty name."""
    content = _read(source)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        members = [each for each in archive.infolist() if _may_be_part(each.filename)] if archive else []
        if max(len(content), sum(member.file_size for member in members)) <= _LARGEST_FILE:
            if archive and "xl/workbook.xml" in archive.namelist():
                return [("sheet", icd9_files.sheet_as_text(content))]
            return [(member.filename, archive.read(member)) for member in members] if archive else [("", content)]
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise InputError(f"{source} is a damaged zip file. Download it again.") from error
    raise InputError(f"{source} is over {_LARGEST_FILE // 1_000_000} MB, far larger than any release.")


def _may_be_part(name: str) -> bool:
    return not name.lower().endswith((".pdf", ".xlsx")) and not Path(name).name.startswith(".")


def _part(root: ElementTree.Element) -> str | None:
    """Which part a file is, by its content: the CDC's file names change from year to year."""
    if root.tag.startswith("ICD10PCS"):
        return next((part for path, part in _PCS_PARTS.items() if root.find(path) is not None), None)
    if root.find("chapter/section/diag") is not None:
        return "tabular"
    if root.find("letter/mainTerm") is None:
        return None
    if heading := root.findtext("indexHeading/head"):
        return "neoplasm" if heading.strip() == "Neoplasm" else "drug"
    return "eindex" if (root.findtext("letter/mainTerm//code") or "")[:1] in ("V", "W", "X", "Y") else "index"
