"""Check the codes that people assigned."""

from treecoder.audit.auditor import Auditor
from treecoder.audit.problems import Audit, Problem, compare
from treecoder.audit.summary import AuditSummary, describe, summarise

__all__ = ["Audit", "AuditSummary", "Auditor", "Problem", "compare", "describe", "summarise"]
