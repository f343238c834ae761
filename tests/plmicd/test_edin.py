"""A checkpoint in Edin et al.'s layout, scored against the paper's equations."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.plmicd import labelled_notes, write_encoder, write_rows

pytestmark = pytest.mark.real

TARGETS = {"N18.3": 3, "I10.": 0, "0DTJ4ZZ": 1, "B2111ZZ": 4, "E11.9": 2}
TEXT = " ".join(row["text"] for row in labelled_notes(40))  # two whole chunks and a part


@pytest.fixture
def saved(encoder):
    import torch
    from transformers import RobertaModel

    torch.manual_seed(1)
    weights = {f"roberta.{name}": values for name, values in RobertaModel.from_pretrained(encoder).state_dict().items()}
    weights = {name: values + 0.2 * torch.randn_like(values) for name, values in weights.items()}
    weights |= {
        "roberta.embeddings.position_ids": torch.arange(512)[None],
        "attention.first_linear.weight": torch.randn(32, 32) / 4,
        "attention.second_linear.weight": torch.randn(5, 32) / 4,
        "attention.third_linear.weight": torch.randn(5, 32) / 8,
        "attention.third_linear.bias": torch.tensor([0.5, 9, -9, 0.5, 9]),
    }
    return {"model": weights, "db": torch.tensor(0.01), "epoch": 19, "optimizer": {"state": {}}, "scaler": {}}


@pytest.fixture
def predict(plm_icd, encoder, saved, tmp_path):
    import torch

    def run(targets=TARGETS, options=("--encoder", encoder)):
        torch.save(saved, tmp_path / "best_model.pt")
        (tmp_path / "target2index.json").write_text(json.dumps(targets))
        notes = write_rows(tmp_path / "notes.jsonl", [{"id": "n", "text": TEXT.upper().replace(" ", ", 12 ")}])
        return plm_icd("predict", tmp_path, notes, "--runners-up", 9, *options)

    return run


def published_probabilities(weights, encoder):
    """With no padding anywhere."""
    import torch
    from transformers import AutoTokenizer, RobertaModel

    roberta = RobertaModel.from_pretrained(encoder)
    roberta.load_state_dict({name: weights[f"roberta.{name}"] for name in roberta.state_dict()})
    ids = AutoTokenizer.from_pretrained(encoder)(TEXT, return_tensors="pt").input_ids
    h = torch.cat([roberta(chunk).last_hidden_state[0] for chunk in ids.split(128, dim=1)])
    w1, w2, vectors = (weights[f"attention.{name}_linear.weight"] for name in ("first", "second", "third"))
    a = (w2 @ torch.tanh(w1 @ h.T)).softmax(dim=1)
    return torch.sigmoid((vectors * (a @ h)).sum(dim=1) + weights["attention.third_linear.bias"]).tolist()


def test_scores_follow_the_equations_and_procedures_are_reported_apart(predict, saved, encoder):
    status, (result,), _ = predict()
    expected = published_probabilities(saved["model"], encoder)
    assert status == 0
    assert {code["code"]: code["score"] for code in result["codes"]} == pytest.approx(
        {"I10": expected[0], "N18.3": expected[3]}, abs=1e-5
    )
    assert [code["code"] for code in result["runners_up"]] == ["E11.9"]
    assert {code["code"] for code in result["procedures"]} == {"0DTJ4ZZ", "B2111ZZ"}


def test_an_icd9_checkpoint_takes_no_title_from_icd10(predict):
    _, (result,), _ = predict({"396.1": 0, "39.61": 1, "311": 2, "V58.6": 3, "31.1": 4})
    assert {code["code"] for code in result["procedures"]} == {"39.61", "31.1"}
    assert {code["code"]: "vehicle" in code["description"] for code in result["codes"]} == {"396.1": 0, "V58.6": 0}


def test_a_checkpoint_with_other_objects_is_not_unpickled(predict, saved):
    saved["path"] = Path("notes")
    assert "plain weights" in predict()[2]


def test_weights_that_are_not_numbers_fail_the_note(predict, saved):
    saved["model"]["attention.first_linear.weight"].fill_(float("nan"))
    status, (result,), _ = predict()
    assert status == 1 and "collapsed" in result["error"]


def test_a_missing_or_wrong_encoder_is_named(predict, tmp_path):
    assert "--encoder" in predict(options=())[2]
    assert "does not fit" in predict(options=("--encoder", write_encoder(tmp_path / "other", width=16)))[2]


@pytest.mark.parametrize(
    ("targets", "cause"),
    [({"I10.": 1}, "own index"), (["I10."], "own index"), ({"I10.": 0}, "does not fit")],
)
def test_wrong_labels_are_named(targets, cause, predict):
    status, _, message = predict(targets)
    assert status == 1 and cause in message


def test_cleaning_keeps_words_and_drops_lone_numbers():
    from treecoder.plmicd.encoder import edin_words

    assert edin_words("Name: ___\nBP 120/80, HbA1c 7.2%; B12 5mg. Type 2 DM.") == "name bp hba1c b12 5mg type dm"


@given(st.text())
def test_cleaning_gives_single_spaced_ascii_words(text):
    from treecoder.plmicd.encoder import edin_words

    cleaned = edin_words(text)
    assert cleaned == " ".join(word for word in cleaned.lower().split() if word.isascii() and word.isalnum())
