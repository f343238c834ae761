"""Counts what a model newly spends, and stops it at the user's cap."""

import threading
from dataclasses import astuple, dataclass

from treecoder.errors import SpendingCapError
from treecoder.settings import Settings

CACHE_WRITE_SURCHARGE = 0.25
"""The extra price of a token that is written to the server's prompt cache, as a share of the input price."""


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The input tokens that were served from the prompt cache."""
    cache_write_tokens: int = 0
    """The input tokens that were written to the prompt cache, at a surcharge."""

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def dollars(self, settings: Settings) -> float | None:
        """The cost at the user's prices, or None without them."""
        if settings.price_input is None or settings.price_output is None:
            return None
        price_cached = settings.price_input if settings.price_cached is None else settings.price_cached
        fresh = self.input_tokens - self.cached_tokens + CACHE_WRITE_SURCHARGE * self.cache_write_tokens
        reading = fresh * settings.price_input + self.cached_tokens * price_cached
        return (reading + self.output_tokens * settings.price_output) / 1e6


class Meter:
    """Counts every attempt, failed ones too. Safe across threads."""

    def __init__(self, settings: Settings) -> None:
        self.spent = Spending()
        self._settings = settings
        self._lock = threading.Lock()

    @property
    def dollars(self) -> float | None:
        return self.spent.dollars(self._settings)

    def start_call(self) -> None:
        """Count a call that is about to be made, or refuse it if a cap has been reached."""
        with self._lock:
            for unit, cap, used in (
                ("calls", self._settings.cap_calls, self.spent.calls),
                ("tokens", self._settings.cap_tokens, self.spent.input_tokens + self.spent.output_tokens),
                ("dollars", self._settings.cap_dollars, self.dollars or 0),
            ):
                if cap is not None and used >= cap:
                    raise SpendingCapError(f"Stopped at --cap-{unit} {cap}. Run the same command again to go on.")
            self.spent += Spending(calls=1)

    def add(self, tokens: Spending) -> None:
        with self._lock:
            self.spent += tokens
