"""The chapter guidelines of Section I.C, on short notes and on bare codes."""

from pathlib import Path

import pytest

from treecoder.guidelines import review_codes
from treecoder.text import Document, Mention, Patient


def read_cases():
    for line in Path(__file__).with_name("chapters.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            profile = line.strip("[]")
        elif not line.startswith("#"):
            note, _, codes = line.partition(" =>")
            wanted, _, barred = codes.partition("!")
            yield pytest.param(profile, note.replace("\\n", "\n"), wanted.split(), tuple(barred.split()), id=note[:60])


def reviewed(codes, ontology, patient=None):
    return set(review_codes([ontology[code] for code in codes.split()], ontology, patient).entries)


@pytest.mark.parametrize(("profile", "note", "wanted", "barred"), list(read_cases()))
def test_chapter_guideline(coder, profile, note, wanted, barred):
    codes = [code.code for code in coder(profile).code(note).codes]
    reported = {*codes, *(f"^{code}" for code in codes[:1])}
    assert reported >= set(wanted) and not any(code.startswith(barred) for code in codes), codes


@pytest.mark.parametrize("pair", ["D61.810 D70.9", "I50.9 E87.70", "I25.10 I70.90", "K70.0 K76.0", "I49.5 R00.1"])
def test_an_excludes2_pair_stays(ontology, pair):
    assert reviewed(pair, ontology) == set(pair.split())


@pytest.mark.parametrize(("is_certain", "kept"), [(True, set()), (False, {"C61", "P22.0"})])
def test_only_a_known_age_or_sex_deletes_a_code(ontology, is_certain, kept):
    assert reviewed("C61 P22.0", ontology, Patient(50, "female", is_certain)) == kept


@pytest.mark.parametrize(
    ("note", "is_later"),
    [
        ("Her course was complicated by sepsis.", True),
        ("On hospital day 4 he developed severe sepsis.", True),
        ("Sepsis, not present on admission.", True),
        ("Sepsis developed on POD 3.", True),
        ("Admitted with pneumonia complicated by sepsis.", False),
        ("Sepsis, present on admission.", False),
        ("On hospital day 1 sepsis was recognized.", False),
    ],
)
def test_after_admission(note, is_later):
    start = note.lower().index("sepsis")
    assert bool(Mention(Document(note), start, start + len("sepsis")).says("after admission")) == is_later
