"""Models of structured records. Names are imported on first use, so that torch is loaded only when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treecoder.errors import needs_extra

if TYPE_CHECKING:
    from treecoder.records.embeddings import CodeEmbeddings
    from treecoder.records.forecasting import forecast
    from treecoder.records.model import RecordModel
    from treecoder.records.table import Columns, read_records
    from treecoder.records.training import train

__all__ = ["CodeEmbeddings", "Columns", "RecordModel", "forecast", "read_records", "train"]

_MODULES = {
    "CodeEmbeddings": "embeddings",
    "Columns": "table",
    "RecordModel": "model",
    "forecast": "forecasting",
    "read_records": "table",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__} has no attribute {name}")
    with needs_extra("train"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
