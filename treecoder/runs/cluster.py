"""The same `Coder` on a Ray cluster."""

from typing import TYPE_CHECKING, Any

from treecoder.coder import Coder, announce
from treecoder.corpus import Note
from treecoder.errors import InputError, SettingsError, needs_extra
from treecoder.runs.destination import check_destination
from treecoder.runs.inputs import refuse_repeats
from treecoder.settings import checked_settings

if TYPE_CHECKING:
    import pyarrow
    from ray.data import Dataset

_OF_ONE_PROCESS = ("cap_calls", "cap_tokens", "cap_dollars", "requests")
_NOTES_A_BATCH = 128
_NOTES_A_GGUF_BATCH = 4  # a note can take minutes, and a batch is not shared between actors
_MOST_THREADS = 8  # more add little, since writing is bound by the memory's speed


def code_dataset(
    notes: "Dataset",
    *,
    id_column: str = "id",
    text_column: str = "text",
    actors: int | None = None,
    cpus: int | None = None,
    gpus: float | None = None,
    allow_remote: bool = False,
    **settings: Any,
) -> "Dataset":
    """A row for each note, in any order: `id`, `complete`, `error`, `codes`, and the whole `result` as JSON.

    It takes `Coder`'s keywords. Without `actors`, the pool of coders grows to fill the cluster. `cpus` and `gpus`
    are each actor's: by default one core, or for a GGUF file a GPU, if there is one, and up to 8 cores.
    """
    with needs_extra("ray"):
        from ray.data import ActorPoolStrategy

    checked = checked_settings(settings)
    if unshared := [name for name in _OF_ONE_PROCESS if getattr(checked, name) is not None]:
        raise SettingsError(f"{unshared[0]} cannot be shared between Ray's actors. Use `treecoder code` for it.")
    columns = notes.columns() or []
    if missing := [name for name in (id_column, text_column) if name not in columns]:
        raise InputError(f"The dataset has no column {missing[0]}. Name its columns with id_column and text_column.")
    host = check_destination(checked, "hadm_id" in map(str.lower, columns), allow_remote)
    refuse_repeats(str(row[id_column]) for row in notes.select_columns([id_column]).iter_rows())
    if host:
        announce(host)
    gguf = isinstance(checked.model, str) and checked.model != "builtin" and not host
    default_cpus, default_gpus = gguf_share(_nodes()) if gguf else (1, 0)
    return notes.select_columns([id_column, text_column]).map_batches(
        _Actor,
        fn_constructor_args=(id_column, text_column, settings),
        batch_format="pyarrow",
        batch_size=_NOTES_A_GGUF_BATCH if gguf else _NOTES_A_BATCH,
        compute=ActorPoolStrategy(size=actors),
        num_cpus=default_cpus if cpus is None else cpus,  # Ray sets OMP_NUM_THREADS from it
        num_gpus=default_gpus if gpus is None else gpus,
    )


def _nodes() -> list[dict[str, float]]:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def gguf_share(nodes: list[dict[str, float]]) -> tuple[int, int]:
    """The cores and GPUs for an actor, such that it fits every node that it can use, or every GPU."""
    a_gpu = [node.get("CPU", 0) // node["GPU"] for node in nodes if node.get("GPU")]
    cores = min(a_gpu or [node["CPU"] for node in nodes if node.get("CPU")], default=1)
    return max(1, min(int(cores), _MOST_THREADS)), int(bool(a_gpu))


class _Actor:
    def __init__(self, id_column: str, text_column: str, settings: dict[str, Any]) -> None:
        self._id_column, self._text_column = id_column, text_column
        self._coder = Coder(**settings)

    def __call__(self, batch: "pyarrow.Table") -> "pyarrow.Table":
        import pyarrow

        notes = [Note(str(row[self._id_column]), row[self._text_column]) for row in batch.to_pylist()]
        results = list(self._coder.stream(notes, jobs=1))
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
