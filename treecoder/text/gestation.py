"""The stage of a pregnancy, where the note states it."""

import re
from typing import NamedTuple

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
"""Words that date the following weeks to an earlier or a later day."""
_DELIVERY = re.compile(
    r"(?:^|(?:diagnos[ie]s|assessment|impression|procedures?|performed): +(?:1\. )?)"
    r"(?:(?:normal|spontaneous|term|preterm|vaginal|cesarean|primary|repeat|\w+-assisted) ){0,4}"
    r"(?:delivery|n?svd|c-section|section),? $"
)
"""Words that make a following "at 39 weeks" the delivery that the note is about."""
_ANY_WEEKS = re.compile(r"\d(?:th|st|nd|rd|[ -]plus|\+)?[ -]?w|\d/7")
_TRIMESTER = re.compile(
    r"\b(?:(first|1st) trimester|(second|2nd) trimester"
    r"|((?:third|3rd) trimester|(?<!-)term (?:intrauterine )?(?:pregnancy|iup)|(?:pregnancy|iup) at term))"
)
_INCIDENTAL = re.compile(
    r"incidental(?:ly)? pregnan|pregnan\w+,? (?:state,? |is )?incidental|not affecting (?:the|her) pregn"
)


class Gestation(NamedTuple):
    weeks: int | None
    span: tuple[int, int] | None
    """Where the note gives the weeks."""
    trimester: int | None
    is_incidental: bool
    """Whether the provider says that the pregnancy has no bearing on the encounter."""
    shows_pregnancy: bool = False
    """Whether the weeks prove a pregnancy. A bare "at 12 weeks" does not, nor do those of the patient's own birth."""
    is_delivery: bool = False
    """Whether the weeks are given as those of a delivery."""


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
