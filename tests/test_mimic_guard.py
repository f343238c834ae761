"""MIMIC's notes reach no model that may be remote, by any way in. The model is a function that only keeps a list."""

import asyncio
import json
from collections import namedtuple

import pytest
from support.mimic import write_mimic, write_mimic_iii
from support.plugins import gout_model

from treecoder import Coder
from treecoder.audit import Auditor
from treecoder.compare import run_systems
from treecoder.corpus import Gold, Note, read_notes
from treecoder.errors import SettingsError
from treecoder.runs import Run

pytestmark = pytest.mark.usefixtures("empty_cache")

PLAIN = "Assessment: gout."
MASKED = " \nName:  ___        Unit No:   ___\n\nGout."
Row = namedtuple("Row", ["id", "text", "HADM_ID"])


@pytest.fixture
def sent():
    return []


@pytest.fixture
def coder(sent):
    return Coder(model=lambda *request: sent.append(request) or gout_model(*request), strategy="direct")


def second_is_masked(folder):
    (folder / "t.jsonl").write_text("\n".join(json.dumps({"id": n, "text": t}) for n, t in enumerate([PLAIN, MASKED])))
    return read_notes(folder / "t.jsonl")


def evaluated(coder, notes, **options):
    run_systems(notes, {"f": coder.settings.given}, Gold({}), **options)
    return []


WAYS = {
    "a list of what was read": lambda c, p, **k: c.code_many(list(read_notes(write_mimic(p))), **k),
    "an iterator of it": lambda c, p, **k: c.code_many(iter(read_notes(write_mimic(p))), **k),
    "stream": lambda c, p, **k: c.stream(read_notes(write_mimic(p)), **k),
    "stream of a list": lambda c, p, **k: c.stream([Note("a", PLAIN), Note("b", MASKED)], **k),
    "dicts": lambda c, p, **k: c.code_many([PLAIN, {"hadm_id": 21, "text": PLAIN}], **k),
    "named tuples": lambda c, p, **k: c.code_many([Row("a", PLAIN, 21)], **k),
    "a note's id": lambda c, p, **k: c.code_many({"10000032-RR-14": PLAIN}, **k),
    "a later note of a file": lambda c, p, **k: c.code_many(second_is_masked(p), **k),
    "a run": lambda c, p, **k: Run(c, second_is_masked(p), **k).results(),
    "an audit": lambda c, p, **k: Auditor(**c.settings.given).audit_many({"a": ["M10.9"]}, {"a": MASKED}, **k),
    "eval": lambda c, p, **k: evaluated(c, read_notes(write_mimic(p)), **k),
    "MIMIC-III": lambda c, p, **k: c.code_many(read_notes(write_mimic_iii(p)), **k),
    "code": lambda c, p, **k: [c.code(MASKED, **k)],
    "acode": lambda c, p, **k: [asyncio.run(c.acode(MASKED, **k))],
}


@pytest.mark.parametrize("way", WAYS)
def test_nothing_is_sent_without_leave(way, coder, sent, tmp_path_factory):
    with pytest.raises(SettingsError, match="MIMIC"):
        list(WAYS[way](coder, tmp_path_factory.mktemp("mimic")))
    assert not sent
    assert all(result.complete for result in WAYS[way](coder, tmp_path_factory.mktemp("mimic"), allow_remote=True))
    assert sent


def test_a_stream_ends_before_its_first_mimic_note(coder, sent):
    results = coder.code_many(iter([PLAIN, MASKED, f"{PLAIN} Again."]))
    assert next(results).complete
    with pytest.raises(SettingsError, match="MIMIC"):
        next(results)
    assert len(sent) == 1


@pytest.mark.parametrize(
    ("text", "is_mimic"),
    [
        ("EXAMINATION:  CHEST (PA AND LAT)\n\nINDICATION:  ___ year old woman with cough", True),
        ("INDICATION:  History: ___F with dyspnea", True),
        ("Nursing note. " * 200 + "Seen by Dr. [**Last Name (STitle) 123**].", True),
        ("Signature: ___  Date: ________\nA ______-year-old", False),
        ("See [**the protocol**](protocol.html).", False),
    ],
    ids=range(5),
)
def test_masks_tell_any_kind_of_note(text, is_mimic):
    assert Note("a", text).is_mimic == is_mimic
