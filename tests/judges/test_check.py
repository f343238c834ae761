import os

import pytest
from support.fakes import FakeModel, saying_yes

from treecoder.cli import main
from treecoder.judges.check import check_judge
from treecoder.judges.gold import GoldJudge
from treecoder.judges.llm import llm_judge
from treecoder.questions import Judge, Verdict
from treecoder.settings import Settings
from treecoder.text import Mention

CODES = {
    "pneumonia": "J18.9 M10.9",
    "apixaban": "I48.91",
    "gallstones": "K80.20",
    "migraine": "G43.909",
    "hypothyroidism": "E03.9",
    "knee": "M17.12",
    "eGFR": "N18.4",
    "HFrEF": "I50.23",
    "sigmoid": "C18.7",
    "anemia": "D50.0",
    "psoriasis": "E11.9 L40.9",
    "appendicitis": "K35.80 K21.9",
    "COPD": "J44.1",
}


class Competent(Judge):
    def name(self, case, question):
        quote = (Mention(case.document, 0, 1),)
        return [Verdict(0.9, case.ontology.root, mentions=quote, code=code) for code in self._codes(case)]

    def choose(self, case, question):
        return GoldJudge(case.ontology[code] for code in self._codes(case)).choose(case, question)

    def _codes(self, case):
        [codes] = [codes.split() for word, codes in CODES.items() if word in case.document.text]
        return codes


def test_right_answers_pass(ontology):
    fitness = check_judge(Competent(), ontology)
    assert (fitness.fit, fitness.passed) == (True, len(CODES))


@pytest.mark.parametrize("answer", [True, False])
def test_a_model_with_one_answer_fails(ontology, answer):
    judge = llm_judge(FakeModel(saying_yes(lambda prompt, title: answer)), Settings())
    fitness = check_judge(judge, ontology)
    assert (fitness.fit, fitness.passed) == (False, 0)


def test_builtin_is_refused(capsys):
    assert main(["check-model"]) == 1
    assert "--model" in capsys.readouterr().err


@pytest.mark.real
def test_smollm2_135m_is_not_fit(capsys):
    assert main(["check-model", "--model", os.environ["TREECODER_TEST_GGUF"], "--max-output-tokens", "200"]) == 1
    assert "not fit" in capsys.readouterr().out
