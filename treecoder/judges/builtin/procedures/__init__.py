"""`builtin` for ICD-10-PCS.

It scores each category (a root operation on a body part), then picks the other three characters.
"""

from treecoder.judges.builtin.procedures.judge import ProcedureJudge

__all__ = ["ProcedureJudge"]
