"""The patient's age, sex and stage of pregnancy, where the note states them."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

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
"""Before a number with a bare F or M, these make it degrees, metres or a gauge."""
_NOT_THE_PATIENT = re.compile(r" *(?:son|daughter|child|brother|sister|mother|father|wound|injury|fracture|scar)")
_NEWBORN = re.compile(
    r"\W*(?:(?!deliver|her |mother)[\w-]+[^\w-]+){0,3}?"
    r"(?:newborn|neonate|nicu|nursery|baby (?:boy|girl)|term (?:\w+ )?infant)\b"
    r"|(?:(?!deliver).){0,120}?\b(?:infant|baby|newborn|neonate)\b[^.]{0,30} born "
    r"|(?:(?!deliver).){0,300}?\b(?:the|this) (?:baby|infant|newborn|neonate) is an?\b"
)
_DAYS = r"(?:th|st|nd|rd)?(?:[ -]+(?:and[ -]|& )?\d/[27](?:ths?)?|\.\d| ?\+(?: ?\d(?:/7)?)?|[ -]plus(?: \d)?)?"
_WEEKS = re.compile(
    r"\b(?:(?:ega|ga|gw|(?:gestational|sonographic) age|pregnant|pregnancy|gestation|iup)\W{1,3}"
    r"(?:(?:by \w+|is|of|at|about|approximately|term)\W{1,2}){0,3}"
    r"|(?:g ?\d\d?\W{0,2}p ?\d|para \d|(?:primi|multi)gravida)[\d-]*,? (?:[a-z-]+,? ){0,4}?at (?:approximately )?"
    r"|(?P<bare>at (?!\d\d? ?w\d|[^.]{0,24}(?:gestation|pregnan))))"
    rf"([1-4]?\d){_DAYS}[ -]?(?:w\dd?|\d/7|weeks?|wks?)\b(?! (?:ago|post|after|of age))"
    rf"|(?<![\w/.])([1-4]?\d)(?: ?w\dd?|{_DAYS}[ -]?(?:weeks?|wks?)['’]?(?:,? (?:and )?\d days?['’]?)?,? "
    r"(?:of |estimated )?(?:gestation\w*|pregnan\w+|intrauterine|ega|ga\b|iup|premat\w*"
    r"|preterm|preemie|along|by (?:dates|lmp)))"
)
_OWN_BIRTH = re.compile(
    r"\b(?:born|ex-|former|product of|preemie|premature (?!labor|rupt)|(?:pre)?term (?:infant|baby))"
)
_OTHER_TIME = re.compile(
    r"\b(?:(?:prior|previous|last|first|earlier) (?:[\w-]+ )?(?:pregnancy|delivery|birth|baby|child|loss)"
    r"|ultrasound|sonogram|scan|diagnosed|transfer\w*|since|until|will|plan\w*|scheduled)\b"
    r"(?: (?!(?:now|today|is|presents|shows?|showed|with)\b)[\w-]+){0,4} $"
)
"""Before weeks, these make them those of an earlier or a later day."""
_DELIVERY = re.compile(
    r"(?:^|(?:diagnos[ie]s|assessment|impression|procedures?|performed): +(?:1\. )?)"
    r"(?:(?:normal|spontaneous|term|preterm|vaginal|cesarean|primary|repeat|\w+-assisted) ){0,4}"
    r"(?:delivery|n?svd|c-section|section),? $"
)
"""Before "at 39 weeks", a delivery that the note is about."""
_ANY_WEEKS = re.compile(r"\d(?:th|st|nd|rd|[ -]plus|\+)?[ -]?w|\d/7")
_TRIMESTER = re.compile(
    r"\b(?:(first|1st) trimester|(second|2nd) trimester"
    r"|((?:third|3rd) trimester|(?<!-)term (?:intrauterine )?(?:pregnancy|iup)|(?:pregnancy|iup) at term))"
)
_INCIDENTAL = re.compile(
    r"incidental(?:ly)? pregnan|pregnan\w+,? (?:state,? |is )?incidental|not affecting (?:the|her) pregn"
)
_PER_YEAR = {"month": 12, "mo": 12, "week": 52, "wk": 52, "day": 365}
_UNDER_A_YEAR = 0.5
"""An age of 0 in whole years does not make a newborn."""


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
        """What was given with a note, filled in from what the note states."""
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


class Gestation(NamedTuple):
    weeks: int | None
    span: tuple[int, int] | None
    """Where the note gives the weeks."""
    trimester: int | None
    is_incidental: bool
    """The provider says that the pregnancy has no bearing on the encounter."""
    shows_pregnancy: bool = False
    """A bare "at 12 weeks" does not, nor do the weeks at which the patient was born."""
    is_delivery: bool = False
    """They are given as those of a delivery."""


def read_gestation(lower: str) -> Gestation:
    is_incidental = bool(_INCIDENTAL.search(lower))
    found = _WEEKS.finditer(lower) if _ANY_WEEKS.search(lower) else ()
    stated = min(found, key=lambda each: (_follows(_OTHER_TIME, each), bool(each["bare"])), default=None)
    if stated and (weeks := int(stated[2] or stated[3])):
        is_own = _OWN_BIRTH.search(lower, max(0, stated.start() - 40), stated.end() + 20)
        is_delivery = not is_own and _follows(_DELIVERY, stated)
        shows_pregnancy = is_delivery or not (stated["bare"] or is_own)
        return Gestation(weeks, stated.span(), min(1 + weeks // 14, 3), is_incidental, shows_pregnancy, is_delivery)
    named = _TRIMESTER.search(lower)
    return Gestation(None, None, named and named.lastindex, is_incidental)


def _follows(words: re.Pattern[str], weeks: re.Match[str]) -> bool:
    return bool(words.search(weeks.string, max(0, weeks.start() - 80), weeks.start()))


def _is_bare(age: re.Match[str]) -> bool:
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
