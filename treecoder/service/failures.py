"""What a caller is told when there is no result, and what is logged. Neither quotes a note."""

import logging
from collections.abc import Mapping, Sequence
from traceback import extract_tb
from typing import Any, NamedTuple

from treecoder.errors import AnswerError, InputError, SettingsError, SpendingCapError, TreecoderError

log = logging.getLogger("treecoder.service")

_MOST_FAULTS = 5


class Refusal(NamedTuple):
    status: int
    message: str
    logged: str | None = None
    """What only the operator is told, since it may name this machine's files or the model's address."""


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


def refusal_for(error: Exception) -> Refusal:
    match error:
        case RefusalError():
            return Refusal(error.status, error.message)
        case InputError() | SettingsError():
            return Refusal(422, str(error))
        case AnswerError():
            return Refusal(502, str(error))
        case SpendingCapError():
            return Refusal(503, "The service has spent what it was allowed.", str(error))
        case TreecoderError():
            return Refusal(503, "The model, or a file that it needs, cannot be used. The log says why.", str(error))
    # Any other error's message may quote the note.
    places = ", ".join(f"{frame.filename}:{frame.lineno}" for frame in extract_tb(error.__traceback__))
    return Refusal(500, "The service failed on this request. The log says where.", f"{type(error).__name__}: {places}")


def invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors without their input."""
    return " ".join(dict.fromkeys(map(_sentence, faults[:_MOST_FAULTS])))


def _sentence(fault: Mapping[str, Any]) -> str:
    source, *place = fault["loc"]
    words = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "json_invalid":
        return f"The body is not JSON, from character {place[0]}."
    return f"{'.'.join(map(str, place)) or source}: {words}."
