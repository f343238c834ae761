import json
import shutil
from itertools import count

import pytest
from support.plmicd import flags, labelled_notes, write_rows

from treecoder.cli import main
from treecoder.evaluation.metrics import score_sets

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("gold") / "gold.jsonl", labelled_notes())


@pytest.fixture(scope="module")
def trained(gold, encoder, tmp_path_factory):
    """A model whose encoder's folder no longer exists."""
    folder = tmp_path_factory.mktemp("trained")
    source = shutil.copytree(encoder, folder / "encoder")
    assert main(["plm-icd", "train", str(gold), "-o", str(folder / "model"), *flags(encoder=source)]) == 0
    shutil.rmtree(source)
    return folder / "model"


def f1_on_new_notes(plm_icd, model, tmp_path):
    rows = labelled_notes(20, seed=1)
    status, results, _ = plm_icd("predict", model, write_rows(tmp_path / "new.jsonl", rows))
    assert status == 0 and [result["id"] for result in results] == [row["id"] for row in rows]
    predicted = [[code["code"] for code in result["codes"]] for result in results]
    return score_sets([row["codes"] for row in rows], predicted).micro_f1


def on_update(monkeypatch, number, act):
    """Call `act` with the optimizer just before that update."""
    from torch.optim import AdamW

    step, numbers = AdamW.step, count(1)

    def stepping(optimizer):
        if next(numbers) == number:
            act(optimizer)
        step(optimizer)

    monkeypatch.setattr(AdamW, "step", stepping)


def test_it_learns_to_code_new_notes(plm_icd, trained, tmp_path):
    assert f1_on_new_notes(plm_icd, trained, tmp_path) > 0.9


@pytest.mark.parametrize("flag", ["--no-from-titles", "--bf16", "--preprocessing=none"])
def test_other_recipes_learn_too(flag, plm_icd, gold, encoder, tmp_path):
    assert plm_icd("train", gold, "-o", tmp_path / "model", flag, *flags(encoder=encoder))[0] == 0
    assert f1_on_new_notes(plm_icd, tmp_path / "model", tmp_path) > 0.9


def test_with_no_number_of_epochs_it_stops_two_after_its_best(plm_icd, gold, encoder, tmp_path):
    recipe = [flag for flag in flags(encoder=encoder) if "epochs" not in flag]
    assert plm_icd("train", gold, "-o", tmp_path / "model", *recipe)[0] == 0
    scores = json.loads((tmp_path / "model/plm-icd.json").read_text())["training"]["held_out_f1"]
    assert scores.index(max(scores)) == len(scores) - 3
    assert f1_on_new_notes(plm_icd, tmp_path / "model", tmp_path) > 0.9


def test_a_diagnosis_and_a_procedure_with_the_same_digits_are_two_labels(plm_icd, encoder, tmp_path, capsys):
    """Gout stands for procedure 3961, and a cough for diagnosis 3961. One code is too rare for edin."""
    icd9 = {
        "gout": "3961",
        "cough": "3961",
        "fever": "78060",
        "anemia": "2859",
        "kidney": "311",
        "hypertension": "E915",
    }
    tables = {name: ["ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE"] for name in ("DIAGNOSES_ICD", "PROCEDURES_ICD")}
    tables["DIAGNOSES_ICD"].append("0,0,0,9,4019")
    tables["NOTEEVENTS"] = ["ROW_ID,SUBJECT_ID,HADM_ID,CATEGORY,TEXT"]
    for n, row in enumerate(labelled_notes()):
        tables["NOTEEVENTS"].append(f"{n},{n},{n},Discharge summary,{row['text']}")
        for word in sorted(icd9.keys() & row["text"].split()):
            tables["PROCEDURES_ICD" if word == "gout" else "DIAGNOSES_ICD"].append(f"{n},{n},{n},1,{icd9[word]}")
    (mimic := tmp_path / "mimic").mkdir()
    for name, lines in tables.items():
        (mimic / f"{name}.csv").write_text("\n".join(lines))
    model, out = tmp_path / "model", tmp_path / "out.jsonl"
    assert plm_icd("train", mimic, "--protocol=edin", "-o", model, *flags(encoder=encoder, epochs=15))[0] == 0
    labels = json.loads((model / "plm-icd.json").read_text())["labels"]
    assert labels == ["285.9", "311", "39.61", "396.1", "780.60", "E915"]
    assert plm_icd("predict", model, mimic, "-o", out)[0] == 0
    assert main(["eval", "--gold", str(mimic), "--pred", str(out), "--protocol=edin", "--json"]) == 0
    kinds = json.loads(capsys.readouterr().out)["systems"][0]["kinds"]
    assert kinds["diagnoses"]["macro_f1"] > 0.9 < kinds["procedures"]["micro_f1"]


def test_the_folder_is_private_and_holds_no_pickle(trained):
    assert trained.stat().st_mode & 0o077 == 0
    assert {path.suffix for path in trained.iterdir()} == {".json", ".safetensors"}


def test_the_end_of_a_long_note_is_read(plm_icd, trained, tmp_path):
    rows = [{"id": word, "text": "the patient was seen " * 2000 + word} for word in ("gout", "today")]
    _, results, _ = plm_icd("predict", trained, write_rows(tmp_path / "long.jsonl", rows), "--runners-up", 99)
    named, plain = ({code["code"]: code["score"] for code in r["codes"] + r["runners_up"]} for r in results)
    assert len(named) == 6 and named["M10.9"] > plain["M10.9"]


def test_a_note_that_cannot_be_read_fails_alone(plm_icd, trained, tmp_path):
    texts = ["", "発熱と咳", "gout " * 200_001, "the patient was seen today with gout and fever"]
    notes = write_rows(tmp_path / "notes.jsonl", [{"id": f"n{n}", "text": text} for n, text in enumerate(texts)])
    status, _, message = plm_icd("predict", trained, notes, "-o", tmp_path / "out.jsonl")
    results = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert status == 1 and "1 of 4" in message
    assert [result["complete"] for result in results] == [False, False, False, True]
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o077 == 0


def test_a_split_file_picks_the_notes(plm_icd, trained, gold, tmp_path):
    (tmp_path / "split.csv").write_text("_id,split\nn1,train\nn2,test\n")
    _, results, _ = plm_icd("predict", trained, gold, "--split-file", tmp_path / "split.csv")
    assert [result["id"] for result in results] == ["n2"]


@pytest.mark.parametrize(("seconds", "resumed_after"), [(600, 12), (0, 16)])
def test_a_resumed_run_ends_with_the_same_weights(
    seconds, resumed_after, plm_icd, trained, gold, encoder, tmp_path, monkeypatch
):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("treecoder.plmicd.training._SECONDS_BETWEEN_CHECKPOINTS", seconds)
    on_update(monkeypatch, 17, interrupt)
    command = ["train", gold, "-o", tmp_path, *flags(encoder=encoder)]
    assert plm_icd(*command)[0] == 130
    assert "finished?" in plm_icd("predict", tmp_path, gold)[2]
    assert "other notes or settings" in plm_icd(*command, "--seed=1")[2]

    status, _, message = plm_icd(*command)
    assert status == 0 and f"Resuming after update {resumed_after}." in message
    assert (tmp_path / "plm-icd.safetensors").read_bytes() == (trained / "plm-icd.safetensors").read_bytes()


def test_a_run_that_learns_nothing_is_collapsed(plm_icd, encoder, tmp_path):
    rows = [row | {"text": "the patient was seen"} for row in labelled_notes()]
    gold = write_rows(tmp_path / "gold.jsonl", rows)
    status, _, message = plm_icd("train", gold, "-o", tmp_path / "model", *flags(encoder=encoder, epochs=1))
    assert status == 1 and "collapsed" in message
    assert not any((tmp_path / "model").iterdir())


@pytest.mark.parametrize(("update", "kept"), [(2, False), (62, True)])
def test_a_run_that_diverges_keeps_only_a_good_epoch(update, kept, plm_icd, gold, encoder, tmp_path, monkeypatch):
    on_update(monkeypatch, update, lambda optimizer: optimizer.param_groups[1]["params"][0].grad.fill_(float("nan")))
    status, _, message = plm_icd("train", gold, "-o", tmp_path / "model", *flags(encoder=encoder))
    assert "stopped being a number" in message
    assert f1_on_new_notes(plm_icd, tmp_path / "model", tmp_path) > 0.9 if kept else "collapsed" in message
    assert status == (not kept)


def test_training_replaces_nothing(plm_icd, trained, gold, encoder):
    assert "a finished model" in plm_icd("train", gold, "-o", trained, *flags(encoder=encoder))[2]
    assert "other files" in plm_icd("train", gold, "-o", encoder, *flags(encoder=encoder))[2]


def test_unusable_training_sets_are_explained(plm_icd, gold, encoder, tmp_path):
    few = write_rows(tmp_path / "few.jsonl", labelled_notes(3))
    output = ["-o", tmp_path / "model", *flags(encoder=encoder)]
    assert "Only 3 notes" in plm_icd("train", gold, "--notes", few, *output)[2]
    assert "--min-count" in plm_icd("train", gold, *output, "--min-count=99")[2]
    assert "cannot be loaded" in plm_icd("train", gold, *output, "--encoder", tmp_path)[2]


def test_a_model_with_a_decoder_is_refused(plm_icd, gold, encoder, tmp_path):
    from transformers import T5Config, T5Model

    folder = shutil.copytree(encoder, tmp_path / "t5")
    T5Model(T5Config(vocab_size=32, d_model=8, d_ff=8, num_layers=1)).save_pretrained(folder)
    assert "has a decoder" in plm_icd("train", gold, "-o", tmp_path / "model", *flags(encoder=folder))[2]


@pytest.mark.parametrize("name", ["plm-icd.json", "plm-icd.safetensors"])
def test_an_unknown_format_or_a_cut_file_is_refused(name, plm_icd, trained, gold, tmp_path):
    path = shutil.copytree(trained, tmp_path / "model") / name
    data = path.read_bytes()
    path.write_bytes(data.replace(b'"format": 2', b'"format": 3') if name.endswith("json") else data[:-9])
    status, _, message = plm_icd("predict", path.parent, gold)
    assert status == 1 and "cannot read" in message


def test_the_rate_rises_then_falls():
    from treecoder.plmicd.training import rate_factor

    assert [rate_factor(step, 6, 0.34) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_without_a_number_of_epochs_the_rate_rises_then_halves_at_each_stall():
    from treecoder.plmicd.training import plateau_factor

    assert [plateau_factor(step, 2, []) for step in range(3)] == [0.5, 1, 1]
    assert plateau_factor(9, 2, [0.3, 0.5, 0.4, 0.45, 0.6]) == 0.25
