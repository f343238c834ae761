"""The weights, optimiser and progress of an unfinished run, in one file that is replaced atomically."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch.nn import Module
from torch.optim import Optimizer

from treecoder.errors import InputError
from treecoder.storage import replacing

FILE = "unfinished.safetensors"


class State(BaseModel):
    format: Literal[1] = 1
    run: str
    """A digest of the recipe, notes and codes."""
    step: int = 0
    scores: list[float] = []
    """Held-out micro-F1 after each epoch."""
    threshold: float = 0.5
    """The best epoch's threshold."""
    blind_f1: float = 0
    """The best epoch's micro-F1 if every note gets the mean of its scores. A collapsed model does no better."""


def store(folder: Path, state: State, network: Module, optimizer: Optimizer) -> None:
    moments = {
        f"{index}/{name}": values
        for index, entry in optimizer.state_dict()["state"].items()
        for name, values in entry.items()
    }
    with replacing(folder / FILE) as file:
        file.write(save(network.state_dict() | moments, metadata={"state": state.model_dump_json()}))


def restore(folder: Path, run: str, network: Module, optimizer: Optimizer) -> State:
    try:
        with safe_open(folder / FILE, "pt") as file:
            state = State.model_validate_json(file.metadata()["state"])
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / FILE} is damaged, or in a format that this version cannot read.") from error
    if state.run != run:
        raise InputError(f"{folder} holds an unfinished run with other notes or settings. Repeat those to resume.")
    tensors = load_file(folder / FILE)
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    moments: dict[int, dict[str, Any]] = {}
    for key, values in tensors.items():
        index, name = key.split("/")
        moments.setdefault(int(index), {})[name] = values.clone()  # a copy, since the mapped file is soon replaced
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return state
