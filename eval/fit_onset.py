"""Fit the weights that tell which diagnoses arose after admission, and print their scores in cross-validation.

They are fitted on the codes that `builtin` gets right in MTSamples train, eval/notes and eval/notes/stays/train.jsonl.
"""

import json
from collections.abc import Iterator

import numpy as np
from common import arguments
from samples import RELEASE
from stays import NOTES, Stay, encounters, summaries

from treecoder import Coder
from treecoder.corpus.reading import document_of
from treecoder.fitting.learners import fit_traits
from treecoder.guidelines import apply_guidelines
from treecoder.guidelines.admission import WEIGHTS, Onsets, is_exempt
from treecoder.runs.inputs import one_note
from treecoder.search import Search, run_search

FOLDS = 10
LATER = 4.5
"""The weight of a code that arose after admission. They are few, and to miss one can overstate the DRG."""
OTHER = 3.0


def examples(coder: Coder, stay: Stay) -> Iterator[tuple[set[str], bool]]:
    given = dict.fromkeys(("text", "documents", "age", "sex", "date")) | stay.given
    document = document_of(one_note(stay.id, **given))
    search = run_search(Search(document, coder.ontology, coder.settings, coder.builtin, coder.builtin), coder.builtin)
    reported = apply_guidelines(search, search.found).reported
    onsets = Onsets(search, search.found, reported, reported[:1])
    for entry in reported:
        if (label := stay.label_of(entry.node.code)) and not is_exempt(entry.node):
            yield set(onsets.traits(entry)), label["after_admission"]


def main() -> None:
    sources = {
        "MTSamples train": summaries([arguments(__doc__).parse_args().data / "mtsamples/train.jsonl"]),
        "model-written summaries": summaries(NOTES.glob("*.jsonl")),
        "model-written stays": encounters("train"),
    }
    coder = Coder(release=RELEASE, threshold=0.25)
    rows = [
        (source, number % FOLDS, *example)
        for source, stays in sources.items()
        for number, stay in enumerate(stays)
        for example in examples(coder, stay)
    ]
    names, folds, traits, is_later = map(np.array, zip(*rows, strict=True))
    weights, held_out = fit_traits(traits, is_later, np.where(is_later, LATER, OTHER), folds)
    WEIGHTS.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")
    for source in sources:
        truth, marked = is_later[names == source], held_out[names == source] >= 0
        print(f"{source}: of {len(truth)} codes, found {sum(truth & marked)} of {sum(truth)}, and marked {sum(marked)}")


if __name__ == "__main__":
    main()
