"""Codes as people write them in a cell, and the tables that hold them: a row for each code or a list for each note."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from treecoder.corpus.given import is_missing
from treecoder.corpus.layouts import CODE_NAMES, ID_NAMES, PROCEDURE_NAMES, kind_of_file
from treecoder.corpus.mimic import has_mimic_columns
from treecoder.corpus.spelling import ICD10, Kind, Spelling
from treecoder.corpus.tables import Table, column_key
from treecoder.errors import InputError

_NUMBERED = r"(dx|diag|diagnosis|code|icd(10(cm)?)?)(code)?\d\d?"
_DIAGNOSES = r"(?i)\W*[a-z]\d\w\.?\w{0,4}(\s*[ ,;|'\"].*)?"
_SAMPLE_ROWS = 40
_ROW_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("diagnosis", "diagnostico"), "diagnoses"),
    **dict.fromkeys(("procedure", "procedimiento"), "procedures"),
}


def codes_in(cell: Any, spelling: Spelling = ICD10) -> list[str]:
    """The codes of a list, or of text such as `E11.9; i10` or `['E119', 'I10']`. A phrase is a ValueError."""
    if isinstance(cell, list):
        return [code for item in cell for code in (_in_text if isinstance(item, str) else codes_in)(item, spelling)]
    if isinstance(cell, dict):
        return codes_in(cell["code"] if "code" in cell else list(cell), spelling)
    return list(_in_text("" if cell is None else str(cell), spelling))


def given_codes(codes: Sequence[str]) -> list[str]:
    """The codes in an argument, which is a list or one string."""
    try:
        return codes_in(codes if isinstance(codes, str) else list(codes))
    except ValueError:
        raise InputError("Words stand where codes should. Give the codes alone, such as I50.23.") from None


@lru_cache(maxsize=1 << 17)  # also makes the millions of rows of MIMIC share their strings
def _in_text(text: str, spelling: Spelling) -> tuple[str, ...]:
    pieces = [piece.split() for piece in re.split(r"""[\n,;|\[\]{}'"]""", text)]
    # In `D51.9 Vitamin B12 deficiency` there is no telling which words are codes.
    if any(len(words) > 1 and any(map(str.isalpha, words)) for words in pieces):
        raise ValueError("a phrase among the codes")
    return tuple(spelling.spell(word) for words in pieces for word in words if not is_missing(word))


def number_in(cell: Any) -> float | None:
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    return None if math.isnan(number) else number


def place_in(cell: Any) -> float:
    """A code's place in its note's sequence. One with no number comes last."""
    number = int(cell) if str(cell).isdecimal() else number_in(cell)  # small ints are shared, floats are not
    return math.inf if number is None else number


class CodeTable:
    """The id and code columns of a table. Where there is no header, as in CodiEsp's files, their contents tell."""

    def __init__(
        self, path: Path, id_column: str | None = None, code_column: str | None = None, spelling: Spelling = ICD10
    ) -> None:
        expect = (id_column, code_column, *ID_NAMES, *CODE_NAMES, *PROCEDURE_NAMES)
        table = self.table = Table(path, expect, headerless=() if id_column or code_column else ("1", "2"))
        self.is_mimic = has_mimic_columns(table.columns)
        self.spelling = spelling.of(kind_of_file(path))
        self.version_column = table.find("icd_version")
        self._kind = table.find("kind")
        self._procedures: str | None = None
        self.score_column = table.find("score", "probability", "confidence")
        if table.has_header:
            usual = ("id", "hadm_id") if self.is_mimic and table.find("subject_id") else ID_NAMES
            self._id = table.column(*([id_column] if id_column else usual), flag="--id-column")
            self.code_columns = self._named_codes(code_column)
            procedures = table.find(*PROCEDURE_NAMES)
            if self.code_columns == [procedures]:
                self.spelling = spelling.of("procedures")
            elif procedures and spelling.kind != "diagnoses" and not code_column:
                self.spelling, self._procedures = spelling.of("diagnoses"), procedures
        else:
            self._tell_columns()
        # One odd word is an unknown code. Only words, or a word at the top of a headerless file, is the wrong column.
        rows = list(islice(table.scan(self.code_columns[0]), _SAMPLE_ROWS if table.has_header else 1))
        cells = {str(row.cells[0]).strip() for row in rows if not is_missing(row.cells[0])} - {"[]"}
        if cells and not any(re.search(r"\d", cell) for cell in cells):
            raise self._words_error(rows[0].number)

    def rows(self, *extra: str | None) -> Iterator[tuple[str, list[str], list[Any]]]:
        """Each row's id, its codes, and its cells in the `extra` columns. A column of None gives None."""
        width, present = len(self.code_columns), [name for name in (*extra, self._kind, self._procedures) if name]
        *places, kind, procedures = (
            width + present.index(name) if name else None for name in (*extra, self._kind, self._procedures)
        )
        for number, id, cells in self.cells(*self.code_columns, *present):
            spelling = self.spelling.of(_ROW_KINDS.get(str(cells[kind]).strip().lower())) if kind else self.spelling
            try:
                codes = codes_in(cells[0] if width == 1 else list(cells[:width]), spelling)
                if procedures:
                    codes += codes_in(cells[procedures], spelling.of("procedures"))
            except ValueError:
                raise self._words_error(number) from None
            if codes or id.lower() != "total":
                yield id, codes, [place and cells[place] for place in places]

    def cells(self, *columns: str) -> Iterator[tuple[int, str, Sequence[Any]]]:
        """Each row's number, its id, and its cells in those columns."""
        for number, cells, fault in self.table.scan(self._id, *columns):
            id = str(cells[0]).strip()
            if fault or not id:
                raise InputError(fault or f"{self.table.path}, line {number}: the id is empty.")
            yield number, id, cells[1:]

    def _named_codes(self, chosen: str | None) -> list[str]:
        if chosen:
            return [self.table.column(name, flag="--code-column") for name in chosen.split(",")]
        numbered = [name for name in self.table.columns if re.fullmatch(_NUMBERED, column_key(name))]
        is_series = any(re.search(r"\D0?1$", name) for name in numbered)  # unlike `icd9` beside `icd10`
        return numbered if is_series else [self.table.column(*CODE_NAMES, *PROCEDURE_NAMES, flag="--code-column")]

    def _tell_columns(self) -> None:
        names = self.table.columns
        sample = zip(*islice(self.table.select(*names), _SAMPLE_ROWS), strict=True)
        cells = dict(zip(names, sample, strict=True))
        if cells[names[1]][0] in ("DIAGNOSTICO", "PROCEDIMIENTO") and len(names) > 2:  # CodiEsp's X.tsv
            self._id, self._kind, self.code_columns = names[0], names[1], [names[2]]
            return
        coded = [name for name in names if _mostly(_DIAGNOSES, cells[name])]
        self.code_columns = [name for name in coded if name != names[0]] or coded or [names[1]]
        self._id, *others = [name for name in names if name not in self.code_columns]
        self.score_column = next((name for name in others if _mostly(r"-?\d*[.,]\d+(e-?\d+)?", cells[name])), None)

    def _words_error(self, line: int) -> InputError:
        return InputError(
            f"{self.table.path}, line {line}: words stand where codes should. "
            "Put the codes in a column of their own, and name the columns with --id-column and --code-column."
        )


def _mostly(pattern: str, cells: Sequence[str]) -> bool:
    filled = [cell.strip()[:200] for cell in cells if cell.strip()]
    return 2 * sum(re.fullmatch(pattern, cell) is not None for cell in filled) > len(filled)
