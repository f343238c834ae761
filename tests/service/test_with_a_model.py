"""The service in front of a scripted server, and behind a token."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from support.coding_server import answer, coding_server, flags
from support.scripted_server import FAULTS, ScriptedServer, error, prompt_of
from support.service import serving, wait_until

from treecoder.cli import main
from treecoder.storage import home

pytestmark = pytest.mark.real

TOKEN = "0123456789abcdef"


@pytest.fixture
def server():
    """A note's words script its fate. One that says "held" is answered once `server.gate` is set."""

    def held(body):
        if "held" in prompt_of(body).rpartition("<note>")[2]:
            scripted.gate.wait(60)
        return answer(body)

    def fault(body):
        note = prompt_of(body).rpartition("<note>")[2]
        if "throttled" in note and not scripted.gate.is_set():
            return error(429, headers={"retry-after": "1"})
        return error(403) if "denied" in note else FAULTS["invalid"] if "garbled" in note else None

    with ScriptedServer(held, fault=fault) as scripted:
        scripted.gate = threading.Event()
        yield scripted
        scripted.gate.set()


def test_the_token_and_what_is_said_and_stored(server, empty_cache):
    with serving(*flags(server), token=TOKEN) as service:
        assert "Sending notes to 127.0.0.1." in service.log.read_text()
        assert "<b>127.0.0.1</b>" in service.client.get("/").text
        for wrong in ("", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", b"Bearer \xe9"):
            headers = {"Authorization": wrong}
            assert service.client.post("/v1/code", json={"text": "gout"}, headers=headers).status_code == 401
            assert service.client.get("/v1/lookup?q=I10", headers=headers).status_code == 401
        assert service.client.get("/health", headers={"Authorization": ""}).json()["status"] == "ok"
        assert not server.requests
        assert service.client.post("/v1/code", json={"text": "gout"}, headers={"Host": "proxy.example"}).is_success
        assert service.code(text="gout").is_success and len(server.requests) == 2
        assert service.client.get("/openapi.json").json()["paths"]["/v1/code"]["post"]["security"]
        assert TOKEN not in service.log.read_text()
    assert not list(home().glob("cache/*"))


def test_one_caller_s_model_error_fails_no_other_and_all_profiles_share_the_cap(server):
    with serving(*flags(server), "--cap-calls", 20) as service, ThreadPoolExecutor() as threads:
        waiting = threads.submit(service.code, text="Gout, throttled.")
        wait_until(lambda: server.requests)
        denied = service.code(text="Gout, denied.")
        server.gate.set()
        assert waiting.result().json()["codes"]
        garbled = service.code(text="Gout, garbled.")
        assert (denied.status_code, garbled.status_code) == (503, 502)
        assert denied.json().keys() == garbled.json().keys() == {"complete", "error"}
        assert "HTTP 403" in service.log.read_text()

        wait_until(lambda: service.code(text="Gout.").status_code == 503)
        assert "spent" in service.code(text="Gout.", profile="outpatient").json()["error"]
        assert len(server.requests) == 20


def test_a_model_that_failed_its_first_request_is_used_once_it_recovers():
    recovered = threading.Event()
    with (
        coding_server(fault=lambda body: None if recovered.is_set() else error(401)) as server,
        serving("--model", "openai:gpt-test", "--base-url", server.url) as service,
    ):
        assert service.code(text="Gout.").status_code == 503
        recovered.set()
        assert service.code(text="Gout.").json()["codes"]


def test_a_full_service_refuses_drops_abandoned_notes_and_finishes_on_sigterm(server):
    with serving(*flags(server), "--concurrency", 1, "--max-requests", 2) as service, ThreadPoolExecutor() as threads:
        first = threads.submit(service.code, text="Gout, held.")
        wait_until(lambda: server.requests)
        assert service.client.get("/v1/lookup?q=I10").is_success
        with pytest.raises(httpx2.TimeoutException):
            service.client.post("/v1/code", json={"text": "Gout, abandoned."}, timeout=0.3)
        wait_until(lambda: "A caller left" in service.log.read_text())

        others = [threads.submit(service.code, text="Asthma.") for _ in range(2)]
        [refused] = wait_until(lambda: [each.result() for each in others if each.done()])
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert service.client.get("/health").is_success

        service.terminate()
        server.gate.set()
        assert sorted(each.result().status_code for each in (first, *others)) == [200, 200, 429]
        assert service.process.wait(60) == 0
        assert len(server.requests) == 2


def test_what_stops_the_start(tmp_path, capsys, monkeypatch, server):
    monkeypatch.delenv("TREECODER_TOKEN", raising=False)
    (tmp_path / "token").write_text("short\n")
    (tmp_path / "cached.toml").write_text("cache = true")
    for arguments, cause in {
        ("--host", "0.0.0.0"): "needs a token",
        ("--host", ""): "needs a token",
        ("--token-file", tmp_path / "token"): "16 or more",
        ("--settings", tmp_path / "cached.toml"): "stores nothing",
        ("--max-requests", 0): "at least 1",
        ("--port", server.server_port): "another --port",
    }.items():
        assert main(["serve", *map(str, arguments)]) == 1
        assert cause in capsys.readouterr().err
