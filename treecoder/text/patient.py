"""The patient's age and sex, where the note states them."""

import re
from dataclasses import dataclass
from typing import Literal

Sex = Literal["female", "male"]

_OPENING = 3000
"""How far into a note the patient is introduced."""

_AGE = re.compile(
    r"(?<![\d./])(\d{1,3})[ -]?(?:(year|yr|month|mo|week|wk|day)s?[ -]old\b"
    r"|y[./]?o\b\.?|yo(?=[mf]\b)|(?=[mf] (?:with|w/|p|h)))"
)
_AGE_FIELD = re.compile(r"\bage ?: *(\d{1,3})\b(?: *(year|yr|month|mo|week|wk|day))?")
_SEX_FIELD = re.compile(r"\b(?:sex|gender) ?: *(f|m)(?:emale|ale)?\b")
_SEX_WORD = re.compile(r"[ ,]*(?:[\w-]+,? ){0,3}?(?:(female|woman|lady|girl|f)|male|man|gentleman|boy|m)\b")
_SOMEONE_ELSE = re.compile(
    r"\b(?:his|her|their|since|at|was|(?:has|have|with|of|to|delivered|(?:mother|mom) (?:is|was)) an?) $"
)
_MEASURED = re.compile(
    r"\b(?:t|tm|tmax|temp\w*|fevers?|febrile|spik\w+|walk\w*|ambulat\w+|r[au]ns?|sw[ia]ms?|fell|height|distance"
    r"|catheter|foley|tube|sheath|to|of|for|about|over|than|only)\W+(?:(?:of|was|is|to)\W+)?$"
)
"""Words that make a following "71 F" or "10 M" degrees, metres or a gauge, rather than an age and a sex."""
_NOT_THE_PATIENT = re.compile(r" *(?:son|daughter|child|brother|sister|mother|father|wound|injury|fracture|scar)")
_NEWBORN = re.compile(
    r"\W*(?:(?!deliver|her |mother)[\w-]+[^\w-]+){0,3}?"
    r"(?:newborn|neonate|nicu|nursery|baby (?:boy|girl)|term (?:\w+ )?infant)\b"
    r"|(?:(?!deliver).){0,120}?\b(?:infant|baby|newborn|neonate)\b[^.]{0,30} born "
    r"|(?:(?!deliver).){0,300}?\b(?:the|this) (?:baby|infant|newborn|neonate) is an?\b"
)
_PER_YEAR = {"month": 12, "mo": 12, "week": 52, "wk": 52, "day": 365}
_UNDER_A_YEAR = 0.5
"""Stands for an age given as 0 whole years, which need not be a newborn's."""


@dataclass(frozen=True)
class Patient:
    age: float | None = None
    """In years."""
    sex: Sex | None = None
    is_certain: bool = True
    """False for a guess, as from "71M", or from "newborn" with no age."""

    @property
    def is_newborn(self) -> bool:
        return self.age is not None and self.age < 29 / 365

    def over(self, stated: "Patient") -> "Patient":
        """These given facts, with the gaps filled from what the note has `stated`."""
        if self.age is None and self.sex is None:
            return stated
        if not stated.is_certain and self.sex and stated.sex not in (None, self.sex):
            stated = Patient()  # the guess was about someone else
        age = self.age
        if age is None or (stated.age is not None and int(stated.age) == age):  # "3 weeks old" says more than 0 years
            age = stated.age
        elif age == 0:
            age = _UNDER_A_YEAR
        return Patient(age, self.sex or stated.sex)


def _is_bare(age: re.Match[str]) -> bool:
    """Whether the age has no unit, as in "71M"."""
    return age[0].rstrip(" -").isdigit()


def read_patient(lower: str) -> Patient:
    opening = lower[:_OPENING]
    introductions = (
        match
        for match in _AGE.finditer(opening)
        if not _SOMEONE_ELSE.search(opening, max(0, match.start() - 16), match.start())
        and not _NOT_THE_PATIENT.match(opening, match.end())
        and not (_is_bare(match) and _MEASURED.search(opening, max(0, match.start() - 24), match.start()))
    )
    stated = next(introductions, None) or _AGE_FIELD.search(opening)
    sex: Sex | None = None
    if field := _SEX_FIELD.search(opening):
        sex = "female" if field[1] == "f" else "male"
    elif stated and (word := _SEX_WORD.match(opening, stated.end())):
        sex = "female" if word[1] else "male"
    if "transgender" in opening:
        sex = None
    if stated:
        return Patient(int(stated[1]) / _PER_YEAR.get(stated[2], 1), sex, not _is_bare(stated))
    return Patient(0, sex, False) if _NEWBORN.match(opening) else Patient(None, sex)
