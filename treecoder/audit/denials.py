"""Assigned codes for what the note has only as denied, uncertain, past or a relative's."""

from collections.abc import Collection, Mapping

from treecoder.audit.problems import Problem, problem_with
from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import look_up
from treecoder.result import Code

_GUIDELINES = ("I.A.19", "I.C.21.c.4", "IV.H")
"""Those against coding what is denied, a relative's, or uncertain in an outpatient."""


def denial(node: Node, found: Mapping[Node, Code], reported: Collection[Node], ontology: Ontology) -> Problem | None:
    """`found` holds the coder's dropped codes too."""
    own = found.get(node)
    if own and own.status != "present" and len(own.reasons) == 1 and own.reasons[0].guideline in _GUIDELINES:
        return problem_with("unsupported", node, own, reason=own.reasons[0].text, guideline=own.reasons[0].guideline)
    if any(other.category is node.category for other in found):
        return None
    past, family = (ontology.assigned(*look_up(name, node.code)) for name in ("personal-history", "family-history"))
    if past and past in reported:
        return _as_history(node, found[past], "The note has it only as past.")
    # One family history code stands for many conditions, so it must have come from this one.
    if (
        family
        and family in found
        and any(each.text.startswith(f"From {node.code[:3]}") for each in found[family].reasons)
    ):
        return _as_history(node, found[family], "The note has it only as a relative's.")
    return None


def _as_history(node: Node, history: Code, why: str) -> Problem:
    return problem_with("unsupported", node, history, instead=history.code, reason=why, guideline="I.C.21.c.4")
