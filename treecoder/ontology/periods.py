"""When a release is in force. A fiscal year starts on the 1 October before it, and may be updated on 1 April."""

import re
from datetime import date
from typing import NamedTuple


class Period(NamedTuple):
    first: date
    last: date

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last


def fiscal_year(day: date) -> int:
    return day.year + (day.month >= 10)


def period_named(edition: str) -> Period | None:
    """`2026` is that fiscal year, and `2026-04` its second half."""
    match = re.fullmatch(r"(?i)(?:fy)?([12]\d{3})(-04)?", edition)
    if not match:
        return None
    year = int(match[1])
    return Period(date(year, 4, 1) if match[2] else date(year - 1, 10, 1), date(year, 9, 30))
