import json

import pytest

from treecoder.cli import main


@pytest.fixture
def export(tmp_path):
    gold, out = tmp_path / "gold.jsonl", tmp_path / "chat.jsonl"
    gold.write_text(json.dumps({"id": "a", "text": "Has hypertension and asthma.", "codes": ["I10", "J45"]}))
    return out, ["export", "--gold", str(gold), "-o", str(out)]


def conversations(path):
    return [[turn["content"] for turn in json.loads(line)["messages"]] for line in path.read_text().splitlines()]


def test_paper_gives_a_conversation_for_each_node_on_the_gold_path(export, capsys):
    out, command = export
    assert main([*command, "--strategy", "paper"]) == 0
    [(_, user, answer), *below] = conversations(out)
    assert len(below) == 2
    assert "Has hypertension" in user
    assert [decision["n"] for decision in json.loads(answer)["answers"] if decision["yes"]] == [9]
    assert "Left out 1 gold" in capsys.readouterr().out
    assert out.stat().st_mode & 0o077 == 0


def test_guided_labels_the_candidates(export):
    out, command = export
    assert main(command) == 0
    [(_, user, answer)] = conversations(out)
    [choice] = [choice for choice in json.loads(answer)["choices"] if choice["picks"]]
    item = user.split(f"Item {choice['n']}")[1].split("\n\n")[0]
    assert f"\n{choice['picks'][0]['option']} I10 Essential (primary) hypertension" in item


def test_an_existing_file_is_kept(export):
    out, command = export
    out.write_text("mine")
    assert main(command) == 1
    assert out.read_text() == "mine"
