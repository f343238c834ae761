"""A model is weighed against builtin, and one that fails never passes for "No codes"."""

import json
import re

import pytest
from support.fakes import condition
from support.plugins import naming

from treecoder import Coder, code_note
from treecoder.cli import main
from treecoder.corpus import Gold, Note
from treecoder.errors import InputError
from treecoder.fitting import fit
from treecoder.judges.weighing import known_notes
from treecoder.ontology import load_ontology

pytestmark = pytest.mark.usefixtures("empty_cache")

NOTE = "Assessment: gout and hypothyroidism."
CONTRARY = naming(("gout", "M10.9"), ("and", "J00"))


def codes(result):
    assert result.complete, result.error
    return {code.code for code in result.codes}


def knowing(share, otherwise=CONTRARY):
    """A model that gives this share of each known note's codes, with the list of what it was sent."""
    sent = []

    def model(messages, schema):
        sent.append(prompt := messages[-1]["content"])
        for known in (known for known in known_notes() if known.text.strip() in prompt):
            right = [word.split("/")[0] for word in known.required.split()]
            named = [condition(known.text.split()[0], code) for code in right[: round(share * len(right))]]
            return json.dumps({"conditions": named, "choices": []})
        return otherwise(messages, schema)

    model.fingerprint = f"knows {share}"
    return model, sent


def test_the_known_codes_are_billable():
    required = [code for note in known_notes() for code in re.split("[ /]", note.required)]
    assert all(load_ontology(release).is_billable(code) for code in required for release in ("2026-04", "2027"))


def test_a_capable_model_carries_all_the_weight_and_is_tested_once():
    model, sent = knowing(1)
    result = Coder(model=model).code(NOTE)
    assert (codes(result), result.model_weight, result.notice) == ({"M10.9", "J00"}, 1, None)
    assert ["gout and hypo" in prompt for prompt in sent] == [False] * 3 + [True] * result.usage.calls
    sent.clear()
    assert Coder(model=model).code(NOTE) == result and not sent


def test_a_useless_model_is_sent_no_note_and_the_result_says_so(caplog):
    model, sent = knowing(0.2)
    result = Coder(model=model).code(NOTE)
    assert result.codes == code_note(NOTE).codes and result.model_weight == 0
    assert "no weight" in result.notice and result.notice in caplog.text and result.notice in result._repr_html_()
    assert len(sent) == len(known_notes())


def test_a_middling_model_shares_the_weight():
    result = Coder(model=knowing(0.45)[0]).code(NOTE)
    assert 0 < result.model_weight < 1 and f"weight of {result.model_weight}" in result.notice
    assert codes(result) >= {"M10.9", "E03.9"}


def test_invented_quotes_are_wrong_answers_and_are_cached():
    assert code_note(NOTE, model=naming(("xyzzy", "I13.0"))).model_weight == 0
    assert Coder(model=naming(("xyzzy", "I13.0")), cap_calls=0).code(NOTE).model_weight == 0


def test_a_model_that_cannot_answer_fails_the_note():
    result = Coder(model=lambda messages, schema: "Sorry.").code(NOTE)
    assert not result.complete and "not JSON" in result.error


def test_a_useless_model_does_not_leave_a_foreign_note_to_builtin():
    with pytest.raises(InputError, match="English"):
        Coder(model=knowing(0)[0]).code("El paciente no tiene diabetes, pero refiere dolor en la rodilla desde ayer.")


def test_the_user_may_set_the_weight():
    model, sent = knowing(0)
    assert codes(Coder(model=model, model_weight=1).code(NOTE)) == {"M10.9", "J00"}
    assert all("gout and hypo" in prompt for prompt in sent)


def test_the_known_notes_and_the_first_round_share_one_request_file(tmp_path, capsys):
    (tmp_path / "note.txt").write_text(NOTE)
    assert main(["code", str(tmp_path / "note.txt"), "--model", "openai:m", "--requests", str(tmp_path / "r")]) == 3
    [requests] = (tmp_path / "r").glob("requests-*")
    assert len(requests.read_text().splitlines()) == len(known_notes()) + 1


def test_empty_answers_under_guided_leave_the_note_to_builtin():
    result = Coder(model=naming(), model_weight=1).code(NOTE)
    assert codes(result) == codes(code_note(NOTE)) and result.model_weight == 0 and "empty" in result.notice


def saying_no(messages, schema):
    numbers = re.findall(r"^(\d+)\. ", messages[-1]["content"], re.MULTILINE)
    answers = [{"n": int(n), "yes": False, "reason": ""} for n in numbers]
    return json.dumps({"answers": answers} if "answers" in schema["properties"] else {"codes": []})


@pytest.mark.parametrize("strategy", ["direct", "paper"])
def test_empty_answers_fail_a_pure_strategy_unless_there_is_nothing_to_code(strategy):
    coder = Coder(model=saying_no, strategy=strategy)
    assert "gave no code" in coder.code(NOTE).error
    assert codes(coder.code("She feels well and walks daily.")) == set()


@pytest.mark.parametrize(
    ("strategy", "bad", "good"),
    [
        ("direct", {"codes": []}, {"codes": [{"description": "", "code": "M10.9"}]}),
        ("direct", {"codes": [{"description": "", "code": "M10"}]}, {"codes": [{"description": "", "code": "M10.9"}]}),
        (
            "guided",
            {"conditions": [condition("asthma", "J45.909")], "choices": []},
            {"conditions": [condition("gout", "M10.9")], "choices": []},
        ),
    ],
)
def test_an_answer_that_fails_its_note_is_asked_for_again(strategy, bad, good):
    def coded(reply):
        def model(messages, schema):
            return json.dumps(reply)

        model.fingerprint = "one model"
        return Coder(model=model, strategy=strategy, model_weight=1).code("Assessment: gout.")

    assert not coded(bad).complete
    assert codes(coded(good)) == {"M10.9"}


@pytest.mark.parametrize(("is_right", "weights"), [(True, (0.6, 1)), (False, (0, 0.4))])
def test_fit_weighs_a_model_on_labelled_notes(tmp_path, is_right, weights):
    """Only the model can know which code this clinic gives for its own word."""
    words = ["zorbs", "quanks", "flurbs", "gnarps"]
    local = ["R10.83", "L29.0", "H93.19", "R06.6"]
    notes = [Note(str(n), f"Assessment: gout. {words[n % 4]}{n}x. Mother had asthma.") for n in range(40)]
    gold = Gold({note.id: ["M10.9", local[int(note.id) % 4]] for note in notes})

    def model(messages, schema):
        word, n = re.search(r"([a-z]+(\d+)x)\.", messages[-1]["content"]).groups()
        named = [("gout", "M10.9"), (word, local[int(n) % 4])] if is_right else [(word, "J00")]
        return naming(*named)(messages, schema)

    model.fingerprint = f"is right: {is_right}"
    done = fit(notes, gold, tmp_path / "w.json", model=model)
    assert weights[0] <= done.model_weight <= weights[1] and done.model_f1 >= done.micro_f1
    assert Coder(model=model, fitted=tmp_path / "w.json").code(notes[0].text).model_weight == done.model_weight
