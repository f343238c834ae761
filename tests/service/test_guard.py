"""What a running service cannot be made to show quickly: a stalled caller, and a bug."""

import asyncio

import pytest

from treecoder.service.options import Options

pytestmark = pytest.mark.real


async def replies_to(guard, receive):
    """The status and the body."""
    sent = []

    async def send(message):
        sent.append(message)

    await guard({"type": "http", "path": "/v1/code", "headers": [(b"host", b"localhost")]}, receive, send)
    return sent[0]["status"], sent[1]["body"].decode()


def test_a_stalled_caller_gives_up_its_place_and_a_bug_quotes_no_note(monkeypatch, caplog):
    from treecoder.service import guard

    note = "Zebulon"

    async def faulty_app(*_):
        raise KeyError(note)

    async def no_body():
        return {"type": "http.request"}

    monkeypatch.setattr(guard, "SECONDS_FOR_A_BODY", 0.01)
    guarded = guard.Guard(faulty_app, Options(max_requests=1))
    assert asyncio.run(replies_to(guarded, asyncio.Event().wait))[0] == 408
    for _ in range(2):
        status, body = asyncio.run(replies_to(guarded, no_body))
        assert status == 500 and note not in body
    assert "KeyError" in caplog.text and note not in caplog.text
