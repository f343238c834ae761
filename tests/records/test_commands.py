import json
import random
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from treecoder import records
from treecoder.cli import main

real = pytest.mark.real

PROCEDURES = {"0389": "3893", "41401": "3607", "486-": "9394", "71536": "8154", "V270": "7359", "5409": "4701"}
EXAMPLE = shlex.split("--target dx01 --numbers age --categories sex --tokens dx02,dx03 --tokens pc01,pc02")
HEADER = "age,sex,dx02,dx03,pc01,pc02"


def run(*args):
    return main(["records", *map(str, args)])


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_stays(path, count=300, codes=tuple(PROCEDURES)):
    """The procedure gives the diagnosis away, and the rest is noise. Each patient has three stays."""
    rng = random.Random(0)
    rows = [
        f"p{row // 3},{code},{rng.randint(1, 90)},{rng.choice('fm')},{rng.choice(['4019', ''])},,{PROCEDURES[code]},"
        for row, code in enumerate(rng.choices(codes, k=count))
    ]
    path.write_text("\n".join([f"patient_id,dx01,{HEADER}", *rows]))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    assert run("train", write_stays(folder / "stays.csv"), *EXAMPLE, "-o", folder / "model") == 0
    return folder / "model"


def test_a_missing_extra_names_its_cure(tmp_path):
    arguments = ["records", "train", str(write_stays(tmp_path / "stays.csv")), *EXAMPLE, "-o", str(tmp_path / "m")]
    script = (
        f"import sys; from treecoder.cli import main; sys.modules['safetensors'] = None; sys.exit(main({arguments}))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and 'pip install ".[train]"' in done.stderr


@pytest.mark.parametrize(("name", "text"), [("new.csv", f"{HEADER}\n"), ("new.jsonl", '{"id":"1","age":3}\n')])
def test_the_table_is_never_written_over(tmp_path, capsys, name, text):
    (table := tmp_path / name).write_text(text)
    assert run("predict", "model", table, "-o", table) == run("train", table, *EXAMPLE, "-o", table) == 1
    assert table.read_text() == text and capsys.readouterr().err.count("Choose another name") == 2


@real
def test_each_row_gets_a_ranked_top_five_in_order(model, tmp_path, caplog):
    (tmp_path / "new.csv").write_text(f"{HEADER}\n70,F,,,81.54,\n,x,new,,3893,\n30,f,,,7359,9999\n500,,,,,\n")
    assert run("predict", model, tmp_path / "new.csv", "-o", tmp_path / "out.jsonl") == 0
    found = lines(tmp_path / "out.jsonl")
    assert [line["id"] for line in found] == ["1", "2", "3", "4"]
    assert [line["codes"][0]["code"] for line in found[:3]] == ["71536", "0389", "V270"]
    for line in found:
        scores = [code["score"] for code in line["codes"]]
        assert len(scores) == 5 and scores == sorted(scores, reverse=True)
    assert "100% of the values in dx02,dx03 are new" in caplog.text
    assert {path.stat().st_mode & 0o077 for path in [model, *model.iterdir(), tmp_path / "out.jsonl"]} == {0}


@real
def test_the_report_shows_which_input_matters(tmp_path, capsys):
    options = ["--network", "feedforward", "--ablate", "--json", "--commonest", 5]
    assert run("train", write_stays(tmp_path / "stays.csv"), *EXAMPLE, *options, "-o", tmp_path / "m") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["by_patient"] and report["held_out"] == 60 and report["codes"] == 5
    assert 0.7 < report["metrics"]["accuracy"] < 1, "the sixth code is a miss"
    assert report["ablation"]["pc01,pc02"]["accuracy"] < 0.4 < report["ablation"]["age"]["accuracy"]


@real
def test_the_same_seed_gives_the_same_model(model, tmp_path):
    assert run("train", model.parent / "stays.csv", *EXAMPLE, "-o", tmp_path) == 0
    first, second = map(records.RecordModel.load, (model, tmp_path))
    stays = first.read(model.parent / "stays.csv")
    assert list(first.predict(stays)) == list(second.predict(stays))


@real
def test_a_large_table_ends_by_learning_from_its_held_out_records(tmp_path, monkeypatch):
    from treecoder.records import training

    monkeypatch.setattr(training, "_LARGE", 100)
    rows = [f"{code},{procedure}" for code, procedure in PROCEDURES.items()] * 50
    held_out, *_ = training.split([str(row + 1) for row in range(len(rows))], [0.2, 0.1], seed=0)
    for row in held_out:
        rows[row] = "650,7569"
    (tmp_path / "stays.csv").write_text("\n".join(["dx01,pc01", *rows]))
    columns = records.Columns(target=["dx01"], tokens=[["pc01"]])
    stays = records.read_records(tmp_path / "stays.csv", columns)
    model, report = records.train(stays, columns, network="feedforward")
    assert report.metrics.accuracy == 0 and model.evaluate(stays).accuracy == 1


@real
def test_no_patient_is_on_both_sides_of_a_split():
    from treecoder.records.training import split

    patients = [str(row % 17) for row in range(100)]
    parts = split(patients, [0.2, 0.1], seed=0)
    assert sorted(np.concatenate(parts)) == list(range(100))
    assert [len({patients[row] for row in part}) for part in parts] == [3, 2, 12]


@real
@pytest.mark.parametrize(
    ("stays", "options", "cause"),
    [
        ({"count": 19}, [], "Too few rows"),
        ({"codes": ["0389"]}, [], "single class"),
        ({}, ["--numbers", "weight"], "no column named weight"),
        ({}, ["--patient", "sex"], "Too few patients"),
        ({}, ["--commonest", 0], "--commonest must be"),
    ],
)
def test_what_cannot_be_learnt_gets_a_message(tmp_path, capsys, stays, options, cause):
    assert run("train", write_stays(tmp_path / "stays.csv", **stays), *EXAMPLE, *options, "-o", tmp_path / "m") == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "m").exists()


@real
@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda data: data[:-9], "damaged"), (lambda data: data.replace(b'"format":"1"', b'"format":"9"'), "format 1")],
)
def test_a_model_that_cannot_be_read_is_refused(model, tmp_path, capsys, damage, cause):
    (tmp_path / "model.safetensors").write_bytes(damage((model / "model.safetensors").read_bytes()))
    assert run("predict", tmp_path, model.parent / "stays.csv") == 1
    assert cause in capsys.readouterr().err


@real
def test_an_audit_does_not_judge_a_code_that_was_never_learnt(model, tmp_path, capsys):
    (tmp_path / "new.csv").write_text(f"dx01,{HEADER}\n486,70,f,,,9394,\n999,70,f,,,8154,\n")
    assert run("audit", model, tmp_path / "new.csv", "-o", tmp_path / "audit.jsonl") == 0
    right, unknown = lines(tmp_path / "audit.jsonl")
    assert right["complete"] and not right["problems"]
    assert not unknown["complete"] and [(p["kind"], p["code"]) for p in unknown["problems"]] == [("missing", "71536")]


@real
def test_exams_with_renamed_sequences_are_billed_and_audited(tmp_path):
    write_log = runpy.run_path(str(Path(__file__).parents[2] / "eval/records_mri.py"))["write_log"]
    write_log(tmp_path / "home.csv", 600, "A")
    planted = write_log(tmp_path / "away.csv", 100, "B", mistakes=0.3)
    columns = (
        "--target billed --encounter exam --sequences tr,te,ti,flip --numbers table_mm --categories region,contrast"
    )
    assert run("train", tmp_path / "home.csv", *columns.split(), "-o", tmp_path) == 0
    assert run("audit", tmp_path, tmp_path / "away.csv", "-o", tmp_path / "audit.jsonl") == 0
    listed = {(line["id"], p["kind"], p["code"]) for line in lines(tmp_path / "audit.jsonl") for p in line["problems"]}
    assert listed == planted and {kind for _, kind, _ in planted} == {"missing", "unsupported"}
    assert run("predict", tmp_path, tmp_path / "away.csv", "-o", tmp_path / "out.jsonl") == 0
    assert {len(line["codes"]) for line in lines(tmp_path / "out.jsonl")} == {1, 2}


@pytest.fixture(scope="module")
def embeddings(tmp_path_factory):
    """Two clusters of codes that never meet, in a table with a row for each code."""
    folder, rng = tmp_path_factory.mktemp("embeddings"), random.Random(0)
    clusters = [["I10", "E11.9", "N18.30", "E78.5", "I50.9"], ["O80", "Z37.0", "Z3A.39", "O70.0", "D62"]]
    rows = [f"{stay},{code}" for stay in range(200) for code in rng.sample(clusters[stay % 2], 3)]
    (folder / "codes.csv").write_text("\n".join(["stay,code", *rows]))
    assert (
        run("embed", folder / "codes.csv", "--codes", "code", "--encounter", "stay", "--dimensions", 4, "-o", folder)
        == 0
    )
    return folder


@real
def test_an_unseen_code_has_its_ancestors_neighbours(embeddings, capsys):
    assert run("nearest", embeddings, "e1165", "-n", 5) == 0
    out = capsys.readouterr().out
    assert {line.split()[0] for line in out.splitlines()} == {"I10", "E11.9", "N18.30", "E78.5", "I50.9"}
    assert "Essential (primary) hypertension" in out
    assert run("nearest", embeddings, "H40.9") == 1


@real
@pytest.mark.parametrize("pooling", ["sum", "max"])
def test_every_encounter_gets_a_vector(embeddings, tmp_path, pooling):
    (tmp_path / "new.csv").write_text("stay,code\na,I10\nb,\na,O80\nc,unheard of\nd,\n")
    assert run("vectors", embeddings, tmp_path / "new.csv", "--pooling", pooling, "-o", tmp_path / "out.jsonl") == 0
    a, b, c, d = (line["vector"] for line in lines(tmp_path / "out.jsonl"))
    codes = records.CodeEmbeddings.load(embeddings).vectors(["I10", "O80"])
    assert a == pytest.approx(getattr(codes, pooling)(axis=0), abs=1e-4)
    assert b == d == [0] * 4 and any(c)


@real
def test_the_projector_gets_a_label_for_each_vector(embeddings, tmp_path):
    assert run("projector", embeddings, "-o", tmp_path) == 0
    header, *labels = (tmp_path / "metadata.tsv").read_text().splitlines()
    codes = [label.split("\t")[0] for label in labels]
    assert header == "code\tgroup\ttitle" and "I10\t9\tEssential (primary) hypertension" in labels
    expected = records.CodeEmbeddings.load(embeddings).vectors(codes)
    assert np.loadtxt(tmp_path / "vectors.tsv", delimiter="\t") == pytest.approx(expected, abs=1e-3)


@real
def test_embedding_needs_codes_that_meet(embeddings, tmp_path, capsys):
    assert run("embed", embeddings / "codes.csv", "--codes", "code", "-o", tmp_path) == 1
    assert "--encounter" in capsys.readouterr().err
