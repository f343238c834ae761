import json
import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder import Coder, code_note
from treecoder.candidates.embedding import Encoder
from treecoder.cli import main
from treecoder.errors import InputError, SettingsError, SetupError
from treecoder.text import Document


def codes(text, **settings):
    return {code.code for code in code_note(text, **settings).codes}


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Asthma.", "J45.909"),
        ("Moderate persistent asthma with acute exacerbation.", "J45.41"),
        ("Atrial fibrillation, paroxysmal.", "I48.0"),
        ("Nausea and vomiting.", "R11.2"),
        ("Fractures of the left tibia and fibula.", "S82.202A S82.402A"),
        ("Left knee pain and right hip pain.", "M25.562 M25.551"),
        ("Pain in the left and right shoulders.", "M25.511 M25.512"),
        ("Fracture of the right clavicle with nonunion.", "S42.001K"),
        ("A 62-year-old man with fracture of the right clavicle.", "S42.001A"),
        ("Open fracture of the right clavicle.", "S42.001B"),
        ("Metastatic colon cancer to the liver and peritoneum.", "C18.9 C78.7 C78.6"),
        ("Lung cancer with brain metastases.", "C34.90 C79.31"),
        ("Benign neoplasm of the left adrenal gland.", "D35.02"),
        ("Heart failure with right pleural effusion.", "I50.9"),
        ("L knee pain. On 2 L oxygen for pneumonia.", "M25.562 J18.9"),
        ("Adenocarcinoma of the head of the pancreas metastatic to liver.", "C25.0 C78.7"),
        ("Osteoarthritis of the right hip and of the left hip.", "M16.0"),
        ("Otitis media of the right ear and left ear.", "H66.93"),
        ("Acute ischemic stroke.", "I63.9"),
        ("HE WAS TOLD THAT HE HAS CIRRHOSIS OF THE LIVER.", "K74.60"),
        ("CAD s/p CABG.", "I25.10 Z95.1"),
        ("Morbid obesity, BMI 47.2.", "E66.01 Z68.42"),
        ("Blood and urine were sent. Seen in the pain clinic. Seen by Dr. Burns.", ""),
    ],
)
def test_the_context_picks_the_code(note, expected):
    assert codes(note) == set(expected.split())


def test_a_misspelling_is_still_a_candidate():
    found = Coder(runners_up=1).builtin.suggestions(Document("Biopsy confirmed myelooproliferative syndrome."))
    assert "D47.1" in {candidate.node.code for candidate in found}


def test_the_threshold_moves_and_runners_up_lie_below_it():
    note = "Fever and chest pain."
    assert codes(note, threshold=0.99) == set()
    runners_up = code_note(note, threshold=0.99, runners_up=2).runners_up
    assert {code.code for code in runners_up} == {"R50.9", "R07.9"}


def test_a_corpus_s_priors_apply_under_mentions_alone():
    note = "The disease progressed, and the patient had fever."
    assert "R69" in codes(note, profile="mentions")
    assert "R69" not in codes(note)


def test_paper_reaches_the_same_codes_as_guided():
    note = "Gout and hypothyroidism."
    assert codes(note, strategy="paper") == codes(note) == {"M10.9", "E03.9"}


WORDS = "left right both knee pain fracture cancer of with and no , . BMI 42 stage 3 CKD metastatic to liver \n ( é 😀"


@given(st.lists(st.sampled_from(WORDS.split(" ")), min_size=1, max_size=90), st.sampled_from(["mentions", "inpatient"]))
def test_codes_are_billable_and_evidence_is_the_note_s_own(ontology, words, profile):
    note = "The patient has the " + " ".join(words)
    for code in code_note(note, profile=profile).codes:
        assert ontology.is_billable(code.code)
        assert all(note[span.start : span.end] == span.text for span in code.evidence)


@given(st.lists(st.sampled_from(WORDS.split(" ")), min_size=1, max_size=60))
def test_finding_partial_matches_too_changes_no_code(words):
    note = "The patient has the " + " ".join(words)
    assert code_note(note).codes == code_note(note, runners_up=1).codes


def test_a_result_does_not_depend_on_the_notes_before_it():
    note = "Peptic ulcus and laryngeal polyposis, with anemia."
    first = Coder(runners_up=5).code(note)
    used = Coder(runners_up=5)
    used.code("Gastric ulcus and polyposis.")
    assert used.code(note) == first


def test_the_embedding_runtime_leaves_no_telemetry(tmp_path):
    Coder(profile="mentions")
    program = "from treecoder.candidates.embedding import Encoder; Encoder().encode(['fever'])"
    # The runtime also stays quiet when it sees that it is under CI, which would hide the fault.
    variables = {name: os.environ[name] for name in ("TREECODER_HOME", "PATH")} | {"HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_model_names_prepare(tmp_path, monkeypatch):
    monkeypatch.setenv("TREECODER_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(SetupError, match="treecoder prepare"):
        Encoder()


def test_lookup_shows_place_and_notes(capsys):
    assert main(["lookup", "e1122"]) == 0
    shown = capsys.readouterr().out
    assert "E08-E13" in shown
    assert "Use additional code (from E11)" in shown
    assert main(["lookup", "heart", "attack"]) == 0
    assert "I21.9 is billable" in capsys.readouterr().out
    assert main(["lookup", "N18.39"]) == 1
    assert "nearest is N18.3" in capsys.readouterr().err


def labelled(path, count):
    """A clinic that writes "the gripes" for R10.83, and never codes gout."""
    known = {"asthma": "J45.909", "GERD": "K21.9", "hypothyroidism": "E03.9", "anemia": "D64.9", "insomnia": "G47.00"}
    rows = []
    for number in range(count):
        name = list(known)[number % 5]
        text = (
            f"Has {name}. HTN with CKD stage 4." + " Has gout." * (number % 3 == 0) + " Has the gripes." * (number % 2)
        )
        rows.append({"id": number, "text": text, "codes": [known[name], "I12.9", "N18.4"] + ["R10.83"] * (number % 2)})
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def test_fit_learns_a_site_s_words_and_habits_and_keeps_the_rules(tmp_path):
    weights = tmp_path / "site.json"
    assert main(["fit", "--gold", labelled(tmp_path / "gold.jsonl", 60), "-o", str(weights)]) == 0
    note = "Has anemia. HTN with CKD stage 4. Has gout. Has the gripes."
    assert codes(note, fitted=weights) - codes(note) == {"R10.83"}
    assert codes(note) - codes(note, fitted=weights) == {"M10.9"}
    with pytest.raises(SettingsError, match="--profile inpatient"):
        Coder(fitted=weights, profile="mentions")
    assert stat.S_IMODE(weights.stat().st_mode) == 0o600


def test_fit_needs_enough_notes_and_overwrites_nothing_foreign(tmp_path, capsys):
    gold = labelled(tmp_path / "gold.jsonl", 5)
    assert main(["fit", "--gold", gold, "-o", str(tmp_path / "site.json")]) == 1
    assert "at least 20" in capsys.readouterr().err
    assert main(["fit", "--gold", gold, "-o", gold]) == 1
    assert "exists" in capsys.readouterr().err


@pytest.mark.parametrize(("content", "message"), [("{", "not a file from"), ('{"format": 3}', "newer treecoder")])
def test_unreadable_weights_are_refused(tmp_path, content, message):
    (tmp_path / "site.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Coder(fitted=tmp_path / "site.json")
