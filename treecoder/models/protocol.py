"""What a judge asks of a model. Nothing here knows of ICD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel

from treecoder.models.spending import Meter
from treecoder.result import Usage

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class Prompt:
    """Sent in this order. `system` and `note` are the same for all of a note's questions, so they are read once."""

    system: str
    note: str
    task: str


@dataclass(frozen=True)
class Reply(Generic[T]):
    answer: T
    usage: Usage
    """What the answer first cost, cached or not."""


class Model(Protocol):
    """Both methods are safe across threads, go through the cache, and finish every request before they raise."""

    fingerprint: str
    """The endpoint and name, or the file's content, and each option that can change an answer."""

    family: str
    """The folder of prompts that suits it: `gpt` or `llama`."""

    gives_logits: bool
    """Whether `weigh` works."""

    host: str | None
    """Where notes are sent, or None if they stay in this process."""

    concurrency: int
    """How many requests it serves at once, over all threads."""

    fails_together: bool
    """Whether a fatal error also ends the requests of other notes, as suits a run but not a service."""

    meter: Meter
    """What it has spent since it was loaded."""

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        """Answer each prompt with JSON of that shape. An answer that does not validate is never stored."""
        ...

    def weigh(self, requests: Sequence[tuple[Prompt, Sequence[str]]]) -> list[Reply[list[float]]]:
        """For each prompt, the probability of "yes" against "no" when its answer opens with each item."""
        ...

    def interrupt(self) -> None:
        """Give up the requests that are still waiting. Those already sent finish and are stored."""
        ...
