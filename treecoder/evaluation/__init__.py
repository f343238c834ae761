"""Scores predictions against gold codes. `metrics`, `ranking`, `auc` and `bootstrap` work on labels of any kind."""

from treecoder.evaluation.evaluator import Evaluator
from treecoder.evaluation.protocols import PROTOCOLS
from treecoder.evaluation.summary import Evaluation, SystemScores

__all__ = ["PROTOCOLS", "Evaluation", "Evaluator", "SystemScores"]
