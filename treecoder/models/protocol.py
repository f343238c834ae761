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
    """A request's three parts, in the order in which they are sent.

    `system` and `note` are the same for all of a note's questions, so a server can read them once and reuse them.
    """

    system: str
    note: str
    task: str


@dataclass(frozen=True)
class Reply(Generic[T]):
    answer: T
    usage: Usage
    """What the answer cost when it was first fetched, even if it now comes from the cache."""


class Model(Protocol):
    """An LLM as a judge sees it.

    `generate` and `weigh` are thread-safe and use the cache. If a request fails, they finish the others before raising.
    """

    fingerprint: str
    """Names the model in cache keys: its server and name, or its file's hash, and each option that affects answers."""

    family: str
    """The folder of prompts that suits the model: `gpt` or `llama`."""

    gives_logits: bool
    """Whether `weigh` works."""

    host: str | None
    """Where notes are sent, or None if they stay in this process."""

    concurrency: int
    """How many requests the model serves at once, over all threads."""

    fails_together: bool
    """Whether a fatal error also ends the requests of other notes, as suits a run but not a service."""

    meter: Meter
    """What the model has spent since it was loaded."""

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        """Answer each prompt with JSON of that shape. An answer that does not validate is never stored."""
        ...

    def weigh(self, requests: Sequence[tuple[Prompt, Sequence[str]]]) -> list[Reply[list[float]]]:
        """For each prompt, the probability of "yes" against "no" when its answer opens with each item."""
        ...

    def interrupt(self) -> None:
        """Give up the requests that are still waiting. Those already sent finish and are stored."""
        ...
