"""`builtin` answers the questions that an LLM gets, with no strategy of its own behind them."""

import pytest

from treecoder.judges.builtin import BuiltinJudge
from treecoder.profiles import INPATIENT
from treecoder.questions import Case, Choose, Verdict
from treecoder.settings import Settings
from treecoder.text import Document, Mention

NOTE = "Left knee pain and right hip pain. Paroxysmal atrial fibrillation. Asthma. Denies epilepsy."


@pytest.fixture
def choose(ontology):
    judge = BuiltinJudge(ontology, Settings())
    case = Case(Document(NOTE), ontology, INPATIENT, judge.threshold, judge.candidates)

    def ask(heading, words=None):
        about = None
        if words:
            mention = Mention(case.document, NOTE.index(words), NOTE.index(words) + len(words))
            about = Verdict(1.0, ontology[heading], mentions=(mention,))
        [verdicts] = judge.answer(case, [Choose(ontology[heading].children, about)]).verdicts
        return {(verdict.node.code, verdict.status) for verdict in verdicts if case.accepts(verdict)}

    return ask


@pytest.mark.parametrize(
    ("words", "heading", "child"),
    [
        ("knee pain", "M25.5", "M25.56"),
        ("knee pain", "M25.56", "M25.562"),
        ("hip pain", "M25.5", "M25.55"),
        ("hip pain", "M25.55", "M25.551"),
        ("atrial fibrillation", "I48", "I48.0"),
        ("Asthma", "J45", "J45.9"),
        ("Asthma", "J45.90", "J45.909"),
    ],
)
def test_it_picks_the_child_that_fits_one_mention(choose, words, heading, child):
    assert choose(heading, words) == {(child, "present")}


def test_it_gives_the_mention_s_status(choose):
    assert choose("G40", "epilepsy") == {("G40.9", "negated")}


def test_it_picks_nothing_for_a_mention_that_lies_elsewhere(choose):
    assert choose("I48", "Asthma") == set()


def test_without_a_mention_it_answers_for_the_whole_note(choose):
    assert choose("M25.5") == {("M25.55", "present"), ("M25.56", "present")}
