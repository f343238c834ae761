"""`builtin` for ICD-10-PCS: it weighs each root operation on a body part, then picks the last three characters."""

from treecoder.judges.builtin.procedures.judge import ProcedureJudge

__all__ = ["ProcedureJudge"]
