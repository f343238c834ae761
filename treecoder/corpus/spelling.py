"""The standard spelling of a code, which also tells its kind. None of it needs a table of codes.

MIMIC stores no dots, and 3961 is then both a diagnosis (396.1) and a procedure (39.61). ICD-10-PCS never has a dot,
which keeps CodiEsp's B020 apart from the diagnosis B02.0.
"""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from treecoder.errors import InputError
from treecoder.ontology import normalise_code

CodeSystem = Literal["icd10", "icd9"]
Kind = Literal["diagnoses", "procedures", "both"]

_PCS = r"[\dBCDFGHX]\w{3}(\w{3})?"
_ONLY_PCS = r"(?=.*[\dZ])(?!C4|.*[IO])(([\dBCDF]\w|[GH]Z|X[A-Z2])\w{5}|\d(?=.*[A-Z])\w{3}|[BCDFG][A-Z]\w\w)"
_ICD9_PROCEDURE = r"\d\d\.\d\d?"
_ICD9 = r"\d{2,3}(\.\d\d?)?|\d{4}|V\d\d(\.\d\d?)?|E[089]\d\d(\.\d)?"


class Spelling(NamedTuple):
    """How to read the codes whose shape leaves their system or their kind open."""

    system: CodeSystem = "icd10"
    kind: Kind = "diagnoses"
    """Under `both`, a bare ICD-9 code of four digits stays bare, and `check` refuses it."""

    def spell(self, word: str) -> str:
        word = word.strip().upper()
        if re.fullmatch(rf"{_ICD9_PROCEDURE}|E\d{{3}}\.\d", word):
            return word
        if self.system == "icd9":
            if self.kind == "procedures" and re.fullmatch(r"\d{3,4}", word):
                return f"{word[:2]}.{word[2:]}"
            if self.kind == "both" and re.fullmatch(r"\d{4}", word):
                return word
            if re.fullmatch(r"E[089]\d{2,3}", word):
                return f"{word[:4]}.{word[4:]}".rstrip(".")
        elif self.kind == "procedures" and re.fullmatch(_PCS, word):
            return word
        code = normalise_code(word)
        return bare if re.fullmatch(_ONLY_PCS, bare := code.replace(".", "")) else code

    def of(self, kind: Kind | None) -> "Spelling":
        """The spelling for a file, column or row that says which kind it holds."""
        return Spelling(self.system, kind) if kind else self

    def check(self, counts: Counter[str], source: object, most: float) -> None:
        """Refuse codes that cannot be told apart, or of which more than the share `most` are of the other system."""
        if self.system == "icd10":
            if is_icd9(counts, most):
                raise InputError(f"{source} holds ICD-9 codes, where ICD-10 is needed. Check the file and --system.")
        elif counts and _share(_ICD9, counts) < 1 - most:
            raise InputError(f"{source} holds ICD-10 codes, where ICD-9 is needed. Check the file and --system.")
        elif bare := next((code for code in counts if re.fullmatch(r"\d{4}", code)), None):
            raise InputError(
                f"{source} has ICD-9 codes without dots, and {bare} may be a diagnosis or a procedure. "
                "Write the dots, or add a column `kind` that says diagnosis or procedure."
            )


ICD10 = Spelling()


@lru_cache(maxsize=1 << 17)
def is_procedure(code: str) -> bool:
    """Whether a code in the standard spelling is a procedure. CodiEsp cuts some to four characters."""
    return re.fullmatch(f"{_PCS}|{_ICD9_PROCEDURE}", code) is not None


def shortened(code: str, characters: int | None) -> str:
    """A procedure's first characters, not counting ICD-9's dot. A diagnosis stays whole."""
    return code[: characters + ("." in code)] if characters and is_procedure(code) else code


def is_icd9(counts: Counter[str], most: float) -> bool:
    """Whether the codes are ICD-9. V and E codes look like short ICD-10 ones, so they count only if most are such.

    So do four bare digits, beside ICD-10-PCS: CodiEsp's 0270 is a dilation.
    """
    bare = _share(r"\d{4}", counts) if _share(_ONLY_PCS, counts) <= most else 0
    return _share(r"\d{2,3}(\.\d\d?)?", counts) + bare > most or (
        _share(r"V\d\d(\.\d\d?)?|E9\d\.?\d\.?\d?|E\d{3}\.\d", counts) > most
        and _share(r"[A-DF-UW-Z].*|E[1-7].*|V.{6,}", counts) <= most
    )


def _share(pattern: str, counts: Counter[str]) -> float:
    return sum(count for code, count in counts.items() if re.fullmatch(pattern, code)) / (counts.total() or 1)
