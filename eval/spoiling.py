"""A judge that damages a fifth of a model's first answers, to show what the tree mends."""

import random
from collections.abc import Sequence
from dataclasses import replace

from treecoder.ontology import normalise_code
from treecoder.questions import Answers, Case, Judge, Name, Question, Verdict

SHARE = 0.2
WRONG, UNKNOWN, LEFT_OUT = FAULTS = ("wrong last characters", "code that does not exist", "condition left out")


class Spoiler(Judge):
    def __init__(self, judge: Judge, spoilt: dict[str, dict[str, str]]) -> None:
        """`spoilt` is filled in: by a note's text, then by a damaged code, the kind of damage."""
        self._judge, self._spoilt = judge, spoilt

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        answers = self._judge.answer(case, questions)
        if not isinstance(questions[0], Name):
            return answers
        faults = self._spoilt[case.document.source] = {}
        chance = random.Random(case.document.source)
        kept = []
        for verdict in answers.verdicts[0]:
            if case.accepts(verdict) and case.ontology.is_billable(verdict.code) and chance.random() < SHARE:
                fault, code = _damaged(case, verdict, chance)
                faults[normalise_code(verdict.code)] = fault
                kept += [replace(verdict, code=code)] if code else []
            else:
                kept.append(verdict)
        return answers._replace(verdicts=[kept])


def _damaged(case: Case, verdict: Verdict, chance: random.Random) -> tuple[str, str]:
    """The model's name for the condition and its quote stay as they are."""
    node = case.ontology[verdict.code]
    heading = node.stem if node.stem is node.category else node.stem.path[-2]
    siblings = [leaf.code for leaf in heading.leaves() if leaf is not node]
    spellings = (normalise_code(stem + digit) for stem in (node.code[:-1], node.code) for digit in "0123456789")
    unknown = [code for code in spellings if code not in case.ontology]
    options = {WRONG: siblings, UNKNOWN: unknown, LEFT_OUT: [""]}
    fault = chance.choice([fault for fault in FAULTS if options[fault]])
    return fault, chance.choice(options[fault])
