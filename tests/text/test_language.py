import json
from pathlib import Path

import pytest

from treecoder.text import is_english, language

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "text",
    [
        "Kein Diabetes.",
        "KEIN DIABETES MELLITUS",
        "Diabetes mellitus ausgeschlossen.",
        "Pat. ohne Diabetes. Z.n. Appendektomie.",
        "Ingen diabetes.",
        "Patienten förnekar diabetes.",
        "Ej diabetes. Astma.",
        "Sin diabetes.",
        "Diabetes: nein",
        "Diabetes: nej. Astma: ja.",
        "Weder Diabetes noch Asthma.",
        "Negerar diabetes.",
        "Kein Diabetes, Asthma",
        "Geen diabetes mellitus.",
        "Pacjent nie ma cukrzycy.",
        "Printed from the archive of the hospital.\n" + "Der Patient klagt über Schmerzen im Knie. " * 200,
    ],
    ids=lambda text: text[:30],
)
def test_a_short_foreign_denial_is_caught(text):
    assert not is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Maria de la Cruz, 54F. HTN, DM2.",
        "MARIA DE LA CRUZ 54F HTN",
        "maria de la cruz, htn, dm2",
        "Maria de la Cruz de los Santos, Las Vegas: gout",
        "Jan van der Berg, afib",
        "Inga Svensson, 45F, asthma",
        "Nega Tesfaye, 34M. Malaria.",
        "Nguyễn Thị Hương, asthma",
        "Eliquis, Xarelto, Jardiance, Ozempic, Entresto",
        "Na 127, K4.7, Cl 88, alk phos 125, t bili 0.7",
        "Tinea pedis et corporis",
    ],
)
def test_names_drugs_and_latin_pass(text):
    assert is_english(text)


def test_whole_english_notes_never_load_the_identifier(monkeypatch):
    monkeypatch.setattr(language, "_identifier", None)
    lines = [line for path in ROOT.glob("eval/notes/*.jsonl") for line in path.read_bytes().splitlines()]
    assert lines and all(is_english(json.loads(line)["text"]) for line in lines)
