"""Inpatient records whose labels say what arose after admission."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

NOTES = Path(__file__).parent / "notes"


class Stay(NamedTuple):
    id: str
    given: dict
    """The keywords of `Coder.code`."""
    labels: list[dict]

    def label_of(self, code: str) -> dict | None:
        return next((label for label in self.labels if code in label["codes"]), None)


def summaries(paths: Iterable[Path]) -> Iterator[Stay]:
    """The inpatient notes among some in MTSamples' format."""
    for row in _rows(paths):
        if row["profile"] == "inpatient" and all("after_admission" in label for label in row["labels"]):
            yield Stay(row["id"], {"text": row["text"]}, row["labels"])


def encounters(split: str) -> Iterator[Stay]:
    """The model-written stays of several documents."""
    for row in _rows([NOTES / f"stays/{split}.jsonl"]):
        labels = [label | {"after_admission": label["poa"] == "N"} for label in row["labels"]]
        yield Stay(row["id"], {name: row[name] for name in ("documents", "age", "sex")}, labels)


def _rows(paths: Iterable[Path]) -> Iterator[dict]:
    return (json.loads(line) for path in sorted(paths) for line in path.read_text("utf-8").splitlines())
