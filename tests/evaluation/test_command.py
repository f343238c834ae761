import json
import stat

import pytest
from support.mimic import write_mimic, write_mimic_iii
from support.scripted_server import ScriptedServer

from treecoder.cli import main

FILES = {
    "dev/devD.tsv": "a\ti10\na\tn18.3\nb\tj45.909\n",
    "dev/text_files_en/a.txt": "The patient has hypertension.",
    "dev/text_files_en/b.txt": "The patient has asthma.",
    "train.csv": "id,codes\nx,I10\ny,I10 K21.9\n",
    "z|one.jsonl": '{"id": "a", "codes": ["I10", "K21.9"], "usage": {"calls": 3}}\n{"id": "b", "codes": []}\n',
    "run.tsv": "a\tI10\nb\tJ45.909\n",
}


@pytest.fixture
def treecoder_eval(tmp_path, monkeypatch, capsys):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)

    def run(arguments, status=0):
        assert main(["eval", *arguments.split()]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def server():
    with ScriptedServer(lambda body: {"codes": [{"description": "hypertension", "code": "I10"}]}) as server:
        server.flags = f"--model openai:test --strategy direct --profile mentions --no-cache --base-url {server.url}"
        yield server


def test_json_lists_systems_in_the_order_given(treecoder_eval):
    out = treecoder_eval("--gold dev --pred z|one.jsonl run.tsv run.tsv --protocol boyle --json").out
    first, second, third = json.loads(out)["systems"]
    assert (first["micro_f1"], first["macro_f1"], first["per_note"]["calls"]) == (0.5, 0.5, 3)
    assert second["micro_f1"] == third["micro_f1"] == 1


def test_text_markdown_and_plot(treecoder_eval, tmp_path):
    text = treecoder_eval("--gold dev/devD.tsv --pred run.tsv --train train.csv --plot f1.svg").out
    assert all(part in text for part in ("0.800 (", "commonest codes", "unseen (2)", "N18.3", "protocol:strict"))
    assert "unseen" in (tmp_path / "f1.svg").read_text()
    markdown = treecoder_eval("--gold dev --pred z|one.jsonl --markdown --resamples 0").out
    assert "| z\\|one | 0.500   | 0.333   | 0.400    |" in markdown


def test_a_split_file_keeps_test_notes_out_of_the_training_set(treecoder_eval, tmp_path):
    write_mimic(tmp_path / "mimic")
    (tmp_path / "p.json").write_text('{"1-DS-1": ["N18.31", "I10"]}')
    for split in ("21\n", "hadm_id,split\n21,test\n22,train\n"):
        (tmp_path / "split.csv").write_text(split)
        out = treecoder_eval("--gold mimic --train mimic --split-file split.csv --pred p.json --json").out
        ours, commonest = json.loads(out)["systems"]
        assert (ours["micro_f1"], list(ours["bands"]), commonest["micro_f1"]) == (1, ["unseen"], 0)


def test_a_model_is_run_scored_and_saved(treecoder_eval, server, tmp_path):
    command = f"--gold dev {server.flags} --save runs --json"
    out, err = treecoder_eval(command)
    [system] = json.loads(out)["systems"]
    assert "sent to 127.0.0.1" in err
    assert (system["micro_f1"], system["per_note"]["calls"]) == (0.4, 1)
    assert system["per_note"]["seconds"] > 0
    assert system["losses"] == {"not billable": 1, "not proposed": 1}
    [saved] = (tmp_path / "runs").glob("*.jsonl")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert json.loads(treecoder_eval(f"--gold dev --pred {saved} --json").out)["systems"][0]["micro_f1"] == 0.4
    assert json.loads(treecoder_eval(command).out)["systems"][0]["micro_f1"] == 0.4
    assert "made with" in treecoder_eval(f"{command} --threshold 0.9", status=1).err
    assert len(server.requests) == 2


def test_a_note_that_fails_in_a_run_is_reported_and_fails_the_command(treecoder_eval, server, tmp_path):
    (tmp_path / "dev/text_files_en/b.txt").write_text("")
    assert "failed notes" in treecoder_eval(f"--gold dev {server.flags}", status=1).out


def write_labelled(path, **profiles):
    note = {"text": "The patient has hypertension.", "labels": [{"codes": ["I11.9", "I10"], "principal": True}]}
    path.write_text("\n".join(json.dumps({"id": id, "profile": name, **note}) for id, name in profiles.items()))


def test_each_note_is_coded_under_its_own_profile_unless_one_is_given(treecoder_eval, server, tmp_path):
    write_labelled(tmp_path / "g.jsonl", a="outpatient", b="mentions", c="", d="outpatient")

    def profiles(folder, flags):
        assert "first code" in treecoder_eval(f"--gold g.jsonl {flags} --save {folder}").out
        lines = map(json.loads, next((tmp_path / folder).glob("*.jsonl")).read_text().splitlines())
        return {line["id"]: line["signature"].partition("profile=")[2].split()[0] for line in lines}

    own = profiles("own", server.flags.replace("--profile mentions", ""))
    assert own == {"a": "outpatient", "b": "mentions", "c": "inpatient", "d": "outpatient"}
    server.requests.clear()
    assert profiles("own", server.flags.replace("--profile mentions", "")) == own and not server.requests
    assert profiles("given", server.flags) == dict.fromkeys("abcd", "mentions")


def test_a_cap_holds_across_profiles(treecoder_eval, server, tmp_path):
    write_labelled(tmp_path / "g.jsonl", a="outpatient", b="mentions")
    flags = server.flags.replace("--profile mentions", "--cap-calls 1")
    assert "--cap-calls" in treecoder_eval(f"--gold g.jsonl {flags}", status=1).err
    assert len(server.requests) == 1


def test_an_unknown_profile_matters_only_if_it_would_be_used(treecoder_eval, server, tmp_path):
    write_labelled(tmp_path / "g.jsonl", a="outpatient", b="Smith")
    [line] = treecoder_eval("--gold g.jsonl --model builtin", status=1).err.splitlines()
    assert "notes: b." in line and "smith" not in line.lower()
    treecoder_eval("--gold g.jsonl --pred run.tsv")
    treecoder_eval(f"--gold g.jsonl {server.flags}")


def test_mimic_leaves_the_machine_only_when_allowed(treecoder_eval, server, tmp_path, monkeypatch):
    command = f"--gold {write_mimic(tmp_path / 'mimic')} {server.flags}"
    treecoder_eval(command)
    monkeypatch.setattr("treecoder.models.endpoint.is_loopback", lambda host: False)
    server.requests.clear()
    assert "--allow-remote" in treecoder_eval(command, status=1).err
    assert not server.requests
    treecoder_eval(f"{command} --allow-remote")
    assert len(server.requests) == 2


def test_each_system_of_a_file_has_its_own_settings(treecoder_eval, server, tmp_path):
    assert main(["prompts", "mine"]) == 0
    (tmp_path / "mine/direct.jinja").write_text("List them my way.")
    assert main(["prompts", "mine"]) == 1 and (tmp_path / "mine/direct.jinja").read_text() == "List them my way."
    llm = 'model = "openai:test"\nstrategy = "direct"'
    (tmp_path / "s.toml").write_text(
        f'base_url = "{server.url}"\ncache = false\n[builtin]\n[shipped]\n{llm}\n'
        f'["mine 1.0"]\n{llm}\nprompts = "mine"\n[theirs]\npred = "run.tsv"'
    )
    out = treecoder_eval("--gold dev --systems s.toml --json").out
    scores = {system["name"]: system["micro_f1"] for system in json.loads(out[out.index("{") :])["systems"]}
    assert scores == {"builtin": 0.8, "shipped": 0.4, "mine 1.0": 0.4, "theirs": 0.8}
    assert ["my way" in str(request) for request in server.requests] == [False, False, True, True]


@pytest.mark.usefixtures("empty_cache")
def test_there_is_no_table_while_request_files_wait(treecoder_eval, tmp_path):
    models = "--model builtin openai:a openai:b --strategy guided direct --base-url http://localhost:8000/v1"
    out, err = treecoder_eval(f"--gold dev {models} --requests batch --save runs", status=3)
    assert not out and "requests load batch/openai-b-direct" in err and "sent to" not in err
    assert treecoder_eval("--gold dev --pred runs/openai-a-direct.jsonl", status=3).out == ""

    reply = {"content": json.dumps({"codes": [{"description": "hypertension", "code": "I10"}]})}
    response = {"status_code": 200, "body": {"choices": [{"finish_reason": "stop", "message": reply}]}}
    asked = map(json.loads, (tmp_path / "batch/openai-a-direct/requests-0001.jsonl").read_text().splitlines())
    answers = (json.dumps({"custom_id": line["custom_id"], "response": response}) + "\n" for line in asked)
    (tmp_path / "answers.jsonl").write_text("".join(answers))
    assert main(["requests", "load", "batch/openai-a-direct", "answers.jsonl"]) == 0
    one = "--model openai:a --strategy direct --base-url http://localhost:8000/v1 --requests batch/openai-a-direct"
    assert "0.400" in treecoder_eval(f"--gold dev {one} --save runs").out


def test_latex_is_one_table_with_the_best_in_bold(treecoder_eval, tmp_path):
    (tmp_path / "[a_b%&].csv").write_text("id,code,score\na,I10,0.9\n")
    out = treecoder_eval("--gold dev --pred [a_b%&].csv run.tsv --latex").out
    first, second = (line for line in out.splitlines() if line.startswith("{"))
    assert first.startswith(r"{[a\_b\%\&]} & 66.7 & 66.7 & 50.0 & ")
    assert second.startswith(r"{run} & -- & -- & \textbf{80.0} & ") and second.count("&") == 9
    assert "notes with no prediction" in out


def test_mimic_iii_is_scored_on_both_kinds_under_caml(treecoder_eval, tmp_path):
    write_mimic_iii(tmp_path / "iii")
    (tmp_path / "p.json").write_text('{"31": ["396.1", "311", "31.1", "999.9"]}')
    flags = "--gold iii --train iii --split-file iii/test_full_hadm_ids.csv --pred p.json --json"
    found = json.loads(treecoder_eval(f"{flags} --protocol caml").out)
    ours = found["systems"][0]
    assert (found["system"], found["kind"], found["labels"], found["gold_codes"]) == ("icd9", "both", 10, 4)
    assert (ours["micro_precision"], ours["micro_recall"], ours["macro_recall"]) == (2 / 3, 1 / 2, 2 / 10)
    assert {kind: of["micro_precision"] for kind, of in ours["kinds"].items()} == {"diagnoses": 0.5, "procedures": 1}
    assert json.loads(treecoder_eval(f"{flags} --kind procedures").out)["systems"][0]["micro_f1"] == 2 / 3
    assert json.loads(treecoder_eval(flags).out)["systems"][0]["micro_f1"] == 2 / 5


def test_codiesp_procedures_are_scored_whole_or_cut(treecoder_eval, tmp_path):
    (tmp_path / "dev/devP.tsv").write_text("a\tb020\na\tbt41zzz\n")
    (tmp_path / "p.tsv").write_text("a\tb020zzz\na\tbt41zzz\na\tb020yzz\nb\t0ttb0zz\n")

    def precision(flags):
        return json.loads(treecoder_eval(f"{flags} --pred p.tsv --json").out)["systems"][0]["micro_precision"]

    assert precision("--gold dev --kind procedures") == 1 / 4
    assert precision("--gold dev --kind procedures --procedure-characters 4 --protocol boyle") == 2 / 3
    assert precision("--gold dev/devP.tsv --procedure-characters 4") == 1
    assert "--procedures" in treecoder_eval("--gold dev/devP.tsv --pred run.tsv", status=1).err
    assert "coded without procedures" in treecoder_eval("--gold dev --procedures --pred run.tsv").out


def test_code_takes_the_split(treecoder_eval, tmp_path, capsys):
    (tmp_path / "split.csv").write_text("id,split\na,train\nb,test\nz,dev\n")
    assert main(["code", "dev", "--split-file", "split.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["id"] == "b"
    assert main(["code", "dev", "--split-file", "split.csv", "--split", "dev"]) == 1
    assert main(["code", "dev", "--split", "train"]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[gpt-4.1]\nmodel = "openai:a"', "in quotes"),
        ('[a]\npred = "run.tsv"\nprofile = "mentions"', "takes no settings"),
        ('["a b"]\n[A-b]', "same name"),
        ("[a]\nmodle = 1", "no setting called modle"),
        ('[a]\nprompts = "mine"', "needs an LLM"),
    ],
)
def test_a_mistake_in_a_systems_file_gets_one_line(treecoder_eval, tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    [line] = treecoder_eval("--gold dev --systems s.toml", status=1).err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gold dev", "--pred"),
        ("--gold dev --pred gone.jsonl", "does not exist"),
        ("--gold . --pred run.tsv", "neither a CodiEsp split"),
        ("--gold dev --pred run.tsv --plot f1.png", "needs --train"),
        ("--gold dev --pred run.tsv --kind procedures", "holds no procedure codes"),
        ("--gold dev --pred run.tsv --system icd9", "holds ICD-10 codes"),
        ("--gold train.csv --model builtin", "--notes"),
        ("--gold dev --model builtin --threshold 7", "threshold"),
    ],
)
def test_a_mistake_gets_one_line(treecoder_eval, arguments, message):
    [line] = treecoder_eval(arguments, status=1).err.splitlines()
    assert message in line
