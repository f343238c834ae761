"""What version 0.1.0 stored opens whole. files/README.md says how each file was made."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.browser import chromium, download, open_review, opened, shown
from support.coding_server import coding_server

from treecoder import Coder, Result
from treecoder.errors import SettingsError
from treecoder.ontology import load_ontology

real = pytest.mark.real

FILES = Path(__file__).parent / "files"
LLM = "--model openai:gpt-test --requests batch"
JOURNALS = ["builtin.jsonl", "direct.jsonl", "paper.jsonl", "guided.jsonl"]
BUILTIN_CODES = {"007": ["I12.9", "N18.4"], "b": ["G47.00", "D64.9"], "c": ["K21.9", "Z80.3"], "empty": []}


def unpack(name):
    with zipfile.ZipFile(FILES / f"{name}.zip") as archive:
        archive.extractall()


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def lines(path):
    return parsed(Path(path).read_text(encoding="utf-8"))


def codes(result):
    return {code["code"] for code in result["codes"]}


def scores(result, field="codes"):
    return {code["code"]: code["score"] for code in result[field]}


def known_part(now, then):
    """`now`, without the fields that have been added since `then` was written."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: known_part(now[key], value) for key, value in then.items() if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


def evaluated(treecoder, gold, predictions):
    if isinstance(gold, dict):
        Path("gold.json").write_text(json.dumps(gold))
        gold = "gold.json"
    evaluation = json.loads(treecoder(f"eval --gold {gold} --pred {predictions} --json").out)
    return evaluation["systems"][0] | {"notes": evaluation["notes"], "gold_codes": evaluation["gold_codes"]}


# Results


@pytest.mark.parametrize("journal", JOURNALS)
def test_a_result_keeps_every_field(journal):
    unpack("journals")
    stored = lines(journal)
    assert stored[0]["trace"]["steps"]
    for line in stored:
        read = Result.model_validate_json(json.dumps(line)).model_dump(mode="json")
        del line["note_digest"]
        assert known_part(read, line) == line


@pytest.mark.parametrize("results", ["builtin.jsonl", "table.csv", "table.parquet"])
def test_results_are_scored(treecoder, results):
    unpack("journals")
    system = evaluated(treecoder, BUILTIN_CODES | {"empty": ["I10"]}, results)
    assert (system["micro_precision"], system["micro_recall"]) == pytest.approx((1, 6 / 7))
    assert system["counts"]["failed notes"] == {"count": 1, "examples": ["empty"]}


@pytest.mark.parametrize(
    ("journal", "missed", "place", "calls"),
    [
        ("builtin.jsonl", "M10.9", "profile", None),
        ("direct.jsonl", "M10.9", "not proposed", 1),
        ("paper.jsonl", "G47.01", "rejected at code", 5),
        ("guided.jsonl", "S72.001A", "no lead", 3),
    ],
)
def test_a_trace_still_says_where_a_code_was_lost(treecoder, journal, missed, place, calls):
    unpack("journals")
    system = evaluated(treecoder, {"b": ["G47.00", missed]}, journal)
    assert system["losses"] == {place: 1}
    assert (system["per_note"].get("calls") or None) == calls


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ("builtin.jsonl", ["Denies chest pain", "I.A.19", "The note is empty."]),
        ("table.csv", ["Denies chest pain", "I.A.19", "The note is empty."]),
        ("paper.jsonl", ["Also has gout", '"code":"G47.01"']),
        ("guided.jsonl", ["Also has gout", "Idiopathic gout, unspecified site"]),
    ],
)
def test_results_are_reported(treecoder, results, words):
    unpack("journals")
    treecoder(f"report {results} --notes notes.jsonl -o report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert [each for each in [*words, "treecoder=0.1.0"] if each not in page] == []


def test_a_journal_still_knows_its_notes(treecoder):
    unpack("journals")
    Path("notes.jsonl").write_text(Path("notes.jsonl").read_text().replace("breast cancer.", "breast cancer. Well."))
    assert "differ" in treecoder("report builtin.jsonl --notes notes.jsonl -o report.html", 1).err


def test_a_later_run_loses_no_stored_result(treecoder):
    """It resumes if the signature is the same and is refused if not. Either way the complete lines stay."""
    unpack("journals")
    journal = Path("builtin.jsonl")
    stored = journal.read_bytes()
    command = "code notes.jsonl --trace --runners-up 2 -o builtin.jsonl"
    assert "profile=inpatient" in treecoder(f"{command} --profile outpatient", 1).err
    assert journal.read_bytes() == stored
    treecoder(command, 1)
    assert journal.read_bytes().splitlines()[:3] == stored.splitlines()[:3]


# A saved review


def test_a_saved_review_is_gold(treecoder):
    unpack("journals")
    shutil.copy(FILES / "reviewed-gold.jsonl", ".")
    system = evaluated(treecoder, "reviewed-gold.jsonl", "builtin.jsonl")
    assert (system["notes"], system["gold_codes"]) == (2, 4)
    assert (system["micro_precision"], system["micro_recall"]) == pytest.approx((3 / 4, 3 / 4))


@real
def test_a_saved_review_opens_in_a_new_report(treecoder):
    unpack("journals")
    treecoder("report builtin.jsonl --notes notes.jsonl -o report.html")
    with chromium() as browser, opened(browser, Path("report.html")) as page:
        assert open_review(page, FILES / "reviewed-gold.jsonl") == "Opened the review of 2 notes."
        assert page.inner_text("#progress") == "2 of 4 reviewed"
        assert shown(page, ".refused .pick code") == ["N18.4"]
        download(page, "#export", Path("again.jsonl"))
    assert {line["id"]: line["codes"] for line in lines("again.jsonl")} == {
        "007": ["I12.9", "E78.5"],
        "b": ["G47.00", "D64.9"],
    }


# The cache. With --requests nothing is called, and an answer that is not found gives exit status 3.


def test_the_cache_holds_every_answer(treecoder):
    unpack("cache")
    assert treecoder("cache info").out.startswith("11 answers")


@pytest.mark.parametrize(
    ("flags", "expected", "usage"),
    [
        ("--strategy direct", {"G47.00", "D64.9"}, (1, 226, 42)),
        ("--strategy paper", {"G47.00"}, (5, 1947, 720)),
        ("--strategy direct --prompts my-prompts", {"G47.00", "D64.9"}, (1, 226, 42)),
        ("--strategy paper --prompts my-prompts", {"G47.00"}, (5, 1947, 720)),
        (
            "--strategy direct --model openai:own --base-url http://localhost:8000/v1 --temperature 0",
            {"G47.00", "D64.9"},
            (1, 269, 42),
        ),
    ],
)
def test_cached_answers_are_not_bought_again(treecoder, flags, expected, usage):
    unpack("cache")
    [result] = parsed(treecoder(f"code note.jsonl {LLM} {flags} --json").out)
    assert codes(result) == expected
    assert tuple(result["usage"][name] for name in ("calls", "input_tokens", "output_tokens")) == usage


def test_guided_runs_with_copies_of_the_released_templates(treecoder):
    unpack("cache")
    command = f"code note.jsonl {LLM} --profile outpatient --prompts my-prompts --model-weight 1 --json"
    with coding_server() as server:
        for _ in range(4):
            [result] = parsed(treecoder(command, None).out)
            if waiting := b"".join(path.read_bytes() for path in Path("batch").glob("requests-*.jsonl")):
                Path("answers.jsonl").write_bytes(server.answer_file(waiting))
                treecoder("requests load batch answers.jsonl")
    assert result["complete"] and result["codes"] and result["usage"]["calls"] > 1


# A request folder


def test_a_half_answered_folder_is_finished(treecoder):
    unpack("requests")
    command = f"code notes.jsonl {LLM} --strategy direct --json"
    waiting = Path("batch/requests-0001.jsonl").read_bytes()
    status = treecoder("requests status batch").out
    assert "2 requests" in status and "1 failed twice" in status

    before = {result["id"]: codes(result) for result in parsed(treecoder(command, 1).out) if result["complete"]}
    assert before == {"insomnia": {"G47.00"}, "anemia": {"D64.9"}}
    assert [path.read_bytes() for path in Path("batch").glob("requests-*")] == [waiting]

    assert "2 answers stored" in treecoder("requests load batch answers.jsonl").out
    *results, failed = parsed(treecoder(command, 1).out)
    assert {result["id"]: codes(result) for result in results} == before | {"GERD": {"K21.9"}, "asthma": {"J45.909"}}
    assert not failed["complete"] and "cut off" in failed["error"]
    assert list(Path("batch").glob("requests-*")) == []


# An added release


def test_an_added_release_keeps_its_tree(treecoder):
    unpack("release")
    [listed] = [line for line in treecoder("release list").out.splitlines() if line.startswith("1999")]
    assert "tabular" in listed and "index" in listed
    node = load_ontology("1999")["N18.3"]
    assert (node.title, node.billable) == ("Chronic kidney disease, stage 3", True)
    assert [step.code for step in node.path] == ["14", "A00-T99", "N18", "N18.3"]
    assert "an invented cause" in treecoder("lookup N18.3 --release 1999").out


def test_an_added_release_codes_with_its_index(treecoder):
    unpack("release")
    [result] = parsed(treecoder("code note.jsonl --release 1999 --index 1999 --json").out)
    assert result["release"] == "1999"
    assert codes(result) == codes(lines("results.jsonl")[0]) == {"N18.3", "E85", "I43"}


# Fitted weights and trained models


@pytest.mark.parametrize(("profile", "other"), [("inpatient", "outpatient"), ("mentions", "inpatient")])
def test_fitted_weights_give_the_codes_they_gave(treecoder, profile, other):
    unpack("fitted")
    now = parsed(treecoder(f"code notes.jsonl --profile {profile} --fitted {profile}.json --json -j 1").out)
    assert list(map(codes, now)) == list(map(codes, lines(f"{profile}.jsonl")))
    assert list(map(codes, now[1:])) == [{"J45.909"}, {"R10.83"}]  # the clinic's own habits: no gout, and "the gripes"
    with pytest.raises(SettingsError, match=profile):
        Coder(fitted=f"{profile}.json", profile=other)


@real
def test_a_plm_icd_model_gives_the_scores_it_gave(treecoder):
    unpack("plm-icd")
    now = parsed(treecoder("plm-icd predict model notes.jsonl --runners-up 2").out)
    assert codes(now[0]) == {"I10", "R05.9"}
    for result, then in zip(now, lines("predicted.jsonl"), strict=True):
        for field in ("codes", "runners_up"):
            assert scores(result, field) == pytest.approx(scores(then, field), abs=1e-3)


@real
@pytest.mark.parametrize("network", ["gru", "feedforward"])
def test_a_records_model_gives_the_scores_it_gave(treecoder, network):
    unpack("records")
    now = parsed(treecoder(f"records predict {network} new.csv").out)
    assert now[0]["codes"][0]["code"] == "5409"
    for line, then in zip(now, lines(f"{network}.jsonl"), strict=True):
        assert (line["id"], scores(line)) == (then["id"], pytest.approx(scores(then), abs=1e-3))


@real
def test_embeddings_give_the_vectors_they_gave(treecoder):
    unpack("records")
    now = parsed(treecoder("records vectors embeddings new.csv").out)
    assert len(now) == 5
    for line, then in zip(now, lines("vectors.jsonl"), strict=True):
        assert line["vector"] == pytest.approx(then["vector"], abs=1e-3)
