"""The speed of `builtin` beside PLM-ICD at roberta-base size, and of the command beside a bare ontology import.

    python eval/builtin_speed.py --data DIR [--first-run]

Needs the extra `train`. PLM-ICD runs in fp32 with random weights, which take as long as trained ones. To keep the
run short, it is timed on every tenth note in order of length.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mean, median

from common import arguments, measure, treecoder

from treecoder import Coder, Result
from treecoder.corpus import Note, read_notes
from treecoder.errors import needs_extra
from treecoder.ontology import load_ontology
from treecoder.text import is_english

PLM_ENCODER = "FacebookAI/roberta-base"
PLM_LABELS = 8000  # about as many as a model of MIMIC-IV has
LONG_WORDS = 1800

CodeMany = Callable[[list[Note]], Iterable[Result]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--short", type=int, default=400, help="short notes to time")
    parser.add_argument("--long", type=int, default=80, help=f"notes of {LONG_WORDS:,} words to time")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command")
    parser.add_argument("--first-run", action="store_true", help="also time the command in an empty TREECODER_HOME")
    args = parser.parse_args()

    # Each note is taken once, so nothing that is timed has been met before.
    notes = (note for note in read_notes(args.data / "codiesp/background/text_files_en") if is_english(note.text))
    warm_up, single = next(notes), next(notes)
    samples = {"short": list(islice(notes, args.short)), "long": [joined(notes) for _ in range(args.long)]}
    compare_commands(single, args.repeats, args.first_run)
    compare_rates(samples, warm_up)


def joined(notes: Iterator[Note]) -> Note:
    """The next notes as one, cut at LONG_WORDS. Line breaks stay."""
    text = ""
    for note in notes:
        text += f"{note.text}\n"
        if len(rest := text.split(maxsplit=LONG_WORDS)) > LONG_WORDS:
            return Note(note.id, text.removesuffix(rest[-1]))
    raise SystemExit("The corpus has too few notes for that many long ones.")


def compare_commands(note: Note, repeats: int, first_run: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "note.txt")).write_text(note.text, encoding="utf-8")
        ours = treecoder("code", path)
        theirs = [sys.executable, "-c", "import simple_icd_10_cm"]
        rounds = [(measure(ours), measure(theirs)) for _ in range(repeats + 1)][1:]  # the first fills the caches
        rows = {"treecoder code": [pair[0] for pair in rounds], "import simple_icd_10_cm": [pair[1] for pair in rounds]}
        if first_run:
            rows["treecoder code, first run"] = [measure(ours, TREECODER_HOME=str(Path(folder, "home")))]
    seconds = {name: median(run.seconds for run in runs) for name, runs in rows.items()}
    print(f"{f'One note of {words(note)} words':<28}{'seconds':>9}{'ratio':>8}{'peak MB':>9}")
    for name, runs in rows.items():
        ratio = seconds[name] / seconds["import simple_icd_10_cm"]
        print(f"{name:<28}{seconds[name]:>9.2f}{ratio:>8.2f}{max(run.megabytes for run in runs):>9.0f}")


def compare_rates(samples: dict[str, list[Note]], warm_up: Note) -> None:
    # These go first, before torch's threads exist.
    ours = {profile: rates(Coder(profile=profile).code_many, samples, warm_up) for profile in ("inpatient", "mentions")}
    tenths = {name: sorted(notes, key=words)[len(notes[:10]) // 2 :: 10] for name, notes in samples.items()}
    theirs = rates(plm_icd(), tenths, warm_up)
    print(f"\n{f'Notes a second, {os.cpu_count()} cores':<40}{'builtin':>9}{'PLM-ICD':>9}{'ratio':>8}")
    for name, notes in samples.items():
        for profile, rate in ours.items():
            label = f"{len(notes)} {name}, {mean(map(words, notes)):,.0f} words, {profile}"
            print(f"{label:<40}{rate[name]:>9.2f}{theirs[name]:>9.2f}{rate[name] / theirs[name]:>8.1f}")


def words(note: Note) -> int:
    return len(note.text.split())


def rates(code_many: CodeMany, samples: dict[str, list[Note]], warm_up: Note) -> dict[str, float]:
    notes_a_second(code_many, [warm_up])
    return {name: notes_a_second(code_many, notes) for name, notes in samples.items()}


def plm_icd() -> CodeMany:
    with needs_extra("train"):
        import torch

        from treecoder.plmicd.encoder import Reader, blank_encoder
        from treecoder.plmicd.model import Card, PlmIcd
    torch.set_num_threads(os.cpu_count() or 1)
    labels = [node.code for node in islice(load_ontology().root.leaves(), PLM_LABELS)]
    # At threshold 1 random scores report no code, so PLM-ICD is not charged for thousands of them.
    card = Card(encoder=PLM_ENCODER, preprocessing="edin", labels=labels, threshold=1)
    model = PlmIcd(blank_encoder(PLM_ENCODER), Reader(PLM_ENCODER, card.preprocessing), card)
    model.network.cpu()
    return model.code_many


def notes_a_second(code_many: CodeMany, notes: list[Note]) -> float:
    start = time.perf_counter()
    if sum(result.complete for result in code_many(notes)) < len(notes):
        raise SystemExit("A note failed, so there are no figures.")
    return len(notes) / (time.perf_counter() - start)


if __name__ == "__main__":
    main()
