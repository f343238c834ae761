"""The release that a note's date picks."""

from collections.abc import Sequence
from datetime import date

from treecoder.errors import InputError
from treecoder.ontology import release_in_force
from treecoder.ontology.releases import period_of


def release_for(days: Sequence[date], chosen: str | None) -> str:
    """The release in force on all the `days` that a date can mean. If the user has `chosen` one, it must be that."""
    outcomes = [_release_or_error(day, chosen) for day in days]
    if len({outcome if isinstance(outcome, str) else None for outcome in outcomes}) > 1:
        raise InputError(
            "The date is ambiguous, and its readings fall under different releases. "
            "Write it as year-month-day, such as 2026-10-31."
        )
    if isinstance(outcomes[0], InputError):
        raise outcomes[0]
    return outcomes[0]


def _release_or_error(day: date, chosen: str | None) -> str | InputError:
    if chosen is None:
        try:
            return release_in_force(day)
        except InputError as error:
            return error
    period = period_of(chosen)
    if period and period.covers(day):
        return chosen
    return InputError(f"Release {chosen} was not in force on the note's date. Leave out --release, or the date.")
