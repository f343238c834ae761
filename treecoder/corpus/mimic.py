"""How MIMIC's notes are told from others, since its data agreement limits where they may be sent."""

import re
from collections.abc import Iterable

from treecoder.corpus.tables import column_key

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
