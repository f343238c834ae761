"""Assign ICD-10-CM codes to clinical notes, with the words behind each code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treecoder.coder import Coder
    from treecoder.errors import TreecoderError
    from treecoder.questions import Judge
    from treecoder.result import Code, Evidence, Result
    from treecoder.runs.frames import to_pandas
    from treecoder.single import code_note

__version__ = "0.1.0"
__all__ = ["Code", "Coder", "Evidence", "Judge", "Result", "TreecoderError", "code_note", "to_pandas"]

_HOMES = {
    "Coder": "coder",
    "code_note": "single",
    "TreecoderError": "errors",
    "Judge": "questions",
    "to_pandas": "runs.frames",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command pays only for what it needs.
    if name not in __all__:
        raise AttributeError(f"module 'treecoder' has no attribute {name!r}")
    return getattr(import_module(f"treecoder.{_HOMES.get(name, 'result')}"), name)
