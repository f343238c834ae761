"""The same `Coder` on a Ray cluster."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from treecoder.coder import Coder
from treecoder.corpus.layouts import given_columns
from treecoder.corpus.mimic import has_mimic_columns
from treecoder.corpus.notes import refuse_repeats
from treecoder.errors import InputError, SettingsError, needs_extra
from treecoder.runs.destination import announce, check_destination
from treecoder.runs.inputs import note_with
from treecoder.settings import checked_settings

if TYPE_CHECKING:
    import pyarrow
    from ray.data import Dataset

_PER_PROCESS_SETTINGS = ("cap_calls", "cap_tokens", "cap_dollars", "requests")
_BATCH_SIZE = 128
_GGUF_BATCH_SIZE = 4  # a note can take minutes, and a batch is not shared between actors
_CORES_PER_GGUF_ACTOR = 8


def code_dataset(
    notes: "Dataset",
    *,
    id_column: str = "id",
    text_column: str = "text",
    actors: int | None = None,
    allow_remote: bool = False,
    **settings: Any,
) -> "Dataset":
    """A row for each note, in any order: `id`, `complete`, `error`, `codes`, and the whole `result` as JSON.

    It takes `Coder`'s keywords. Without `actors`, the pool of coders grows to fill the cluster.
    """
    with needs_extra("ray"):
        import ray
        from ray.data import ActorPoolStrategy

    checked = checked_settings(settings)
    if unshared := [name for name in _PER_PROCESS_SETTINGS if getattr(checked, name) is not None]:
        raise SettingsError(f"{unshared[0]} cannot be shared between Ray's actors. Use `treecoder code` for it.")
    columns = notes.columns() or []
    if missing := [name for name in (id_column, text_column) if name not in columns]:
        raise InputError(f"The dataset has no column {missing[0]}. Name its columns with id_column and text_column.")
    host = check_destination(checked, has_mimic_columns(columns), allow_remote)
    used = list(dict.fromkeys([id_column, text_column, *given_columns(columns).values()]))
    refuse_repeats(str(row[id_column]) for row in notes.select_columns([id_column]).iter_rows())
    if host:
        announce(host)
    options: dict[str, Any] = {"batch_size": _BATCH_SIZE, "compute": ActorPoolStrategy(size=actors), "num_cpus": 1}
    if str(checked.model).lower().endswith(".gguf") and not host:
        share = gguf_share([node["Resources"] for node in ray.nodes() if node["Alive"]], actors)
        options = {
            "batch_size": _GGUF_BATCH_SIZE,
            "compute": ActorPoolStrategy(min_size=actors or 1, max_size=share.actors),
            "num_cpus": max(1, share.threads - 1),  # Ray hangs if no core is left to read the notes
            "num_gpus": share.gpus,
            "runtime_env": {"env_vars": {"OMP_NUM_THREADS": str(share.threads)}},
        }
    return notes.select_columns(used).map_batches(
        _Actor, fn_constructor_args=(id_column, text_column, settings, allow_remote), batch_format="pyarrow", **options
    )


class Share(NamedTuple):
    """The most actors, and what each one gets."""

    actors: int | None
    threads: int
    gpus: float


def gguf_share(nodes: list[dict[str, float]], actors: int | None) -> Share:
    """Divide the nodes between the actors. By default each gets one GPU or, if there are no GPUs, 8 cores."""
    usable = [node for node in nodes if node.get("GPU") and node.get("CPU")] or [n for n in nodes if n.get("CPU")]
    if not usable:  # an autoscaling cluster that has no workers yet
        return Share(actors, 1, 0)
    cores, gpus = (int(min(node.get(kind, 0) for node in usable)) for kind in ("CPU", "GPU"))
    per_node = math.ceil(actors / len(usable)) if actors else gpus or max(1, cores // _CORES_PER_GGUF_ACTOR)
    threads = max(1, cores // per_node)
    room = sum(int(node.get("GPU") or node["CPU"] // threads) for node in usable)
    gpus_each = gpus and (gpus // per_node or 1 / math.ceil(per_node / gpus))  # whole GPUs, or a fraction of one
    return Share(actors or room, threads, gpus_each)


class _Actor:
    def __init__(self, id_column: str, text_column: str, settings: dict[str, Any], allow_remote: bool) -> None:
        self._id_column, self._text_column = id_column, text_column
        self._coder, self._allow_remote = Coder(**settings), allow_remote

    def __call__(self, batch: "pyarrow.Table") -> "pyarrow.Table":
        import pyarrow

        notes = [note_with(row[self._id_column], row[self._text_column], row, row.get) for row in batch.to_pylist()]
        results = list(self._coder.stream(notes, jobs=1, allow_remote=self._allow_remote))
        return pyarrow.table(
            {
                "id": [result.id for result in results],
                "complete": [result.complete for result in results],
                "error": pyarrow.array([result.error for result in results], pyarrow.string()),
                "codes": pyarrow.array(
                    [[code.code for code in result.codes] if result.complete else None for result in results],
                    pyarrow.list_(pyarrow.string()),
                ),
                "result": [result.model_dump_json() for result in results],
            }
        )
