"""Scripted servers that behave as the makers of the real ones describe. No hosted service is called."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ConfigDict
from support.echo import Echo, ask, model_at
from support.scripted_server import Http, completion, error, first

from treecoder.errors import AnswerError, TreecoderError
from treecoder.models.endpoint import Endpoint
from treecoder.models.protocol import Prompt
from treecoder.models.thoughts import CLOSERS, answer_in
from treecoder.settings import Settings

ANSWER = '{"task": "a"}'


class Exact(Echo):
    model_config = ConfigDict(
        json_schema_extra={"properties": {"task": {"type": "string", "maxLength": 9, "enum": ["a", "b"]}}}
    )


def task_schema(body):
    return body["response_format"]["json_schema"]["schema"]["properties"]["task"]


def written(url, name="x", **settings):
    return Endpoint(Settings(model=f"openai:{name}", base_url=url, **settings)).file_request(Prompt("", "", ""), Exact)


@pytest.mark.parametrize(
    ("owner", "settings", "keywords"),
    [
        ("llamacpp", {}, {"type", "enum", "maxLength"}),
        ("vllm", {}, {"type", "enum"}),
        ("openai", {}, {"type"}),
        (None, {}, {"type"}),
        (None, {"family": "llama"}, {"type", "enum"}),
    ],
)
def test_only_a_server_of_open_models_gets_an_exact_schema(server, owner, settings, keywords):
    server.owner = owner
    assert ask(model_at(server, **settings), "a", shape=Exact) == ["a"]
    assert set(task_schema(server.requests[0])) == keywords


def test_request_files_suit_the_server_that_they_are_for():
    assert set(task_schema(written("http://localhost:8000/v1"))) == {"type", "enum"}
    assert set(task_schema(written("https://gateway.example/v1"))) == {"type"}
    assert set(task_schema(written(None, family="llama"))) == {"type"}
    assert "max_completion_tokens" in written(None, family="llama", max_output_tokens=9)
    assert "store" not in written("https://generativelanguage.googleapis.com/v1beta/openai")
    assert '"required": ["task"]' in written("https://api.anthropic.com/v1")["messages"][0]["content"]


@pytest.mark.parametrize(
    ("name", "owner", "settings", "family", "in_parts"),
    [
        ("gpt-oss-20b", None, {}, "llama", False),
        ("biogpt", "vllm", {}, "llama", False),
        ("gpt-6-luna", "llamacpp", {"family": "gpt"}, "gpt", False),
        ("gpt-6-luna", None, {}, "gpt", True),
        ("claude", None, {"family": "gpt"}, "gpt", False),
    ],
)
def test_the_server_chooses_the_form_and_unless_the_user_does_the_family(
    server, name, owner, settings, family, in_parts
):
    server.owner = owner
    model = model_at(server, f"openai:{name}", **settings)
    ask(model, "a")
    assert (model.family, isinstance(server.requests[0]["messages"][-1]["content"], list)) == (family, in_parts)


@pytest.mark.parametrize("url", ["https://api.anthropic.com/v1", "https://generativelanguage.googleapis.com/v1beta"])
def test_hosted_services_get_the_gpt_prompts(url):
    assert Endpoint(Settings(model="openai:x", base_url=url)).family == "gpt"


def test_a_stored_answer_is_found_whatever_the_server_now_says_it_is(server):
    ask(model_at(server), "a", shape=Exact)
    server.owner = "vllm"
    assert ask(model_at(server), "a", shape=Exact) == ["a"] and len(server.requests) == 1


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("store", Http(400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "store".'}}])),
        ("store", error(400, "Unrecognized request argument supplied: store")),
        ("store", Http(422, {"detail": [{"loc": ["body", "store"], "msg": "Extra inputs are not permitted"}]})),
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.", param="max_tokens")),
    ],
)
def test_a_field_that_a_gateway_refuses_is_not_sent_again(server, field, refusal):
    server.fault = lambda body: refusal if field in body else None
    model = model_at(server, max_output_tokens=50)
    assert ask(model, "a") + ask(model, "b") == ["a", "b"]
    assert len(server.requests) == 3 and 50 in server.requests[-1].values()


@pytest.mark.parametrize("shown", [json.dumps, repr])
def test_an_error_that_repeats_the_request_does_not_let_the_server_store_it(server, shown):
    server.fault = lambda body: error(400, f"Bad request: {shown(body)}")
    with pytest.raises(TreecoderError):
        ask(model_at(server), "a", note="She fell at the store.")
    assert all(body["store"] is False for body in server.requests)


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{ANSWER}\n```",
        f"Here it is:\n```\n{ANSWER}\n```\nIt has the form {{task}}.",
        f"Here it is: {ANSWER} Anything else?",
        f'<think>Perhaps {{"task": "draft"}}</think>\n\n{ANSWER}',
        f'Perhaps ```json\n{{"task": "draft"}}\n```</think>```JSON\n{ANSWER}```',
        f"<thought>{{</thought>{ANSWER}",
        f"<|channel|>analysis<|message|>{{}}<|end|><|start|>assistant<|channel|>final<|message|>{ANSWER}",
    ],
)
def test_json_in_a_fence_or_after_a_thought_is_an_answer(server, reply):
    server.fault = first(Http(200, completion(reply)))
    assert ask(model_at(server), "b") == ask(model_at(server), "b") == ["a"]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {ANSWER}",
        f"<think>Perhaps {ANSWER}</think>I cannot say.",
        f'{ANSWER} or {{"task": "b"}}',
        f'```json\n{ANSWER}\n``` or ```json\n{{"task": "b"}}\n```',
        '{"task": ' * 100_000,
    ],
    ids=lambda reply: reply[:30],
)
def test_a_draft_or_one_answer_of_two_is_not(server, reply):
    server.fault = lambda body: Http(200, completion(reply))
    with pytest.raises(AnswerError, match="not JSON"):
        ask(model_at(server), "a")


def test_a_raw_tab_in_a_string_is_read():
    assert json.loads(answer_in('{"task": "a\tb"}')) == {"task": "a\tb"}


NOISE = st.lists(st.sampled_from(["{", "}", '"', "```", "json", "\n", "x", *CLOSERS, *CLOSERS.values()])).map("".join)


@given(NOISE, st.sampled_from(list(CLOSERS.items())))
def test_nothing_in_a_thought_or_a_string_changes_the_answer(noise, marks):
    assert json.loads(answer_in(f"{marks[0]}{noise}{marks[1]}{ANSWER}")) == {"task": "a"}
    assert json.loads(answer_in(json.dumps({"task": noise}))) == {"task": noise}
    assert isinstance(answer_in(noise), str)
