"""The age, sex and date that come with a note, as people type them. No error repeats a value: it may identify."""

import re
from datetime import date, datetime, timedelta

from treecoder.errors import InputError
from treecoder.text.patient import Patient, Sex

OLDEST = 130

_MISSING = {
    *("", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "nil", "none", "undefined", "\\n"),
    *("null", "(null)", "<null>", "[null]", "#n/a", "#null!", "#name?", "#ref!", "#value!", "#div/0!", "#num!"),
}
_UNKNOWN = {"u", "un", "unk", "unknown", "?", "not known", "not recorded", "not stated", "unspecified"}
_SEXES: dict[str, Sex | None] = {
    **dict.fromkeys(("f", "female", "woman", "girl"), "female"),
    **dict.fromkeys(("m", "male", "man", "boy"), "male"),
    **dict.fromkeys(("o", "other", "x", "intersex", "nonbinary", "non-binary", "undifferentiated", "declined")),
}
_AGE_PART = (
    r"(\d{1,5}(?:[.,]\d+)?|\.\d+)\+?[ -]*(?:(y)(?:ear|r)?|(m)(?:onth|th|o)?|(w)(?:eek|k)?|(d)(?:ay)?|(h)(?:our|r)?)?s?"
)
_AGE_ENDING = r"[ ./-]*(?:old|o|of age)?\.?$"
_PER_YEAR = {None: 1, "y": 1, "m": 12, "w": 52, "d": 365, "h": 365 * 24}
_FIRST_HOUR = 1 / _PER_YEAR["h"]
_LONGEST_VALUE = 60
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def is_missing(cell: object) -> bool:
    """Whether this is how a database, a data frame or a spreadsheet writes that there is no value."""
    return str(cell).strip().lower() in _MISSING


def given_patient(age: object, sex: object) -> Patient:
    return Patient(_age(_typed(age)), _sex(_typed(sex)))


def possible_days(value: object) -> list[date]:
    """The earliest and the latest day that a date can mean. They differ for 03/04/2026, or for a month alone."""
    days = [time.date() for time in possible_times(value)]
    return sorted({min(days), max(days)}) if days else []


def possible_times(value: object) -> list[datetime]:
    """Four readings: month first and day first with missing parts set early, then both with them set late."""
    typed = _typed(value)
    if not typed:
        return []
    if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", typed):  # a spreadsheet's count of days, once the cell's format is lost
        return [_SPREADSHEET_EPOCH + timedelta(float(typed))] * 4
    from dateutil.parser import parse

    typed = re.sub(r"(?<=[a-z]\d{4}):", " ", typed).upper()  # SAS writes 30SEP2026:00:00; a time zone needs capitals
    try:
        times = [
            parse(typed, default=blank, dayfirst=is_day_first, ignoretz=True)
            for blank in (datetime(2000, 1, 1), datetime(2004, 12, 28))  # these fill in whatever is left out
            for is_day_first in (False, not re.match(r"\d{4}", typed))
        ]
        if times[0].year == times[2].year:
            return times
    except (ValueError, ArithmeticError):
        pass
    raise InputError("The date cannot be read. Write it as year-month-day, such as 2026-10-31.")


def _typed(value: object) -> str:
    """In lower case, and empty for a value that is not known."""
    typed = " ".join(str(value)[:_LONGEST_VALUE].lower().split()).lstrip("'")
    if re.fullmatch(r"\d([.,]\d+)?e[+-]\d\d", typed):  # a spreadsheet's scientific format
        typed = str(float(typed.replace(",", ".")))
    typed = typed.removesuffix(".0")
    return "" if is_missing(typed) or typed in _UNKNOWN else typed


def _sex(typed: str) -> Sex | None:
    typed = typed.removesuffix(".")
    if typed and typed not in _SEXES:
        why = " A number is not read, since 1 is male in some tables and female in others." * typed.isdigit()
        raise InputError(f"The sex must be female, male or unknown, or F, M or U.{why}")
    return _SEXES.get(typed)


def _age(typed: str) -> float | None:
    """The age in years. A newborn's is kept above 0, since a plain 0 means any infant."""
    if not typed:
        return None
    if typed in ("newborn", "neonate", "nb"):
        return _FIRST_HOUR
    # De-identified tables give the oldest as ">89" or "90+".
    parts = re.sub(_AGE_ENDING, "", re.sub(r"^(?:>=?|≥) ?", "", typed), count=1)
    # "45M" is likelier a man than 45 months.
    if re.fullmatch(rf"{_AGE_PART}(?:(?<=[a-z])[ ,]*(?:and )?(?=.*[a-z]$){_AGE_PART})?", parts) and not re.fullmatch(
        r"(1[3-9]|[2-9]\d) ?m", parts
    ):
        found = [
            (float(number.replace(",", ".")), "".join(unit) or None) for number, *unit in re.findall(_AGE_PART, parts)
        ]
        years = sum(number / _PER_YEAR[unit] for number, unit in found)
        if years < OLDEST:
            return years or (0 if found[-1][1] in (None, "y") else _FIRST_HOUR)
    raise InputError(f"The age must be a number of years below {OLDEST}, or have its unit: 3 months, 2 weeks, 5 days.")
