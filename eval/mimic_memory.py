"""Peak memory and time on generated files of MIMIC's shape and size: `eval` on MIMIC-IV, or `code` on MIMIC-III."""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
from common import measure, treecoder

from treecoder.ontology import load_ontology

ADMISSIONS, NOTES, CODES_PER_ADMISSION, NOTE_CHARACTERS = 546_000, 331_800, 12, 10_500
EVENTS, SUMMARIES, SUMMARISED, EVENT_CHARACTERS = 2_083_180, 59_652, 52_726, 1_600
FIRST_ID = 20_000_000


def generate(folder: Path, scale: float) -> str:
    """Every other admission is coded in ICD-10, and each of those that has a note has a prediction."""
    random = np.random.default_rng(0)
    admissions, notes = int(ADMISSIONS * scale), int(NOTES * scale)
    leaves = list(load_ontology().root.leaves())
    codes = [leaves[index].code for index in random.choice(len(leaves), 16_000)]
    with (
        gzip.open(folder / "diagnoses_icd.csv.gz", "wt", compresslevel=1) as diagnoses,
        (folder / "predictions.jsonl").open("w") as predictions,
    ):
        diagnoses.write("subject_id,hadm_id,seq_num,icd_code,icd_version\n")
        for number in range(admissions):
            id, picks = FIRST_ID + number, (random.random(CODES_PER_ADMISSION + 5) ** 4 * len(codes)).astype(int)
            names = [f"{codes[pick].replace('.', '')},10" if number % 2 else f"{pick:05},9" for pick in picks[5:]]
            diagnoses.write("".join(f"{number // 2},{id},{place},{name}\n" for place, name in enumerate(names, 1)))
            if number % 2 and number < notes:
                print(json.dumps({"id": str(id), "codes": [codes[pick] for pick in picks[:-5]]}), file=predictions)
    cell = note_cell(NOTE_CHARACTERS)
    with (folder / "discharge.csv.gz").open("wb") as discharge:
        discharge.write(gzip.compress(b"note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text\n"))
        for number in range(notes):
            start = f"{number // 2}-DS-{number % 2},{number // 2},{FIRST_ID + number},DS,1,2180-05-07,2180-05-09,"
            discharge.write(gzip.compress(start.encode(), 0) + cell)
    return f"{admissions * CODES_PER_ADMISSION:,} diagnosis rows, {notes:,} notes of {NOTE_CHARACTERS:,} characters"


def generate_noteevents(folder: Path, scale: float) -> str:
    """Reports, then the other kinds of note, and the addenda last. The split is ten admissions."""
    events, reports, addenda = (int(n * scale) for n in (EVENTS, SUMMARISED, SUMMARIES - SUMMARISED))
    cells = {"Discharge summary": note_cell(NOTE_CHARACTERS), "Nursing": note_cell(EVENT_CHARACTERS)}
    with (folder / "NOTEEVENTS.csv.gz").open("wb") as file:
        file.write(gzip.compress(b"ROW_ID,SUBJECT_ID,HADM_ID,CATEGORY,TEXT\n"))
        for row in range(events):
            category = "Nursing" if reports <= row < events - addenda else "Discharge summary"
            file.write(gzip.compress(f"{row},1,{row % reports},{category},".encode(), 0) + cells[category])
    (folder / "split.csv").write_text("\n".join(map(str, range(10))))
    return f"{events:,} rows, {reports:,} admissions"


def note_cell(characters: int) -> bytes:
    """A note's CSV cell, compressed once. Gzip members can be concatenated, so every row reuses it."""
    leaves = list(load_ontology().root.leaves())
    text = "\n".join(leaves[index].title for index in np.random.default_rng(0).choice(len(leaves), 400))[:characters]
    return gzip.compress(('"' + text.replace('"', '""') + '"\n').encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of MIMIC's size (1 needs up to 2 GB of disk)")
    parser.add_argument("--mimic-iii", action="store_true", help="code ten admissions out of NOTEEVENTS")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print((generate_noteevents if args.mimic_iii else generate)(Path(folder), args.scale))
        command = ["eval", "--gold", folder, "--pred", f"{folder}/predictions.jsonl"]
        if args.mimic_iii:
            command = ["code", folder, "--split-file", f"{folder}/split.csv", "--jobs", "1"]
        run = measure(treecoder(*command, "--json"))
    notes = len(run.output.splitlines()) if args.mimic_iii else json.loads(run.output)["notes"]
    print(f"{notes:,} notes in {run.cpu_seconds:.0f} s of CPU, at most {run.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
