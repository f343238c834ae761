"""Score predictions against gold codes. `metrics` works on any labels; the other modules know ICD."""

from treecoder.evaluation.evaluator import Evaluator
from treecoder.evaluation.protocols import PROTOCOLS
from treecoder.evaluation.summary import Evaluation, SystemScores

__all__ = ["PROTOCOLS", "Evaluation", "Evaluator", "SystemScores"]
