"""A Python function as the model, through `Coder`."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.plugins import gout_model, naming

from treecoder import Coder, Result, code_note
from treecoder.corpus import read_notes
from treecoder.errors import ModelError, SettingsError, SpendingCapError
from treecoder.runs import Run

pytestmark = pytest.mark.usefixtures("empty_cache")

NOTE = "Mrs Quimby has gout."
VISITS = [f"Visit {n}. {NOTE}" for n in range(8)]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("treecoder.models.function.FIRST_WAIT", 0.001)


def direct(model, **settings):
    return Coder(model=model, strategy="direct", **settings)


def codes(result):
    assert result.complete, result.error
    return [code.code for code in result.codes]


def answering(code):
    return lambda messages, schema: json.dumps({"codes": [{"description": "", "code": code}]})


def failing(fault, times):
    calls = []

    def model(messages, schema):
        calls.append(messages)
        if len(calls) > times:
            return gout_model(messages, schema)
        if isinstance(fault, Exception):
            raise fault
        return fault

    return model, calls


def test_it_is_given_chat_messages_and_a_schema_that_it_may_edit():
    seen = []

    def model(messages, schema):
        seen.append(json.loads(json.dumps([messages, schema])))
        messages.clear()
        schema.clear()
        return gout_model(messages, schema) if seen[1:] else "not yet"

    assert codes(direct(model).code(NOTE)) == ["M10.9"]
    [(messages, schema), again] = seen
    assert again == [messages, schema]
    assert [message["role"] for message in messages] == ["system", "user"] and NOTE in messages[1]["content"]
    assert schema["required"] == ["codes"]


def test_another_coder_finds_the_answer_in_the_cache():
    model, calls = failing(None, 0)
    assert direct(model).code(NOTE) == direct(model).code(NOTE)
    assert len(calls) == 1
    assert codes(direct(model, cache=False).code(NOTE)) == ["M10.9"] and len(calls) == 2


def test_another_process_finds_the_answer_in_the_cache():
    program = (
        "from support.plugins import naming; from treecoder import Coder\n"
        "coder = Coder(model=naming(('gout', 'M10.9')), cap_calls=0)\n"
        f"print(coder.code({NOTE!r}).model_dump_json())"
    )
    result = Coder(model=naming(("gout", "M10.9"))).code(NOTE)
    variables = os.environ | {"PYTHONPATH": f"{Path(__file__).parent}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables)
    assert codes(result) == ["M10.9"] and Result.model_validate_json(printed) == result


def test_different_functions_and_closures_share_no_answer():
    models = [
        gout_model,
        answering("I10"),
        answering("E03.9"),
        lambda messages, schema: answering("J00")(messages, schema),
    ]
    expected = [["M10.9"], ["I10"], ["E03.9"], ["J00"]]
    assert [codes(direct(model).code(NOTE)) for model in models] == expected
    assert [codes(code_note(NOTE, model=model, strategy="direct")) for model in models] == expected
    assert len({direct(model).signature for model in models}) == len(models)


def test_functions_with_one_fingerprint_share_their_answers():
    old, new = answering("I10"), answering("E03.9")
    old.fingerprint = new.fingerprint = "gateway-v1"
    assert codes(direct(old).code(NOTE)) == codes(direct(new).code(NOTE)) == ["I10"]
    new.fingerprint = "gateway-v2"
    assert codes(result := direct(new).code(NOTE)) == ["E03.9"] and "model=function:gateway-v2 " in result.signature


FAULTS = [
    (f"Sorry: {NOTE}", "not JSON of the shape"),
    (json.dumps({"codes": NOTE}), "not JSON of the shape"),
    ({"codes": NOTE}, "as a str, not dict"),
    (ValueError(NOTE), "raised ValueError"),
    (ConnectionError(NOTE), "raised ConnectionError"),
]


@pytest.mark.parametrize("fault", [fault for fault, _ in FAULTS])
def test_a_fault_is_retried(fault):
    model, calls = failing(fault, 2)
    assert codes(direct(model).code(NOTE)) == ["M10.9"] and len(calls) == 3


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
def test_three_faults_fail_the_note_quote_none_of_it_and_are_not_stored(fault, reason, caplog, capsys):
    model, calls = failing(fault, 3)
    result = (coder := direct(model)).code(NOTE)
    assert not result.complete and reason in result.error and len(calls) == 3
    assert "Quimby" not in result.model_dump_json() + caplog.text + "".join(capsys.readouterr())
    assert codes(coder.code(NOTE)) == ["M10.9"]


def test_a_model_error_is_not_retried_and_stops_the_run():
    model, calls = failing(ModelError("The key has expired."), 100)
    with pytest.raises(ModelError, match="expired"):
        list(direct(model).code_many(VISITS[:1]))
    assert len(calls) == 1


def test_only_its_calls_can_be_capped():
    model, calls = failing(None, 0)
    with pytest.raises(SpendingCapError):
        list(direct(model, cap_calls=2).code_many(VISITS))
    assert len(calls) == 2
    with pytest.raises(SettingsError, match="cap_calls"):
        direct(model, cap_tokens=100)


def test_it_is_called_from_one_thread():
    threads = []

    def model(messages, schema):
        threads.append(threading.get_ident())
        time.sleep(0.02)
        return gout_model(messages, schema)

    coder = direct(model)
    callers = [threading.Thread(target=coder.code, args=[visit]) for visit in VISITS[:4]]
    for caller in callers:
        caller.start()
    assert list(map(codes, coder.code_many(VISITS[4:]))) == [["M10.9"]] * 4
    for caller in callers:
        caller.join()
    assert len(threads) == len(VISITS) and len(set(threads)) == 1


@pytest.mark.parametrize("concurrency", [4, 8], ids=["four", "the default, given"])
def test_a_given_concurrency_is_filled(concurrency):
    together = threading.Barrier(concurrency, timeout=30)

    def model(messages, schema):
        together.wait()
        return gout_model(messages, schema)

    assert list(map(codes, direct(model, concurrency=concurrency).code_many(VISITS))) == [["M10.9"]] * len(VISITS)


def test_mimic_reaches_it_only_with_allow_remote(tmp_path):
    (path := tmp_path / "notes.csv").write_text(f"hadm_id,text\n1,{NOTE}\n")
    model, calls = failing(None, 0)
    for start in (direct(model).code_many, lambda notes: Run(direct(model), notes)):
        with pytest.raises(SettingsError, match="MIMIC"):
            start(read_notes(path))
    assert not calls
    assert codes(next(direct(model).code_many(read_notes(path), allow_remote=True))) == ["M10.9"]


HISTORY = (
    "Review of systems:\nDenies chest pain.\n\nPast medical history:\nHypothyroidism\n\n"
    "Family history:\nMother had colon cancer.\n\nPhysical exam:\nThere is a cataract.\n\n"
    "Assessment:\n1. Hypertension\n2. CKD stage 4\n3. Probable pneumonia\n"
)
READER = naming(
    ("chest pain", "R07.9", "", "negated"),
    ("Hypothyroidism", "E03.9"),
    ("colon cancer", "C18.9", "", "family"),
    ("cataract", "H26.9"),
    ("Hypertension", "I10"),
    ("CKD stage 4", "N18.4"),
    ("pneumonia", "J18.9", "", "uncertain"),
)


@pytest.mark.parametrize(
    ("profile", "reported", "dropped"),
    [
        ("inpatient", "I12.9 N18.4 E03.9 H26.9 Z80.0 J18.9", "R07.9 I10"),
        ("outpatient", "I12.9 N18.4 E03.9 H26.9 Z80.0", "R07.9 I10 J18.9"),
        ("mentions", "I10 N18.4 E03.9 H26.9 C18.9 J18.9 R07.9", ""),
    ],
)
def test_guided_applies_the_guidelines_to_what_an_llm_reports(profile, reported, dropped):
    result = Coder(model=READER, profile=profile, model_weight=1).code(HISTORY)
    assert set(codes(result)) == set(reported.split())
    assert {code.code for code in result.dropped} == set(dropped.split())
    assert result.principal[:1] == ([] if profile == "mentions" else ["I12.9"])
    [cancer] = [code for code in result.codes if code.code in ("Z80.0", "C18.9")]
    assert (cancer.status, [span.text for span in cancer.evidence]) == ("family", ["colon cancer"])
    assert all(HISTORY[span.start : span.end] == span.text for code in result.codes for span in code.evidence)


@pytest.mark.parametrize("profile", ["inpatient", "outpatient"])
def test_builtin_does_not_overrule_an_llm(profile):
    assert "H26.9" not in codes(code_note(HISTORY, profile=profile))
    assert "H26.9" in codes(code_note(HISTORY, profile=profile, model=READER, model_weight=1))


def test_a_code_that_the_llm_refuses_is_not_reported_on_builtin_s_word():
    note = "Assessment: gout and hypothyroidism."
    assert codes(code_note(note, model=naming(("gout", "M10.9")), model_weight=1)) == ["M10.9"]
    assert "E03.9" in codes(code_note(note))


async def async_model(messages, schema):
    return "{}"


@pytest.mark.parametrize(("model", "message"), [(async_model, "async"), (lambda prompt: "{}", "two arguments")])
def test_a_function_that_could_answer_no_note_is_refused_at_once(model, message):
    with pytest.raises(SettingsError, match=message):
        Coder(model=model)
