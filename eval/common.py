"""What the benchmark scripts share: the --data flag, Markdown tables, and a measured child process."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from treecoder import Result
from treecoder.corpus import Prediction
from treecoder.corpus.predictions import from_result
from treecoder.corpus.spelling import ICD10, Spelling
from treecoder.evaluation.summary import SystemScores

MICRO_COLUMNS = ("Precision", "Recall", "Micro-F1", "95% interval")


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the command and its workers."""
    megabytes: float
    """The peak of its largest process. A child's peak starts at its parent's, so measure before loading a model."""
    output: str


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data; see docs/benchmarks.md")
    return parser


def print_row(*cells: object) -> None:
    """Floats get three decimals."""
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_heading(*columns: str) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|")


def micro_cells(system: SystemScores) -> tuple[float, float, float, str]:
    """The cells under `MICRO_COLUMNS`."""
    low, high = system.intervals["micro_f1"]
    return system.micro_precision, system.micro_recall, system.micro_f1, f"{low:.3f} to {high:.3f}"


def predictions(results: Mapping[str, Result], spelling: Spelling = ICD10) -> dict[str, Prediction]:
    return {id: from_result(result.model_dump(), spelling) for id, result in results.items()}


def treecoder(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "treecoder", *map(str, arguments)]


def measure(command: list[str], **variables: str) -> Measured:
    """Run a command, with these added to its environment."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(
            command, stdout=output, stderr=subprocess.PIPE, text=True, env=os.environ | variables
        ) as child:
            errors = child.stderr.read()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"{' '.join(command)} failed, so there are no figures:\n{errors}")
        output.seek(0)
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())
