"""Reads CMS's ICD-9-CM titles and General Equivalence Mappings (GEMs), and tells from its rows which file is which."""

import codecs
import csv
import re
from collections.abc import Sequence
from itertools import dropwhile, permutations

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
"""The patterns of each GEM's source and target."""
_FLAGS = r"[01]{1,3}\d\d|0"
"""A spreadsheet may have dropped their leading zeros."""
_GEM_CELL = re.compile(rf"[A-Z]?\d[0-9A-Z]{{0,6}}|{_PCS}|NODX|NOPCS|NOI9")
_MOST_HEADINGS = 10
"""The most lines above a GEM's first row."""
_MOST_COLUMNS = 8
_TITLE_ROW = re.compile(r"([\dVE]\d[\d.]{1,4})\s+([^\d\s].*|\d.*[A-Za-z].*)")
_LONGEST_SHORT_TITLE = 24
_OPENING = 4096
_SPLIT_SINCE = {TITLES: "7931", PROCEDURE_TITLES: "022"}
"""Codes that were split in 2011, the last regular update. A file that lists one is of an earlier version."""


def part_of(content: bytes, origin: str) -> str | None:
    """Which of CMS's files this is, or None. A file that starts like one of them and is damaged raises `InputError`."""
    opening = _lines(content[:_OPENING])
    if any(map(_is_gem_row, _cells(opening)[: _MOST_HEADINGS + 1])):
        return _read_gem(content, origin)[0]
    if not (opening and all(map(_TITLE_ROW.fullmatch, opening[:2]))):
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
    rows = list(map(_TITLE_ROW.fullmatch, _lines(content)))
    _refuse_damage(list(map(bool, rows)), origin)
    return {row[1].replace(".", ""): row[2] for row in rows if row}


def gem_rows(content: bytes, origin: str) -> list[tuple[str, str, str]]:
    """Each row's source and target, undotted, and its five flags."""
    return _read_gem(content, origin)[1]


def _read_gem(content: bytes, origin: str) -> tuple[str, list[tuple[str, str, str]]]:
    """Which GEM it is, and its rows. The columns are told by what they hold, so they may come in any order.

    Only a target can be "NoDx" or the like, which gives the direction. Without such a row, the source comes first.
    """
    rows = list(dropwhile(_is_heading, _cells(_lines(content))))
    _refuse_damage(list(map(_is_gem_row, rows)), origin)
    columns = [column for column in zip(*rows, strict=False) if all(map(_GEM_CELL.fullmatch, column))]
    # Some copies also give each flag a column of its own.
    columns = [column for column in columns if max(map(len, column)) > 1 or len(columns) == 3][:_MOST_COLUMNS]
    for sources, targets, flags in permutations(columns, 3):
        for part, (source, target) in _COLUMNS.items():
            if _all(source, sources) and _all(target, targets) and _all(_FLAGS, flags):
                return part, list(zip(sources, targets, (each.zfill(5) for each in flags), strict=True))
    raise InputError(f"{origin} is like a GEM, but has codes of no system. A spreadsheet drops leading zeros.")


def _cells(lines: Sequence[str]) -> list[list[str]]:
    """The cells of each line that has any, in capitals and undotted. CMS separates three columns with spaces."""
    separator = max(",;\t|", key="".join(lines[: 2 * _MOST_HEADINGS]).count)
    rows = (
        next(csv.reader([line[:_OPENING]], delimiter=separator)) if separator in line else line.split(maxsplit=2)
        for line in lines
    )
    return [cells for row in rows if any(cells := [cell.strip(' "').upper().replace(".", "") for cell in row])]


def _is_heading(cells: Sequence[str]) -> bool:
    """A line with two codes is a row, so that a damaged first row is not skipped."""
    return sum(bool(_GEM_CELL.fullmatch(cell)) and not cell.isalpha() for cell in cells) < 2


def _is_gem_row(cells: Sequence[str]) -> bool:
    coded = list(filter(_GEM_CELL.fullmatch, cells))
    return len(coded) >= 3 and any(re.fullmatch(_FLAGS, cell) for cell in coded)


def sheet_as_text(workbook: bytes) -> bytes:
    """The titles in CMS's workbook, as its text file has them. Each row has a code, a long title and a short one."""
    from io import BytesIO

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        rows = CalamineWorkbook.from_filelike(BytesIO(workbook)).get_sheet_by_index(0, load_merged_cells=False)
    except CalamineError as error:
        raise ValueError from error
    return "\n".join(" ".join(map(str, row[:2])) for row in rows.to_python()[1:]).encode()


def _refuse_damage(is_row: list[bool], origin: str) -> None:
    if not all(is_row):
        raise InputError(f"{origin} is damaged after {is_row.index(False)} rows. Give CMS's file as published.")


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
