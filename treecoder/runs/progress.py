"""A run's progress on standard error: a bar in a terminal, and a line a minute in a log."""

import sys
import time
from shutil import get_terminal_size
from typing import TYPE_CHECKING

from treecoder.runs.run import Summary

if TYPE_CHECKING:
    from treecoder.coder import Coder

_QUIET_SECONDS = 1
"""A run that is shorter than this shows no bar."""


class Progress:
    def __init__(self, coder: "Coder") -> None:
        self._model = coder.model
        self._interval = 0.2 if sys.stderr.isatty() else 60
        self._start = time.monotonic()
        self._due = self._start + max(self._interval, _QUIET_SECONDS)
        self._width = 0

    def show(self, summary: Summary) -> None:
        if (now := time.monotonic()) < self._due:
            return
        from tqdm import tqdm

        self._due = now + self._interval
        facts = [f"{summary.failed:,} failed"] if summary.failed else []
        if self._model:
            facts.append(f"{self._model.meter.spent.input_tokens + self._model.meter.spent.output_tokens:,} tokens")
        line = tqdm.format_meter(
            summary.done,
            summary.notes,
            now - self._start,
            ncols=get_terminal_size().columns - 1 if sys.stderr.isatty() else 0,
            unit=" notes",
            postfix=", ".join(facts),
            initial=summary.kept,
        )
        self.clear()
        if sys.stderr.isatty():
            self._width = len(line)
        print(line, end="" if self._width else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Erase the bar, so that other output can take its line."""
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
