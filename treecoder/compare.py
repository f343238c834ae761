"""The systems of an evaluation: saved predictions, and models and strategies that are run for it."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Any

from treecoder.corpus import Notes, Prediction, read_predictions
from treecoder.corpus.notes import some
from treecoder.corpus.predictions import from_result
from treecoder.errors import InputError
from treecoder.profiles import PROFILES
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
    profiles: Mapping[str, str] | None = None,
    is_mimic: bool = False,
    allow_remote: bool = False,
    save: Path | None = None,
    jobs: int | None = None,
) -> dict[str, System]:
    """Code the notes with every model under every strategy. Whatever would be refused is refused before any run.

    Unless the settings name a profile, a note in `profiles` is coded under its own.
    """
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
    ids = notes.ids()
    if not ids:
        raise InputError("None of the notes has an id that is in the gold.")
    own = {} if "profile" in settings else profiles or {}
    if unknown := [id for id in ids if id in own and own[id] not in PROFILES]:
        raise InputError(
            f"The gold's profile is none of {', '.join(PROFILES)} for these notes: {some(unknown)}. "
            "Correct it, or give --profile."
        )
    by_profile: dict[str | None, set[str]] = {}
    for id in ids:
        by_profile.setdefault(own.get(id), set()).add(id)
    systems = {}
    for name, run in runs.items():
        say(f"{name}: {len(ids):,} notes" + (f", sent to {hosts[name]}" if hosts[name] else ""))
        systems[name] = _run(notes, by_profile, run, files.get(name), jobs, allow_remote)
    return systems


def _run(
    notes: Notes,
    by_profile: dict[str | None, set[str]],
    settings: dict[str, Any],
    path: Path | None,
    jobs: int | None,
    allow_remote: bool,
) -> System:
    from treecoder.coder import Coder
    from treecoder.models.spending import Spending

    system: System = {}
    seconds, spent = 0.0, Spending()
    for profile, ids in by_profile.items():
        coder = Coder(**(settings | {"profile": profile} if profile else settings))
        if coder.model:
            coder.model.meter.add(spent)  # a cap holds for the whole run
        start = time.perf_counter()
        results = coder.stream((note for note in notes if note.id in ids), jobs=jobs, allow_remote=allow_remote)
        mode = "a" if system else "x"
        with open(path, mode, encoding="utf-8", opener=private_opener) if path else nullcontext() as file:
            for result in progress(results, "Coding", len(ids)):
                system[str(result.id)] = from_result(result.model_dump())
                if file:
                    print(result.model_dump_json(), file=file, flush=True)
        seconds += time.perf_counter() - start
        spent = coder.model.meter.spent if coder.model else spent
        del coder  # frees a local model before the next is loaded
    usage = {"seconds": seconds / len(system)}
    return {id: found._replace(usage=(found.usage or {}) | usage) for id, found in system.items()}
