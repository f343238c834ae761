"""The systems of an evaluation: saved predictions, and settings that are run for it."""

import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from treecoder.corpus import Gold, Notes, Prediction, read_predictions
from treecoder.corpus.notes import some
from treecoder.corpus.predictions import from_result
from treecoder.errors import InputError, SettingsError
from treecoder.profiles import PROFILES
from treecoder.runs import Run
from treecoder.runs.destination import check_destination
from treecoder.runs.journal import not_ours
from treecoder.runs.progress import Progress
from treecoder.runs.settings_file import read_toml, settings_in
from treecoder.settings import FOR_AN_LLM, Settings, checked_settings
from treecoder.storage import private_folder, replacing
from treecoder.terminal import printable, say

System = dict[str, Prediction]
Keywords = dict[str, Any]
Plan = dict[str, Path | Keywords]
"""By name, each system's saved predictions or the settings to run it with."""


def plan_systems(
    saved: Sequence[Path], file: Path | None, models: Sequence[str], strategies: Sequence[str], shared: Keywords
) -> Plan:
    """The saved predictions, a file's systems, and each model under each strategy. A system's own settings win."""
    systems: list[tuple[str, Path | Keywords]] = list(zip(_file_names(saved), saved, strict=True))
    if file:
        tables = read_toml(file)
        shared = (
            settings_in({key: value for key, value in tables.items() if not isinstance(value, dict)}, file) | shared
        )
        systems += [(name, _system_in(table, file)) for name, table in tables.items() if isinstance(table, dict)]
    if models or strategies:
        model, strategy = (Settings.model_fields[name].default for name in ("model", "strategy"))
        pairs = list(dict.fromkeys(product(models or [model], strategies or [strategy])))
        if len(set(models)) > 1:
            pairs = [pair for pair in pairs if pair != ("builtin", "direct")]
        systems += [(f"{model} {strategy}", {"model": model, "strategy": strategy}) for model, strategy in pairs]
    if not systems:
        raise SettingsError("Give saved predictions with --pred, a model to run with --model, or tables in --systems.")
    plan = dict(systems)
    runs = runs_of(plan)
    if len(plan) < len(systems) or len({_slug(name).lower() for name in runs}) < len(runs):
        raise SettingsError("Two systems have the same name, apart from letter case and punctuation. Rename one.")
    return plan | _with_shared(runs, shared)


def runs_of(plan: Plan) -> dict[str, Keywords]:
    return {name: system for name, system in plan.items() if isinstance(system, dict)}


def read_systems(plan: Plan, gold: Gold) -> dict[str, System]:
    return {name: read_predictions(path, gold.spelling) for name, path in plan.items() if isinstance(path, Path)}


def _file_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem if the stems all differ, or else its path, numbered if need be."""
    namings = (
        [path.stem for path in paths],
        list(map(str, paths)),
        [f"{path} ({number})" for number, path in enumerate(paths, 1)],
    )
    return next(names for names in namings if len(set(names)) == len(paths))


def _system_in(table: dict[str, Any], file: Path) -> Path | Keywords:
    if any(isinstance(value, dict) for value in table.values()):
        raise SettingsError(f'{file}: put a name that has a dot in quotes, as in ["GPT-4.1"].')
    if "pred" not in table:
        return settings_in(table, file)
    if len(table) > 1 or not isinstance(table["pred"], str):
        raise SettingsError(f'{file}: a system with pred = "FILE" is not run, and takes no settings.')
    return file.parent / Path(table["pred"]).expanduser()


def _with_shared(runs: Mapping[str, Keywords], shared: Keywords) -> dict[str, Keywords]:
    """Beside an LLM, `builtin` passes over the shared settings that only an LLM takes."""
    whole = {name: shared | run for name, run in runs.items()}
    llms = {name: run for name, run in whole.items() if run.get("model", "builtin") != "builtin"}
    for name in whole.keys() - llms.keys() if llms else ():
        whole[name] = {key: value for key, value in shared.items() if key not in FOR_AN_LLM} | runs[name]
    if "requests" in shared and len({str((run["model"], run.get("base_url"))) for run in llms.values()}) > 1:
        for name, run in llms.items():  # a folder of requests serves one model
            run["requests"] = runs[name].get("requests", Path(shared["requests"], _slug(name)))
    return whole


def _slug(name: str) -> str:
    return re.sub(r"[^\w.]+", "-", name)


def run_systems(
    notes: Notes,
    runs: Mapping[str, Keywords],
    gold: Gold,
    *,
    allow_remote: bool = False,
    save: Path | None = None,
    jobs: int | None = None,
) -> dict[str, System]:
    """Code the notes under each run's settings, for the gold's system and kind. Runs in `save` resume.

    Unless the settings name a profile, a note is coded under the gold's. Whatever the settings or the guard on MIMIC
    would refuse is refused before any run.
    """
    needed = {"system": "icd9"} if gold.system == "icd9" else {}
    runs = {
        name: {"trace": True, "procedures": gold.kind != "diagnoses", **needed, **run} for name, run in runs.items()
    }
    is_mimic = gold.is_mimic or notes.is_mimic
    hosts = {name: check_destination(checked_settings(run), is_mimic, allow_remote) for name, run in runs.items()}
    ids = notes.ids()
    if not ids:
        raise InputError("None of the notes has an id that is in the gold.")
    profiles = {name: _by_profile(ids, {} if "profile" in run else gold.profiles) for name, run in runs.items()}
    systems = {}
    for name, run in runs.items():
        is_sent = hosts[name] and not run.get("requests")
        say(f"{printable(name)}: {len(ids):,} notes" + (f", sent to {hosts[name]}" if is_sent else ""))
        parts = {profile: notes.among(own) for profile, own in profiles[name].items()}
        file = save and private_folder(save) / f"{_slug(name)}.jsonl"
        systems[name] = _run(parts, run, gold, file, jobs, allow_remote)
    return systems


def _by_profile(ids: Sequence[str], profiles: Mapping[str, str]) -> dict[str | None, set[str]]:
    if unknown := [id for id in ids if id in profiles and profiles[id] not in PROFILES]:
        raise InputError(
            f"The gold's profile is none of {', '.join(PROFILES)} for these notes: {some(unknown)}. "
            "Correct it, or give --profile."
        )
    groups: dict[str | None, set[str]] = {}
    for id in ids:
        groups.setdefault(profiles.get(id), set()).add(id)
    return groups


def _run(
    parts: Mapping[str | None, Notes],
    settings: Keywords,
    gold: Gold,
    file: Path | None,
    jobs: int | None,
    allow_remote: bool,
) -> System:
    from treecoder.coder import Coder
    from treecoder.models.spending import Spending

    system: System = {}
    seconds, coded, spent = 0.0, 0, Spending()
    with _journals(file, list(parts)) as journals:
        for (profile, notes), journal in zip(parts.items(), journals, strict=True):
            coder = Coder(**(settings | {"profile": profile} if profile else settings))
            if coder.model:
                coder.model.meter.add(spent)  # a cap holds for the whole run
            start, progress = time.perf_counter(), Progress(coder)
            job = Run(coder, notes, jobs=jobs, allow_remote=allow_remote, on_progress=progress.show)
            try:
                if journal:
                    job.save(journal)
                    system |= read_predictions(journal, gold.spelling)
                else:
                    system |= {str(each.id): from_result(each.model_dump(), gold.spelling) for each in job.results()}
            finally:
                progress.clear()
            seconds, coded = seconds + time.perf_counter() - start, coded + job.summary.done - job.summary.kept
            spent = coder.model.meter.spent if coder.model else spent
            del coder, job, progress  # frees a local model before the next is loaded
    # A resumed run, or one from request files, did not do its work in this time.
    usage = {"seconds": seconds / coded} if coded == len(system) and not settings.get("requests") else {}
    return {id: found._replace(usage=(found.usage or {}) | usage) for id, found in system.items()}


@contextmanager
def _journals(file: Path | None, profiles: Sequence[str | None]) -> Iterator[Sequence[Path | None]]:
    """A file for each profile, since a run resumes only under its own settings. Several are then joined in `file`."""
    if not file or len(profiles) == 1:
        yield [file] * len(profiles)
        return
    folder = file.with_suffix(".parts")
    if file.exists() and not folder.is_dir():
        raise not_ours(file)
    journals = [folder / f"{profile or 'default'}.jsonl" for profile in profiles]
    yield journals
    with replacing(file) as joined:
        for journal in journals:
            with journal.open("rb") as part:
                shutil.copyfileobj(part, joined)
