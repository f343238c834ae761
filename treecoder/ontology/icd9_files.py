"""Reads CMS's ICD-9-CM titles and General Equivalence Mappings (GEMs), and tells from its rows which file is which."""

import codecs
import re
from collections.abc import Sequence

from treecoder.errors import InputError

VERSION = "32"
"""The last version of ICD-9-CM. The files themselves do not state one."""
TITLES, SHORT_TITLES = "icd9-titles", "icd9-short-titles"
PROCEDURE_TITLES, SHORT_PROCEDURE_TITLES = "icd9-procedure-titles", "icd9-short-procedure-titles"
FROM_ICD10, TO_ICD10 = "icd9-gem-from-icd10", "icd9-gem-to-icd10"
FROM_PCS, TO_PCS = "icd9-gem-from-pcs", "icd9-gem-to-pcs"

_DIAGNOSIS, _PROCEDURE = r"(?:\d{3,5}|V\d{2,4}|E\d{3,4})", r"\d{3,4}"
_ICD10, _PCS = r"[A-Z]\d[0-9A-Z]{1,5}", r"[0-9A-Z]{7}"
_COLUMNS = {
    TO_ICD10: (_DIAGNOSIS, f"{_ICD10}|NODX"),
    FROM_ICD10: (_ICD10, f"{_DIAGNOSIS}|NODX"),
    TO_PCS: (_PROCEDURE, f"{_PCS}|NOPCS"),
    FROM_PCS: (_PCS, f"{_PROCEDURE}|NOI9"),
}
_GEM_ROW = re.compile(r'"?([\w.]{1,8})"?[\s,;]+"?([\w.]{1,8})"?[\s,;]+"?([01]{1,3}\d\d|0)"?(?:[,;].*)?')
_TITLE_ROW = re.compile(r"([\dVE]\d[\d.]{1,4})\s+([^\d\s].*|\d.*[A-Za-z].*)")
_LONGEST_SHORT_TITLE = 24
_OPENING = 4096
_SPLIT_SINCE = {TITLES: "7931", PROCEDURE_TITLES: "022"}
"""Codes that were split in 2011, the last regular update. A file that lists one is of an earlier version."""


def part_of(content: bytes, origin: str) -> str | None:
    """Which of CMS's files this is, or None. A file that starts like one of them and is damaged raises `InputError`."""
    opening = _lines(content[:_OPENING])[:2]
    if any(map(_GEM_ROW.fullmatch, opening)):
        rows = gem_rows(content, origin)
        for part, (source, target) in _COLUMNS.items():
            if _all(source, [row[0] for row in rows]) and _all(target, [row[1] for row in rows]):
                return part
        raise InputError(f"{origin} is like a GEM, but has codes of no system. A spreadsheet drops leading zeros.")
    if not (opening and all(map(_TITLE_ROW.fullmatch, opening))):
        return None
    titles = title_rows(content, origin)
    # The order files of ICD-10 number their lines from 00001, and lists of DRGs or categories have three digits.
    if not _all(_DIAGNOSIS, list(titles)) or "00001" in titles or _all(r"\d{3}", list(titles)):
        return None
    long, short = (
        (PROCEDURE_TITLES, SHORT_PROCEDURE_TITLES) if _all(_PROCEDURE, list(titles)) else (TITLES, SHORT_TITLES)
    )
    if _SPLIT_SINCE[long] in titles:
        raise InputError(f"{origin} holds an earlier version of ICD-9-CM. Give CMS's titles of version {VERSION}.")
    return long if max(map(len, titles.values())) > _LONGEST_SHORT_TITLE else short


def title_rows(content: bytes, origin: str) -> dict[str, str]:
    """Each title by its code, undotted."""
    return {row[1].replace(".", ""): row[2] for row in _rows(_TITLE_ROW, _lines(content), origin)}


def gem_rows(content: bytes, origin: str) -> list[tuple[str, str, str]]:
    """Source and target, undotted, and the five flags. CMS parts them with spaces, and copies with commas."""
    lines = _lines(content)
    rows = _rows(_GEM_ROW, lines if _GEM_ROW.fullmatch(lines[0]) else lines[1:], origin)
    return [(row[1].upper().replace(".", ""), row[2].upper().replace(".", ""), row[3].zfill(5)) for row in rows]


def sheet_as_text(workbook: bytes) -> bytes:
    """The titles in CMS's workbook, as its text file has them. Each row has a code, a long title and a short one."""
    from io import BytesIO

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        rows = CalamineWorkbook.from_filelike(BytesIO(workbook)).get_sheet_by_index(0, load_merged_cells=False)
    except CalamineError as error:
        raise ValueError from error
    return "\n".join(" ".join(map(str, row[:2])) for row in rows.to_python()[1:]).encode()


def _rows(pattern: re.Pattern[str], lines: Sequence[str], origin: str) -> list[re.Match[str]]:
    rows = list(map(pattern.fullmatch, lines))
    if None in rows:
        raise InputError(f"{origin} is damaged after {rows.index(None)} rows. Give CMS's file as published.")
    return list(filter(None, rows))


def _lines(content: bytes) -> list[str]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:  # CMS's own is Latin-1
            text = content.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return [line for each in re.split(r"[\r\n]+", text) if (line := each.strip(" \t\x1a"))]


def _all(pattern: str, codes: Sequence[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, codes))
