"""The judge that needs no language model."""

from treecoder.judges.builtin.judge import BuiltinJudge

__all__ = ["BuiltinJudge"]
