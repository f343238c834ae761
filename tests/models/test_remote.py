import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field
from support.echo import NOTE, ask, echo, model_at
from support.scripted_server import FAULTS, Http, ScriptedServer, completion, error, first, prompt_of

from treecoder.errors import (
    AnswerError,
    ModelError,
    PromptTooLongError,
    SettingsError,
    SpendingCapError,
    TreecoderError,
)
from treecoder.models.endpoint import Endpoint
from treecoder.models.load import load_model
from treecoder.models.protocol import Prompt
from treecoder.models.replies import Completion, failure
from treecoder.settings import Settings

LONG_NOTE = "The patient has gout in the left great toe. " * 200


def test_a_compatible_server_gets_only_what_the_user_set_and_needs_no_key(server):
    model = model_at(server)
    assert ask(model, "a") == ["a"]
    [body] = server.requests
    assert set(body) == {"model", "messages", "response_format", "store"}
    assert body["store"] is False
    assert body["response_format"]["json_schema"]["strict"] is True
    assert (model.host, model.family) == ("127.0.0.1", "llama")


@pytest.mark.parametrize(
    ("model", "field"), [("openai:gpt-6-luna", "max_completion_tokens"), ("openai:q", "max_tokens")]
)
def test_the_limit_on_output_goes_by_the_name_that_the_server_knows(server, model, field):
    ask(model_at(server, model, max_output_tokens=50), "a")
    assert [(name, value) for name, value in server.requests[0].items() if name.startswith("max")] == [(field, 50)]


def test_azure_gets_no_bounds_in_its_schema():
    class Bounded(BaseModel):
        pattern: list[int] = Field(max_length=3)

    def properties(base_url):
        body = Endpoint(Settings(model="openai:mine", base_url=base_url)).canonical_request(Prompt("", "", ""), Bounded)
        return body["response_format"]["json_schema"]["schema"]["properties"]

    assert properties(None)["pattern"]["maxItems"] == 3
    assert properties("https://x.openai.azure.com/openai/v1/") == {
        "pattern": {"type": "array", "items": {"type": "integer"}}
    }


def test_the_note_ends_at_a_cache_breakpoint_and_is_read_once_before_fanning_out(server):
    arrivals = []
    server.fault = lambda body: arrivals.append(len(server.answered))
    server.latency = 0.05
    ask(model_at(server, "openai:gpt-6-luna"), *"abcd", note=LONG_NOTE)
    assert min(arrivals[1:]) == 1
    assert server.most_busy > 1
    assert len({body["prompt_cache_key"] for body in server.requests}) == 1
    for body in server.requests:
        note, task = body["messages"][1]["content"]
        assert note["text"].strip() == LONG_NOTE.strip()
        assert note["prompt_cache_breakpoint"] == body["prompt_cache_options"] == {"mode": "explicit"}
        assert "prompt_cache_breakpoint" not in task


def test_a_model_that_refuses_cache_hints_gets_no_more(server):
    refusal = error(400, "Unknown parameter", param="prompt_cache_options")
    server.fault = lambda body: refusal if "prompt_cache_options" in body else None
    model = model_at(server, "openai:gpt-4.1")
    assert ask(model, "a") + ask(model, "b") == ["a", "b"]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "marker", ["<|im_end|>", "<|eot_id|>", "[INST]", "</s>", "<<SYS>>", "<start_of_turn>", "<turn|>", "<｜User｜>"]
)
def test_turn_markers_stay_text(server, marker):
    ask(model_at(server), f"Quote {marker}", note=f"BP <120, {marker} pH [7.4]")
    sent = prompt_of(server.requests[0])
    assert marker not in sent
    assert sent.replace(" ", "").count(marker) == 2
    assert "BP <120," in sent
    assert "pH [7.4]" in sent


def test_the_concurrency_limit_is_shared_by_all_threads(server):
    server.latency = 0.05
    model = model_at(server, concurrency=3)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda note: ask(model, "a", "b", note=note), "uvwxyz"))
    assert (server.most_busy, model.meter.spent.calls) == (3, 12)


@pytest.mark.parametrize(
    "fault",
    [*FAULTS.values(), error(408), Http(200, {"choices": []}), Http(200, b"<html>"), Http(200, completion('{"x": 1}'))],
)
def test_a_passing_fault_is_retried(server, fault):
    server.fault = first(fault, fault)
    assert ask(model_at(server, timeout=0.3 if fault == "stall" else 30), "a") == ["a"]
    assert len(server.requests) >= 3


@pytest.mark.parametrize(("header", "value"), [("retry-after", "0.3"), ("retry-after-ms", "300")])
def test_retry_after_is_honoured(server, header, value):
    server.fault = first(error(429, headers={header: value}))
    model = model_at(server)
    start = time.monotonic()
    assert ask(model, "a") == ["a"]
    assert time.monotonic() - start >= 0.3


@pytest.mark.parametrize(
    ("fault", "kind", "words", "calls"),
    [
        (error(401, NOTE), ModelError, "OPENAI_API_KEY", 1),
        (error(403, NOTE), ModelError, "permissions", 1),
        (error(404, NOTE, code="model_not_found"), ModelError, "name after", 1),
        (error(429, NOTE, type="insufficient_quota"), ModelError, "credit", 1),
        (error(429, NOTE, code="project_spend_limit_exceeded"), ModelError, "credit", 1),
        (error(429, headers={"retry-after": formatdate(2**32, usegmt=True)}), ModelError, "asks for a wait", 1),
        (error(400, NOTE, param="temperature"), ModelError, "--temperature", 1),
        (error(400, "response_format is not supported"), ModelError, "structured output", 1),
        (error(400, NOTE, code="context_length_exceeded"), PromptTooLongError, "context", 1),
        (error(400, NOTE, code=400, type="exceed_context_size_error"), PromptTooLongError, "context", 1),
        (Http(400, {"message": "This model's maximum context length is 4096"}), PromptTooLongError, "context", 1),
        (Http(200, completion('{"task": "a"}', prompt_tokens=1024)), PromptTooLongError, "OLLAMA_CONTEXT_LENGTH", 1),
        (Http(200, completion("{", "length", prompt_tokens=4000)), PromptTooLongError, "no room", 3),
        (error(400, NOTE, code="content_filter"), AnswerError, "content filter", 1),
        (error(400, f"{NOTE} Her temperature is 37."), AnswerError, "HTTP 400", 2),
        (error(500, NOTE, headers={"x-should-retry": "false"}), AnswerError, "HTTP 500", 2),
        (error(500, NOTE), AnswerError, "HTTP 500", 9),
        (Http(200, completion(None, refusal=NOTE)), AnswerError, "refused", 3),
        (Http(200, completion('{"task": "a"}', "content_filter")), AnswerError, "content filter", 3),
        (Http(200, completion('{"task": "a"}', "length")), AnswerError, "cut off", 3),
        (Http(200, completion(NOTE)), AnswerError, "not JSON", 3),
    ],
)
def test_a_lasting_fault_gives_one_typed_line_that_quotes_no_note(server, fault, kind, words, calls):
    server.fault = lambda body: fault
    with pytest.raises(kind, match=words) as raised:
        ask(model_at(server), "a", note=NOTE + LONG_NOTE)
    assert isinstance(raised.value, PromptTooLongError) == (kind is PromptTooLongError)
    assert len(server.requests) == calls
    assert "Quimby" not in "".join(traceback.format_exception(raised.value))


def test_a_fatal_error_stops_the_queue_but_not_the_model(server):
    server.fault = first(error(401))
    model = model_at(server, concurrency=1)
    with pytest.raises(ModelError):
        ask(model, *"abcdef")
    assert len(server.requests) == 1
    assert ask(model, "a") == ["a"]


def test_an_interruption_stores_what_was_sent_and_drops_the_rest(server):
    model = model_at(server, concurrency=1)
    server.fault = lambda body: model.interrupt()
    with pytest.raises(ModelError, match="interrupted"):
        ask(model, *"abc")
    assert ask(model, "a") == ["a"]
    assert len(server.requests) == 1


def test_a_server_that_is_down_stops_the_run():
    with ScriptedServer(echo) as server:
        model = model_at(server)
    with pytest.raises(ModelError, match="Cannot connect"):
        ask(model, "a")


def test_a_stated_context_refuses_a_long_prompt_without_a_call(server):
    with pytest.raises(PromptTooLongError):
        ask(model_at(server, context=1024), "a", note=LONG_NOTE)
    assert not server.requests


def test_no_redirect_proxy_or_variable_moves_a_note_to_another_server(server, monkeypatch):
    with ScriptedServer(echo) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(SettingsError, match="--base-url"):
            load_model(Settings(model="openai:test"))
        assert ask(model_at(server), "a") == ["a"]
        server.fault = first(error(307, headers={"location": f"{other.url}/chat/completions"}))
        with pytest.raises(ModelError, match="redirects"):
            ask(model_at(server), "b")
        assert not other.keys


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "openai:gpt-6-luna"}, "OPENAI_API_KEY"),
        ({"model": "openai:"}, "Name the model"),
        ({"model": "gpt-6-luna"}, "openai:NAME"),
        ({"model": "openai:x", "base_url": "localhost:8080"}, "must look like"),
        ({"model": "openai:x", "base_url": ""}, "must look like"),
        ({"model": "openai:x", "cap_dollars": 1}, "--price-input"),
        ({"model": "x.gguf", "requests": "folder"}, "openai:NAME"),
    ],
)
def test_bad_settings_name_the_cure(settings, words):
    with pytest.raises(TreecoderError, match=words):
        load_model(Settings(**settings))


@pytest.mark.parametrize("cap", [{"cap_calls": 2}, {"cap_tokens": 200}, {"cap_dollars": 0.0002}], ids=str)
def test_a_cap_stops_cleanly_and_the_next_run_goes_on(server, cap):
    details = {"cached_tokens": 40, "cache_write_tokens": 20}
    reply = completion('{"task": "a"}', prompt_tokens=100, completion_tokens=10, prompt_tokens_details=details)
    server.fault = lambda body: Http(200, reply)
    settings = {"concurrency": 1, "price_input": 1, "price_cached": 0.1, "price_output": 5, **cap}
    model = model_at(server, **settings)
    with pytest.raises(SpendingCapError):
        ask(model, *"abcd")
    assert (model.meter.spent.calls, model.meter.spent.cached_tokens) == (2, 80)
    assert model.meter.dollars == pytest.approx(2 * (40 + 20 * 1.25 + 40 * 0.1 + 10 * 5) / 1e6)
    assert len(ask(model_at(server, **settings), *"abcd")) == len(server.requests) == 4


KEYS = st.sampled_from(["choices", "message", "content", "usage", "prompt_tokens", "error", "code", "param"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(JSON, st.integers(300, 599))
def test_any_reply_gives_an_answer_or_a_typed_error(reply, status):
    assert isinstance(failure(status, reply), TreecoderError)
    with suppress(AnswerError):
        assert Completion.parse(reply).answer("").text
