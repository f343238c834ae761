"""A brief imaging report is coded by its confirmed findings, or else by its indication (guideline IV.K).

This needs a rule, because the weights were fitted on longer notes. Those seldom report a complaint that the assessment
leaves out.
"""

import re

from treecoder.judges.builtin.reading import EXACT, Reading
from treecoder.judges.builtin.relevance import NOT_ASSESSED
from treecoder.ontology import Ontology
from treecoder.questions import Candidate, Case, Verdict

_LIKELY, _EVEN, _UNLIKELY = 0.6, 0.4, 0.3
_NO_REASON = frozenset({"lasting status", "external cause", "bare word", "habit", "encounter"})
_ONLY_DESCRIBES = "It describes the images, and is no diagnosis."
_URINARY = re.compile(r"kidney|renal|bladder|ureter|urin|nephro|pyel|cysto[ug]|vcug|deflux|\b(?:utis?|vur)\b")
_DIGESTIVE = re.compile(r"gastr|esophag|stomach|swallow|heartburn|vomit|spitting|pylor|upper gi|\bgerd?\b")


def in_study(candidate: Candidate, ontology: Ontology) -> Candidate:
    """The candidate as an imaging report means it.

    In a study of the urinary tract, a bare "reflux" is vesicoureteral.
    """
    document = candidate.mention.document
    is_bare = candidate.mention.words == "reflux" and candidate.node.code == "K21.9" and document.is_study
    if is_bare and _URINARY.search(document.lower) and not _DIGESTIVE.search(document.lower):
        node = ontology.assigned("N13.70") or candidate.node
        return candidate._replace(node=node, named=node)
    return candidate


def weigh_study(case: Case, reading: Reading, verdicts: list[Verdict]) -> None:
    """Adjust a brief imaging report's verdicts in place: raise its indication, and lower what only describes the
    images.
    """
    reasons = [each for each in verdicts if not each.node.groups & _NO_REASON and _is_current(each, reading)]
    for verdict in verdicts:
        only_describes = "appearance" in verdict.node.groups and verdict not in reasons
        if reasons and only_describes and verdict.probability > _UNLIKELY:
            verdict.probability = _UNLIKELY
            if not case.accepts(verdict):
                verdict.explain("dropped", _ONLY_DESCRIBES, "IV.K")
    likely = [verdict for verdict in verdicts if verdict.probability >= _EVEN]
    is_explained = any(not each.node.groups & {"symptom", *_NO_REASON} and each not in reasons for each in likely)
    for verdict in reasons:
        if not (is_explained and verdict.node.groups & {"symptom", "injury"}):
            verdict.probability = max(verdict.probability, _LIKELY)
    named = [each for each in verdicts if _in_indication(each, reading) and "bare word" not in each.node.groups]
    if named and not (likely or reasons):
        max(named, key=lambda verdict: verdict.probability).probability = _LIKELY  # a study is done for some reason


def _in_indication(verdict: Verdict, reading: Reading) -> list[Verdict]:
    return [each for each in reading.codes[verdict.node] if each.probability >= EXACT and each.mention.is_indication]


def _is_current(verdict: Verdict, reading: Reading) -> bool:
    """Whether the indication gives it as a present condition of the patient's."""
    passed = (each for each in _in_indication(verdict, reading) if reading.refused.get(each) in (None, NOT_ASSESSED))
    return any(each.status == "present" for each in passed)
