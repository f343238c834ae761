from pathlib import Path

import pytest

from treecoder import Coder

SUMMARY = (Path(__file__).parents[2] / "examples" / "discharge-summary.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def dropped():
    return {code.code: code for code in Coder(profile="outpatient").code(SUMMARY).dropped}


def test_each_reason_names_the_mentions_that_it_is_true_of(dropped):
    assert {reason.text: [span.text for span in reason.evidence] for reason in dropped["R55"].reasons} == {
        "The note denies it or rules it out.": ["syncope"],
        "Only foreseen, tested for or guarded against.": ["fainting"],
    }


def test_every_mention_of_a_dropped_finding_has_a_reason(dropped):
    for code in dropped.values():
        explained = [span for reason in code.reasons for span in reason.evidence or code.evidence]
        assert {span.start for span in explained} == {span.start for span in code.evidence}, code.code


def test_a_drug_on_the_discharge_list_is_never_said_to_be_missing_from_it(dropped):
    assert max(span.start for span in dropped["Z79.01"].evidence) > SUMMARY.index("Discharge Medications")
    assert [(reason.text, reason.evidence) for reason in dropped["Z79.01"].reasons] == [
        ("Not assessed at this visit.", [])
    ]
