"""The text of a Word, RTF or PDF file (extra `documents`). A file that would give only part of its text is refused."""

import codecs
import io
import logging
import re
from pathlib import Path
from typing import Any

from treecoder.corpus.files import MAX_BYTES, decode, suffix
from treecoder.errors import InputError, SetupError, needs_extra

MOST_PAGES = 2_000

_PICTURE = re.compile(r"----(?:media/|Image alt text---->).*?(?:----|<)")
_STRUCK = re.compile(rb"""<w:d?strike(?: w:val=["'](?:1|true|on)["'])? ?/>""")
_RTF_ASIDES = re.compile(r"(?<!\\)\{\s*(?:\\\*)?\\(?:shp(?:grp|inst|txt)?|(?:header|footer)[lrf]?)\b ?")
"""Text boxes, headers and footers, which striprtf would skip."""
_SCAN_PIXELS = 500_000
_STAMP_CHARACTERS = 200
"""A scanned page may bear this much text from the fax or the scanner."""


def note_text(data: bytes, name: str) -> str:
    """The text that is coded, and that offsets refer to. A file's content tells its format: many a .doc is RTF."""
    bare = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if bare.startswith(b"%PDF-"):
        kind, read = "PDF", _pdf_text
    elif bare.startswith(b"{\\rtf"):
        kind, read = "RTF", _rtf_text
    elif data.startswith(b"PK") and (suffix(Path(name)) == ".docx" or b"word/document" in data):
        kind, read = "Word", _docx_text
    else:
        return decode(data, name)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES:,} bytes, too long for one note.")
    try:
        with needs_extra("documents"):
            text = read(bare, name)
    except SetupError as error:
        raise SetupError(f"{name} needs the {kind} reader, but {error}") from error
    except InputError:
        raise
    except Exception:  # a damaged file can raise anything in these libraries, and their messages may quote it
        raise InputError(f"{name} is a damaged or locked {kind} file. Save it again, with no password.") from None
    if not text.strip():
        raise InputError(f"{name} holds no text. If it is a scan, run OCR on it first.")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF gives an emoji in two halves


def _docx_text(data: bytes, name: str) -> str:
    """Headers, body, footers and notes. A table's row stays on one line, so that "No" stays beside what it denies."""
    from zipfile import ZipFile

    from docx2python import docx2python

    with ZipFile(io.BytesIO(data)) as archive, ZipFile(unpacked := io.BytesIO(), "w") as copy:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > MAX_BYTES:
            raise InputError(f"{name} unpacks to over {MAX_BYTES:,} bytes, too long for one note.")
        for part in parts:
            xml = re.sub(rb"<w:noBreakHyphen ?/>", b"<w:t>-</w:t>", archive.read(part))  # docx2python drops it
            if part.filename.startswith("word/document") and _STRUCK.search(xml):
                raise _struck_out(name)
            copy.writestr(part.filename, _with_link_prefix(xml))
    with docx2python(unpacked, duplicate_merged_cells=False) as document:
        rows = ("|".join(map("\n".join, row)) for table in document.document for row in table)
        return _PICTURE.sub("", "\n".join(rows))


def _struck_out(name: str) -> InputError:
    return InputError(f"{name} has struck-out text, which would be coded. Delete that text first.")


def _with_link_prefix(xml: bytes) -> bytes:
    """docx2python 3.7 fails without this declaration, which Word always writes and report generators may not."""
    declaration = b' xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
    root = re.search(rb"<w:\w+([^<>]*)>", xml)
    return xml[: root.start(1)] + declaration + xml[root.start(1) :] if root and b"xmlns:r=" not in root[1] else xml


def _rtf_text(data: bytes, name: str) -> str:
    from striprtf.striprtf import rtf_to_text

    source = data.decode("cp1252", "replace")
    marks = re.sub(r"\\[\\{}]", "", source)
    if marks.count("{") > marks.count("}"):
        raise InputError(f"{name} is an unfinished RTF file. Save it again.")
    if re.search(r"\\deleted\b", marks):
        raise InputError(f"{name} has tracked deletions, which would be read as text. Accept the changes first.")
    if re.search(r"\\strike(?:d?1)?\b", marks):
        raise _struck_out(name)
    if re.search(r"\\footnote\b", marks):
        raise InputError(f"{name} has footnotes, which are not read from RTF. Save it as .docx first.")
    source = _RTF_ASIDES.sub(lambda aside: "{\\par " if "txt" in aside[0] else "{", source)
    return str(rtf_to_text(source, errors="replace")).replace("|\n", "\n")  # a table's rows, as for Word


def _pdf_text(data: bytes, name: str) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    reader = PdfReader(io.BytesIO(data))
    if len(reader.pages) > MOST_PAGES:
        raise InputError(f"{name} has over {MOST_PAGES:,} pages, too many for one note.")
    if any(field.get("/V") and field.get("/FT") != "/Sig" for field in (reader.get_fields() or {}).values()):
        raise InputError(f"{name} is a filled form, whose answers are not part of its text. Print it to a PDF first.")
    texts = []
    for number, page in enumerate(reader.pages, 1):
        texts.append(text := page.extract_text())
        if _is_scan(page, text.strip()):
            raise InputError(f"{name}, page {number}: a picture with no text. Run OCR on it first.")
    return "\n".join(texts)


def _is_scan(page: Any, text: str) -> bool:
    if not text:
        return len(page.images) > 0
    objects = (each.get_object() for each in page["/Resources"].get("/XObject", {}).values())
    return len(text) < _STAMP_CHARACTERS and any(
        each.get("/Width", 0) * each.get("/Height", 0) > _SCAN_PIXELS for each in objects
    )
