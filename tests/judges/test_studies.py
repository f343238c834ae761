import pytest

from treecoder import code_note


def codes(note, profile):
    return " ".join(sorted(code.code for code in code_note(note, profile=profile).codes))


@pytest.mark.parametrize("profile", ["inpatient", "outpatient"])
@pytest.mark.parametrize(
    ("indication", "impression", "expected"),
    [
        ("Cough.", "Findings suggest an early pneumonia.", "R05.9"),
        ("Fever. Eval pneumonia.", "Basal atelectasis or pneumonia.", "R50.9"),
        ("Cough and fever.", "Left lower lobe pneumonia.", "J18.9"),
        ("History of headaches and dizziness.", "Normal CT.", "R42 R51.9"),
        ("Four-year-old girl. History of UTI.", "Normal renal ultrasound.", "N39.0"),
        ("Urinary tract infection.", "Left vesicoureteral reflux.", "N13.70 N39.0"),
        ("Follow-up of reflux.", "Normal kidneys.", "N13.70"),
        ("Acid reflux.", "Normal kidneys.", "K21.9"),
        ("Wrist sprain.", "Soft tissue swelling. No fracture.", "S63.509A"),
        ("Kidney stones in childhood.", "Normal ultrasound.", "Z87.442"),
    ],
)
def test_a_brief_imaging_report_takes_its_findings_or_its_indication(indication, impression, expected, profile):
    assert codes(f"Clinical history: {indication}\nImpression: {impression}", profile) == expected


@pytest.mark.parametrize(
    "note", ["Impression: probable pneumonia.", "History: admitted with a cough.\nImpression: probable pneumonia."]
)
def test_a_stays_own_note_keeps_its_uncertain_diagnosis(note):
    assert codes(note, "inpatient") == "J18.9"
