"""The labelled notes that the benchmarks run on."""

import random
from dataclasses import replace
from pathlib import Path

from treecoder.corpus import Gold, load_gold, read_notes

CORPORA = {
    "codiesp": ("codiesp/dev", "mentions"),
    "codiesp-train": ("codiesp/train", "mentions"),
    "aci-bench": ("aci-bench/dev.jsonl", "outpatient"),
    "mtsamples": ("mtsamples/dev.jsonl", None),
    "mtsamples-train": ("mtsamples/train.jsonl", None),
    "mtsamples-procedures": ("mtsamples/procedures-dev.jsonl", None),
    "mtsamples-procedures-train": ("mtsamples/procedures-train.jsonl", None),
    "codiesp-procedures": ("codiesp/dev", "mentions"),
}
"""Each corpus's place in the data folder, and the profile that its labels follow. With None, each note has its own."""

RELEASE = "2026-04"
"""The release that accuracy is measured and the weights are fitted under: that of the MTSamples labels."""

SEED = 2023


def draw(data: Path, corpus: str, count: int | None) -> tuple[dict[str, str], Gold]:
    """The texts by id, and their gold. A smaller sample is the start of a larger one."""
    kind = "procedures" if "procedures" in corpus else "diagnoses"
    gold = load_gold(data / CORPORA[corpus][0], kind=kind, characters=4 if corpus == "codiesp-procedures" else None)
    ids = sorted(gold.codes)
    random.Random(SEED).shuffle(ids)
    codes = {id: gold.codes[id] for id in ids[:count]}
    texts = {note.id: note.text for note in read_notes(gold.notes, only=codes)}
    profiles = {id: CORPORA[corpus][1] or gold.profiles[id] for id in codes}
    return {id: texts[id] for id in codes}, replace(gold, codes=codes, profiles=profiles)
