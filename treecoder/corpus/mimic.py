"""Which notes are MIMIC's, since its data agreement limits where they may go, and which are its discharge summaries."""

import re
from collections.abc import Iterable

from treecoder.corpus.tables import Table, column_key

_NOTE_ID = re.compile(r"\d{8}-(?:DS|AD|RR|AR)-\d+")
_MASK = re.compile(
    r"(?:Unit No|Admission Date): +(?:___(?!_)|\[\*\*)"  # a discharge summary's heading
    r"|\[\*\*[^\[\]\n]{0,80}\*\*\](?!\()"  # any mask in MIMIC-III, but not a bold link in Markdown
    r"|(?<![^\s:])___(?:[ -]?(?i:years?[ -]old|y[./]?o)|[MF])\b"  # MIMIC-IV masks every age
)


def has_mimic_columns(columns: Iterable[str]) -> bool:
    """MIMIC's own tables, or those that Edin et al. make of them."""
    keys = set(map(column_key, columns))
    return "hadmid" in keys or ("subjectid" in keys and not keys.isdisjoint(("icd10diag", "icd9diag")))


def has_mimic_marks(id: str, text: object) -> bool:
    return bool(_NOTE_ID.fullmatch(id) or (isinstance(text, str) and _MASK.search(text)))


def is_noteevents(table: Table) -> bool:
    """Whether this is MIMIC-III's table of every kind of note."""
    return all(map(table.find, ("row_id", "subject_id", "hadm_id", "category")))


def is_summary(category: object) -> bool:
    return str(category).strip().lower() == "discharge summary"


def admission_id(cell: object) -> str:
    """Where some ids are empty, as in NOTEEVENTS, a data frame saves the others as floats."""
    return str(cell).strip().removesuffix(".0")


def summary_ids(table: Table) -> dict[str, str]:
    """The admission of each discharge summary, by the id that its note may go by."""
    admission = table.column("hadm_id")
    if is_noteevents(table):
        rows = table.select(admission, table.column("category"))
        return {admission_id(id): admission_id(id) for id, category in rows if is_summary(category)}
    return dict(map(tuple, table.select(table.column("note_id", "hadm_id"), admission)))
