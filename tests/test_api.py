import asyncio
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.coding_server import answer, coding_server, write_notes
from support.scripted_server import ScriptedServer, error, prompt_of

from treecoder import Coder, Result, code_note
from treecoder.corpus import Note, read_notes
from treecoder.corpus.reading import LONGEST_NOTE
from treecoder.errors import InputError, ModelError, SettingsError, SpendingCapError

GOUT, ASTHMA = "Assessment: gout.", "Assessment: asthma."


@pytest.fixture(scope="module")
def coder():
    return Coder()


def remote(server, **settings):
    return Coder(**{"model": "openai:gpt-test", "base_url": server.url, "strategy": "direct"} | settings)


def visits(count):
    return [f"Visit {n}. {GOUT}" for n in range(count)]


def codes(results):
    return [(result.id, [code.code for code in result.codes]) for result in results]


def test_code_note_works_in_a_running_loop_and_from_threads():
    async def in_a_notebook():
        return code_note(GOUT)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(code_note, [GOUT] * 8)) == [asyncio.run(in_a_notebook())] * 8
    assert codes([code_note(GOUT)]) == [(None, ["M10.9"])]


@pytest.mark.parametrize(
    "notes",
    [
        [GOUT, ASTHMA],
        [(0, GOUT), ["1", ASTHMA]],
        [{"id": "0", "text": GOUT}, {"text": ASTHMA}],
        {"0": GOUT, 1: ASTHMA},
        (Note("0", GOUT), Note("1", ASTHMA)),
        iter([GOUT, ASTHMA]),
    ],
)
def test_code_many_takes_every_usual_shape(coder, notes):
    assert codes(coder.code_many(notes)) == [("0", ["M10.9"]), ("1", ["J45.909"])]


@pytest.mark.parametrize("notes", [GOUT, b"x", None, {"id": "a", "text": GOUT}, Note("a", GOUT)])
def test_one_note_is_not_taken_for_many(coder, notes):
    with pytest.raises(InputError, match="many notes"):
        coder.code_many(notes)


def test_the_results_of_a_collection_work_like_a_list(coder):
    results = coder.code_many([GOUT, ASTHMA])
    assert len(results) == 2 and next(results) == coder.code(GOUT, "0")
    assert results[-1].id == "1" and results[:] == list(results) == list(results) == results


def test_a_stream_is_read_only_as_far_as_needed(coder):
    numbers = count()
    assert len(list(islice(coder.code_many(GOUT for _ in numbers), 5))) == 5
    assert next(numbers) == 5


def test_a_bad_note_fails_alone(coder):
    spanish = (
        "Paciente de 70 años que acude por dolor en el pecho y que no tiene fiebre ni otros síntomas de interés. " * 2
    )
    bad = [
        ("", "is empty"),
        (None, "not NoneType"),
        (float("nan"), "not float"),
        ("\0\1\0\2\0\0x", "binary data"),
        ("x" * (LONGEST_NOTE + 1), "the limit is 1,000,000"),
        (spanish, "not seem to be in English"),
        ({"note": GOUT}, "no `text` key"),
    ]
    *failed, good = coder.code_many([*(note for note, _ in bad), GOUT])
    assert good.complete and codes([good]) == [("7", ["M10.9"])]
    for result, (_, reason) in zip(failed, bad, strict=True):
        assert not result.complete and reason in result.error


def test_a_bug_fails_one_note_and_quotes_none(coder, monkeypatch):
    monkeypatch.setattr("treecoder.coder.is_english", lambda text: {GOUT: True}[text])
    failed, good = coder.code_many([ASTHMA, GOUT])
    assert good.complete and "KeyError" in failed.error and "asthma" not in failed.error


def test_duplicate_ids_are_named(coder, tmp_path):
    notes = [("a", GOUT), ("b", GOUT), ("a", ASTHMA)]
    with pytest.raises(InputError, match="one note: a"):
        coder.code_many(notes)
    stream = coder.code_many(iter(notes))
    assert [result.id for result in islice(stream, 2)] == ["a", "b"]
    with pytest.raises(InputError, match="one note: a"):
        next(stream)
    path = write_notes(tmp_path / "notes.jsonl", {"a": GOUT})
    with pytest.raises(InputError, match="one note: a"):
        coder.code_many(read_notes([path, path]))


@given(st.text(st.characters() | st.sampled_from("\ud800\udfffİßﬁ\u202e\r\x85"), max_size=8))
def test_odd_unicode_moves_no_offset(coder, noise):
    text = f"The patient is here for {noise.replace(chr(0), '')}.\n\n{GOUT}"
    [result] = coder.code_many({"\udcff": text})
    assert Result.model_validate_json(result.model_dump_json()).complete
    assert "gout" in [text[span.start : span.end] for code in result.codes for span in code.evidence]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "direct"}, "needs an LLM"),
        ({"model": "gpt-4"}, "Unknown model"),
        ({"requests": "folder"}, "needs an LLM"),
        ({"treshold": 0.5}, "no setting called treshold"),
        ({"threshold": 2}, "threshold"),
    ],
)
def test_bad_settings_fail_at_once_in_one_line(settings, message):
    with pytest.raises(SettingsError, match=message) as raised:
        Coder(**settings)
    assert "\n" not in str(raised.value)


def test_the_signature_follows_what_can_change_a_result(tmp_path):
    (examples := tmp_path / "examples.txt").write_text("An example.")
    changes = [{}, {"profile": "mentions"}, {"threshold": 0.9}, {"refine": True}, {"temperature": 0}, {"trace": True}]
    with coding_server() as server:
        signatures = [remote(server, **change).signature for change in [*changes, {"examples": examples}]]
        assert remote(server, concurrency=2, cache=False, cap_calls=5).signature == signatures[0]
        assert "secret" not in remote(server, base_url=f"{server.url}?key=secret").signature
    assert len(set(signatures)) == len(signatures) and str(tmp_path) not in signatures[-1]


def test_a_coder_pickles_as_its_settings():
    with coding_server() as server:
        for coder in (Coder(profile="outpatient"), remote(server)):
            result = coder.code(GOUT)
            assert len(pickled := pickle.dumps(coder)) < 2000 and pickle.loads(pickled).code(GOUT) == result


def test_a_remote_model_says_its_host_once_and_takes_lone_surrogates(caplog):
    with coding_server() as server:
        assert all(result.codes for result in remote(server).code_many([GOUT, "Gout \ud800."]))
    assert caplog.messages == ["Sending notes to 127.0.0.1."]


def test_mimic_needs_allow_remote_beyond_loopback(tmp_path, monkeypatch):
    (path := tmp_path / "notes.csv").write_text(f"hadm_id,text\n1,{GOUT}\n")
    monkeypatch.setattr("treecoder.models.endpoint.is_loopback", lambda host: False)
    with coding_server() as server:
        with pytest.raises(SettingsError, match="MIMIC"):
            remote(server).code_many(read_notes(path))
        assert not server.requests
        assert next(remote(server).code_many(read_notes(path), allow_remote=True)).complete


@pytest.mark.parametrize("way", ["code_many", "acode"])
def test_the_concurrency_is_filled(way):
    together = threading.Barrier(40, timeout=30)

    async def gather(coder):
        return await asyncio.gather(*map(coder.acode, visits(40), map(str, range(40))))

    def answer_together(body):
        together.wait()
        return answer(body)

    with ScriptedServer(answer_together) as server:
        coder = remote(server, concurrency=40, cache=False)
        results = coder.code_many(visits(40)) if way == "code_many" else asyncio.run(gather(coder))
        assert [result.id for result in results if result.complete] == list(map(str, range(40)))


def test_a_slow_note_holds_up_no_other_and_keeps_its_place():
    others_done = threading.Event()

    def answer_the_first_last(body):
        if len(server.answered) == 20:
            others_done.set()
        assert "Visit 0." not in prompt_of(body) or others_done.wait(30)
        return answer(body)

    with ScriptedServer(answer_the_first_last) as server:
        results = list(remote(server, concurrency=2, cache=False).code_many(visits(20)))
    assert [result.id for result in results] == list(map(str, range(20))) and len(server.requests) == 20


def test_cancelling_acode_stops_its_spending():
    async def cancel(coder):
        task = asyncio.create_task(coder.acode(GOUT))
        while not server.requests:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])

    with coding_server(latency=0.3) as server:
        coder = remote(server, strategy="paper", cache=False)
        asyncio.run(cancel(coder))
        coder._async_threads.shutdown()
    assert len(server.requests) == 1


def test_a_wrong_key_stops_the_run_early():
    with coding_server(fault=lambda body: error(401)) as server, pytest.raises(ModelError):
        list(remote(server, concurrency=2).code_many(visits(100)))
    assert len(server.requests) < 10


def test_results_cut_short_by_an_error_never_pass_for_whole():
    with coding_server() as server:
        results = remote(server, cap_calls=2, concurrency=1, cache=False).code_many(visits(4))
        for _ in range(2):
            with pytest.raises(SpendingCapError):
                list(results)


FORKING = """
import asyncio, faulthandler, os, sys
from support.plugins import gout_model
from treecoder import Coder

coder = Coder(model=gout_model, strategy="direct", cache=False) if sys.argv[1] == "llm" else Coder()
asyncio.run(coder.acode("Has gout."))
if not os.fork():
    faulthandler.dump_traceback_later(30, exit=True)
    print(asyncio.run(coder.acode("Has gout.")).codes[0].code, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize("model", ["builtin", "llm"])
def test_acode_works_in_a_forked_child(model):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", FORKING, model], text=True, env=env) == "M10.9\n"
