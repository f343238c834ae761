"""`builtin` on MTSamples dev, each note under its own profile: scores by kind of note, and calibration."""

from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean

from common import MICRO_COLUMNS, arguments, micro_cells, predictions, print_heading, print_row
from samples import RELEASE

from treecoder import Coder, Result
from treecoder.corpus import Gold, Table, load_gold, read_notes
from treecoder.evaluation import Evaluator
from treecoder.evaluation.matching import match
from treecoder.ontology import load_ontology

RUNNERS_UP = 20
EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def main() -> None:
    folder = arguments(__doc__).parse_args().data / "mtsamples"
    path = folder / "dev.jsonl"
    gold = load_gold(path)
    coders = {
        profile: Coder(release=RELEASE, profile=profile, runners_up=RUNNERS_UP)
        for profile in set(gold.profiles.values())
    }
    results = {note.id: coders[gold.profiles[note.id]].code(note.text) for note in read_notes(path)}
    kinds: dict[str, list[str]] = {}
    for id, kind in Table(path).select("id", "kind"):
        kinds.setdefault(kind, []).append(id)
    print_scores(gold, results, {"all": list(gold.codes)} | dict(sorted(kinds.items())))
    print()
    print_calibration(gold, results)
    print()
    gold = load_gold(Path(__file__).parent / "labels/operative-dev.jsonl")
    notes = read_notes(folder / "unlabelled.jsonl", only=gold.codes)
    results = {note.id: coders["outpatient"].code(note.text) for note in notes}
    print_scores(gold, results, {"more operative reports": list(gold.codes)})


def print_scores(gold: Gold, results: dict[str, Result], kinds: dict[str, list[str]]) -> None:
    print_heading("Kind", "Notes", *MICRO_COLUMNS, "First code right")
    for kind, ids in kinds.items():
        evaluator = Evaluator(replace(gold, codes={id: gold.codes[id] for id in ids}), ontology=load_ontology(RELEASE))
        [system] = evaluator.evaluate({"builtin": predictions({id: results[id] for id in ids})}).systems
        print_row(kind, len(ids), *micro_cells(system), system.first_code)


def print_calibration(gold: Gold, results: dict[str, Result]) -> None:
    """Over reported codes and runners-up, the share of each band of scores that is in a required label.

    Each code is judged as if it were the only one reported, and codes that are only acceptable are left out.
    """
    bands: list[list[tuple[float, bool]]] = [[] for _ in EDGES[1:]]
    for id, result in results.items():
        for code in result.codes + result.runners_up:
            if matched := match(gold.labels[id], [code.code]):
                bands[bisect_right(EDGES[1:-1], code.score)].append((code.score, matched[0] in gold.codes[id]))
    print_heading("Score", "Codes", "Mean score", "Share right")
    for (low, high), band in zip(pairwise(EDGES), bands, strict=True):
        if band:
            score, right = map(mean, zip(*band, strict=True))
            print_row(f"{low:.1f} to {high:.1f}", len(band), score, float(right))


if __name__ == "__main__":
    main()
