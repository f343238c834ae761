"""Clinicians' wordings, each with the codes that it must name and those that it must not. All are model-written."""

import pytest

from treecoder.candidates.finder import Finder
from treecoder.text import Document

WORDINGS = [
    # Encounters
    ("Desires permanent sterilization", "Z30.2", ""),
    ("Procedure: Laparoscopy with tubal ligation.\nPostoperative diagnosis: Endometriosis.", "Z30.2", "Z98.51"),
    ("Elective circumcision", "Z41.2", ""),
    ("Yearly Pap and pelvic exam", "Z01.419", ""),
    ("Pelvic exam", "", "Z01"),
    ("Well child checkup", "Z00.129", ""),
    ("Boostrix was administered", "Z23", ""),
    ("Immune globulin was given", "", "Z23"),
    ("Admitted for cycle 4 of FOLFOX", "Z51.11", ""),
    ("Presents with irregular cycles", "", "Z51"),
    ("Followup of cholecystectomy", "Z48.815", ""),
    ("Pacemaker at ERI", "Z45.010", ""),
    ("Living donor evaluation", "Z00.5", ""),
    ("Surveillance cystoscopy", "Z08", ""),
    # Delivery
    ("Delivered a vigorous female infant", "Z37.0", ""),
    ("Second-degree midline laceration", "O70.1", ""),
    ("Prior LTCS", "O34.211", ""),
    ("NRFHT", "O76", ""),
    # External causes
    ("Tripped over the garden hose", "W01.0", ""),
    ("Fell off the monkey bars", "W09.2", "W09.8"),
    ("Passenger T-boned by another car", "V43.62", ""),
    ("He rolled his ankle", "X50.1 S93.4", ""),
    ("Injured in a bar fight", "Y04.0", ""),
    # Complications of care
    ("Malfunctioning Permcath", "T82.41", ""),
    ("Nonmaturing arteriovenous fistula", "T82.590", ""),
    ("Iatrogenic colotomy", "K91.71", ""),
    ("Deflated saline implant", "T85.41", ""),
    ("VAP due to MRSA", "J95.851 B95.62", "J15"),
    # Surgeons' and radiologists' diagnoses
    ("C6-C7 herniated nucleus pulposus", "M50.223", "K46"),
    ("Hallux abductovalgus", "M20.1", ""),
    ("Adenotonsillar hypertrophy", "J35.3", ""),
    ("CN6 palsy", "H49.2", "G83"),
    ("Endstage renal disease", "N18.6", "N28"),
    ("Cirrhosis with pneumonia 2/2 aspiration", "J69.0", ""),
    ("HER-2 negative", "Z17.32", ""),
    # Words that name another disease, or none
    ("Splenic sequestration", "D73.89", "D57"),
    ("Sickle cell disease with splenic sequestration", "D57.02", ""),
    ("Acute chest pain syndrome", "R07.9", "D57"),
    ("Urosepsis", "", "A41 N39"),
    ("USES BILATERAL HEARING AIDS", "Z97.4", "B20"),
    ("Achieved 7 METS on the treadmill", "", "C79"),
    ("Lung cancer with bone mets", "C79.51", ""),
    ("Speech pathology was consulted", "", "R47"),
    ("Continue diabetes medications", "E11.9", "E09"),
    ("The fourth lumbar vertebra", "", "Q76"),
    ("Hypertensive response to exercise", "R03.0", "I10"),
]


@pytest.mark.parametrize(("wording", "named", "not_named"), WORDINGS)
def test_wording_names_its_code(ontology, wording, named, not_named):
    codes = [candidate.named.code for candidate in Finder(ontology, None).candidates(Document(wording))]
    assert [start for start in named.split() if not any(code.startswith(start) for code in codes)] == []
    assert [code for code in codes if code.startswith(tuple(not_named.split()))] == []
