"""The systems of an evaluation: saved predictions, and models and strategies that are run for it."""

import re
import time
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Any

from treecoder.corpus import Notes, Prediction, read_predictions
from treecoder.corpus.predictions import from_result
from treecoder.errors import InputError
from treecoder.runs.destination import check_destination
from treecoder.storage import private_folder, private_opener
from treecoder.terminal import progress, say

System = dict[str, Prediction]


def read_systems(paths: Sequence[Path]) -> dict[str, System]:
    """Each file's predictions, under the shortest kind of name that tells the files apart."""
    namings = (
        [path.stem for path in paths],
        list(map(str, paths)),
        [f"{path} ({number})" for number, path in enumerate(paths, 1)],
    )
    names = next(names for names in namings if len(set(names)) == len(paths))
    return dict(zip(names, map(read_predictions, paths), strict=True))


def run_systems(
    notes: Notes,
    models: Sequence[str],
    strategies: Sequence[str],
    settings: dict[str, Any],
    *,
    is_mimic: bool = False,
    allow_remote: bool = False,
    save: Path | None = None,
    jobs: int | None = None,
) -> dict[str, System]:
    """Code the notes with every model under every strategy. Whatever would be refused is refused before any run."""
    from treecoder.settings import checked_settings

    runs = {
        f"{model} {strategy}": {"trace": True, **settings, "model": model, "strategy": strategy}
        for model, strategy in product(models, strategies)
    }
    is_mimic = is_mimic or notes.is_mimic
    hosts = {name: check_destination(checked_settings(run), is_mimic, allow_remote) for name, run in runs.items()}
    files = {name: private_folder(save) / (re.sub(r"[^\w.]+", "-", name) + ".jsonl") for name in runs} if save else {}
    for file in filter(Path.exists, files.values()):
        raise InputError(f"{file} exists. Score it with --pred, or save to another folder.")
    total = len(notes.ids())
    if not total:
        raise InputError("None of the notes has an id that is in the gold.")
    systems = {}
    for name, run in runs.items():
        say(f"{name}: {total:,} notes" + (f", sent to {hosts[name]}" if hosts[name] else ""))
        systems[name] = _run(notes, total, run, files.get(name), jobs)
    return systems


def _run(notes: Notes, total: int, settings: dict[str, Any], path: Path | None, jobs: int | None) -> System:
    from treecoder.coder import Coder

    coder, system = Coder(**settings), {}
    start = time.perf_counter()
    with open(path, "x", encoding="utf-8", opener=private_opener) if path else nullcontext() as file:
        for result in progress(coder.stream(notes, jobs=jobs), "Coding", total):
            system[str(result.id)] = from_result(result.model_dump())
            if file:
                print(result.model_dump_json(), file=file, flush=True)
    seconds = (time.perf_counter() - start) / total
    return {id: found._replace(usage={**(found.usage or {}), "seconds": seconds}) for id, found in system.items()}
