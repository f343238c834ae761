"""Against a scripted Ollama, and the real one of .ci/run, which is never sent the name of a cloud model."""

import json
import os
from typing import Literal

import pytest
from pydantic import BaseModel
from support.echo import NOTE, ask, model_at
from support.scripted_server import Http, completion, error, first

from treecoder.cli import main
from treecoder.errors import AnswerError, ModelError, PromptTooLongError, SettingsError
from treecoder.models.load import load_model
from treecoder.models.protocol import Prompt
from treecoder.runs.destination import check_destination
from treecoder.settings import Settings

real = pytest.mark.real


@pytest.mark.parametrize("name", ["glm-5:cloud", "gpt-oss:120b-cloud", "Qwen3:Cloud", "me/x: cloud ", "mine-cloud"])
def test_a_cloud_model_is_remote_though_its_server_is_on_loopback(server, name):
    settings = Settings(model=f"openai:{name}", base_url=server.url)
    with pytest.raises(SettingsError, match=r"ollama\.com.*--allow-remote"):
        check_destination(settings, is_mimic=True, allow_remote=False)
    assert not server.keys
    model = load_model(settings)
    assert model.host == check_destination(settings, is_mimic=True, allow_remote=True) == "ollama.com"
    assert ask(model, "a") == ["a"]
    assert '"required": ["task"]' in server.requests[0]["messages"][0]["content"]  # the cloud enforces no schema


@pytest.mark.parametrize(
    ("name", "url", "host"),
    [
        ("cloud", "http://localhost:11434/v1", "localhost"),
        ("cloudy:7b", "http://localhost:11434/v1", "localhost"),
        ("glm-5:cloud", "http://gpu1.example:11434/v1", "gpu1.example and ollama.com"),
    ],
)
def test_the_host_that_is_announced(name, url, host):
    assert check_destination(Settings(model=f"openai:{name}", base_url=url), False, False) == host


@pytest.mark.parametrize("name", ["mine", "Mine:latest", "gpt-4"])
def test_a_cloud_model_under_another_name_is_sent_nothing(server, name):
    server.tags = [{"name": f"{alias}:latest", "remote_host": "https://ollama.com:443"} for alias in ("mine", "gpt-4")]
    with pytest.raises(ModelError, match=r"ollama\.com"):
        ask(model_at(server, f"openai:{name}"), "a")
    assert not server.requests
    assert ask(model_at(server, "openai:local"), "a") == ["a"]


@pytest.mark.parametrize("name", ["gpt-oss:20b", "gpt-4", "qwen3"])
def test_any_name_gets_one_whole_message_that_may_not_be_cut(server, name):
    server.tags = []
    model = model_at(server, f"openai:{name}", max_output_tokens=50, context=4096, reasoning_effort="none")
    assert ask(model, "a") == ["a"]
    [body] = server.requests
    assert model.family == "llama" and body["messages"][-1]["content"] == f"{NOTE}\n\na"
    assert body["truncate"] is body["shift"] is body["think"] is False
    assert body["options"] == {"num_predict": 50, "num_ctx": 4096}


def test_behind_a_proxy_an_answer_to_a_message_in_parts_is_thrown_away(server):
    server.fault = first(Http(200, completion('{"task": "without the note"}') | {"system_fingerprint": "fp_ollama"}))
    assert ask(model_at(server, "openai:gpt-4", max_output_tokens=50), "a") == ["a"]
    assert NOTE in server.requests[-1]["messages"][-1]["content"] and server.requests[-1]["max_tokens"] == 50


def test_behind_a_proxy_a_prompt_cut_to_the_context_is_noticed(server):
    server.tags = []
    reply = completion('{"task": "a"}', prompt_tokens=2048) | {"system_fingerprint": "fp_ollama"}
    server.fault = lambda body: error(404) if "truncate" in body else Http(200, reply)
    with pytest.raises(PromptTooLongError, match="2048"):
        ask(model_at(server), "a", note="Has gout. " * 700)


class City(BaseModel):
    city: Literal["Paris", "Rome"]


def where(filler=0, name="smollm", **settings):
    settings = Settings(model=f"openai:{name}", base_url=os.environ["TREECODER_TEST_OLLAMA"], temperature=0, **settings)
    prompt = Prompt("You read notes.", "Anna lives in Paris." + " She is a baker." * filler, "Her city, in JSON?")
    return load_model(settings).generate([(prompt, City)])[0]


@real
@pytest.mark.parametrize("name", ["smollm", "gpt-alias"])
def test_the_real_one_answers_in_shape_and_refuses_a_prompt_just_past_its_context(name):
    assert where(name=name).answer.city == "Paris"
    with pytest.raises(PromptTooLongError):
        where(filler=105, name=name)


@real
def test_the_real_one_takes_the_limit_on_output_and_the_context():
    with pytest.raises(AnswerError, match="cut off"):
        where(name="gpt-alias", max_output_tokens=2)
    assert where(filler=105, context=2048).usage.input_tokens > 512


@real
def test_the_real_one_names_a_missing_model():
    with pytest.raises(ModelError, match="does not have this model"):
        where(name="absent")


@real
def test_the_offline_recipe_codes_a_note(empty_cache, tmp_path, capsys):
    (tmp_path / "note.txt").write_text("Assessment: gout.")
    model = f"--model openai:smollm --base-url {os.environ['TREECODER_TEST_OLLAMA']} --context 8192 --temperature 0"
    flags = f"{model} --strategy paper --max-questions 1 --json"
    assert main(["code", str(tmp_path / "note.txt"), *flags.split()]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["complete"] and result["usage"]["input_tokens"] > 0 and "prompts:llama" in result["signature"]
