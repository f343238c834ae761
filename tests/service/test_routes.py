import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.service import serving, wait_until

from treecoder import Coder

pytestmark = pytest.mark.real

NOTE = "Assessment: 🩺 probable pneumonia. Type 2 diabetes. Denies chest pain."
SECRET = "Zebulon"
JSON = {"Content-Type": "application/json"}


def codes(reply):
    assert reply.status_code == 200, reply.text
    return [code["code"] for code in reply.json()["codes"]]


def refusal(reply):
    assert reply.json().keys() == {"complete", "error"} and reply.json()["complete"] is False
    return reply.status_code


def test_it_gives_what_the_api_gives_under_each_profile(service):
    given = {"age": 61, "sex": "F", "date": "2026-11-02"}
    replies = {profile: service.code(text=NOTE, id="n", profile=profile, **given) for profile in (None, "outpatient")}
    for profile, reply in replies.items():
        expected = Coder(profile=profile or "inpatient").code(NOTE, "n", **given)
        assert reply.json() == expected.model_dump(mode="json")
        service.check_schema(reply)
    assert "J18.9" in codes(replies[None]) and "J18.9" not in codes(replies["outpatient"])


def test_documents_make_one_result(service):
    documents = [
        {"id": "admission", "text": "Assessment: gout.", "kind": "H&P", "date": "2026-11-01"},
        {"id": 2, "text": "Discharge diagnoses: hypertension."},
    ]
    result = service.code(documents=documents).json()
    assert result["documents"] == ["admission", "2"]
    assert {code["code"]: code["evidence"][0]["document"] for code in result["codes"]} == {
        "M10.9": "admission",
        "I10": "2",
    }
    page = service.client.post("/v1/review", json={"documents": documents})
    assert page.status_code == 200 and "Assessment: gout." in page.text and "Discharge diagnoses" in page.text


def test_lookup(service):
    reply = service.client.get("/v1/lookup", params={"q": "i50"})
    [match] = reply.json()["matches"]
    assert (match["code"], match["billable"], match["path"][-1]["code"]) == ("I50", False, "I50")
    assert "I50.9" in [child["code"] for child in match["children"]]
    assert "code_first" in [note["kind"] for note in match["instructions"]]
    service.check_schema(reply)
    assert service.client.get("/v1/lookup", params={"q": "heart attack"}).json()["matches"][0]["code"] == "I21.9"
    assert refusal(service.client.get("/v1/lookup", params={"q": "I10.77"})) == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "either `text` or `documents`"),
        ({"text": SECRET, "documents": [{"id": "a", "text": SECRET}]}, "either `text` or `documents`"),
        ({"text": " "}, "empty"),
        ({"text": [SECRET]}, "text: "),
        ({"text": "gout", SECRET: 1}, "unknown field"),
        ({"text": "gout", "profile": SECRET}, "outpatient"),
        ({"text": "gout", "age": SECRET}, "The age"),
        ({"text": "gout", "age": True}, "age"),
        ({"text": "gout", "sex": SECRET}, "The sex"),
        ({"text": "gout", "date": SECRET}, "The date"),
        ({"documents": []}, "documents: "),
        ({"documents": [{"text": SECRET}]}, "documents.0.id"),
        ({"documents": [{"id": "a", "text": SECRET}] * 2}, "own"),
        (f'{{"text": "{SECRET}', "not JSON"),
        ([SECRET], "dictionary"),
    ],
)
def test_a_bad_request_is_told_why_and_not_quoted(service, body, cause):
    reply = service.client.post("/v1/code", content=body if isinstance(body, str) else json.dumps(body), headers=JSON)
    assert refusal(reply) == 422 and cause in reply.json()["error"] and SECRET not in reply.text
    service.check_schema(reply)


def test_a_field_in_the_query_is_not_ignored(service):
    for route in ("/v1/code", "/v1/review"):
        reply = service.client.post(route, params={"profile": "outpatient"}, json={"text": NOTE})
        assert refusal(reply) == 422 and "in the body" in reply.json()["error"]


def test_the_log_holds_nothing_that_a_caller_sent(service):
    service.code(text=f"{SECRET} has gout.", id=SECRET)
    service.client.get("/v1/lookup", params={"q": f"{SECRET} gout"})
    assert refusal(service.client.get(f"/{SECRET}")) == 404
    for body in (b"\xff" + SECRET.encode(), b"[" * 100_000):
        reply = service.client.post("/v1/code", content=body, headers=JSON)
        assert refusal(reply) == 400 and "UTF-8" in reply.json()["error"]
    log = service.log.read_text()
    assert "/v1/lookup 200" in log and SECRET not in log and "Traceback" not in log


def test_other_hosts_and_other_sites_are_refused(service):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return service.client.post("/v1/code", json={"text": "gout"}, headers=named).status_code

    assert [status(host=host) for host in ("localhost:1", "[::1]:80", "127.0.0.1")] == [200] * 3
    assert [status(host=host) for host in ("site.example", "localhost.site.example", "[", "")] == [400] * 4
    assert service.client.get("/", headers={"Host": "site.example"}).status_code == 400
    assert status(origin=service.url, sec_fetch_site="same-origin") == 200
    assert [status(origin=origin) for origin in ("http://site.example", "null", "http://127.0.0.1:1")] == [403] * 3
    assert status(sec_fetch_site="cross-site") == 403
    assert status(content_type="text/plain") == 415
    assert [service.client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


@pytest.mark.parametrize(
    "rest",
    [b"Content-Length: 1000001\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + b" " * 1_000_001],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(service, rest):
    with service.begin(rest) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_callers_get_their_own_results_while_others_fail_and_a_worker_dies(service):
    notes = [("gout", ["M10.9"]), ("", None), ("hypertension", ["I10"])] * 20

    def ask(number):
        if number == 20:
            os.kill(service.workers()[0], signal.SIGKILL)
        reply = service.code(text=notes[number][0], id=number)
        return (reply.json()["id"], codes(reply)) if notes[number][1] else refusal(reply)

    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(ask, range(len(notes))))
    assert answers == [(str(number), found) if found else 422 for number, (_, found) in enumerate(notes)]
    assert len(service.workers()) == 2 and "Starting another" in service.log.read_text()


def test_a_request_under_way_at_sigterm_is_answered():
    body = b'{"text": "gout"}'
    headers = b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
    with serving("--jobs", 1) as service, service.begin(headers) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        service.terminate()
        connection.sendall(body)
        assert b"M10.9" in connection.makefile("rb").read()
        assert service.process.wait(60) == 0 and "Starting another" not in service.log.read_text()


def test_workers_end_with_a_killed_service():
    with serving("--jobs", 1) as service:
        [worker] = service.workers()
    command = Path(f"/proc/{worker}/cmdline")
    wait_until(lambda: not (command.exists() and command.read_bytes()))
