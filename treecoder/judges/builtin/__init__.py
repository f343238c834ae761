"""The judge that needs no language model.

`judge.py` takes each candidate down the tree (`descent.py`), applies the reporting rules to its mentions
(`reading.py`), and scores each code with fitted trees (`decision.py`).
"""

from treecoder.judges.builtin.judge import BuiltinJudge

__all__ = ["BuiltinJudge"]
