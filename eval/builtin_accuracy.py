"""`builtin` on CodiEsp dev (English, profile mentions, protocol boyle): F1, its candidates, and calibration.

    python eval/builtin_accuracy.py --data DIR [--index RELEASE]

It also checks release 2026-04's billable codes against the CDC's FY2026 list.
"""

import zipfile
from itertools import pairwise

import numpy as np
from common import arguments, print_heading, print_row
from samples import RELEASE, draw

from treecoder import Coder
from treecoder.evaluation.metrics import score_sets
from treecoder.ontology import load_ontology, normalise_code
from treecoder.text import Document

BANDS = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--index", help="a release added with `treecoder release add`, for a second row")
    args = parser.parse_args()

    ontology = load_ontology(RELEASE)
    with zipfile.ZipFile(args.data / "cdc/icd10cm-Code-Descriptions-2026.zip") as archive:
        listed = {
            normalise_code(line.split()[0]) for line in archive.read("icd10cm-codes-2026.txt").decode().splitlines()
        }
    ours = {node.code for node in ontology.root.leaves()}
    print(f"{len(ours):,} billable codes; {len(ours ^ listed)} differ from the CDC's list\n")

    texts, gold = draw(args.data, "codiesp", None)
    golds = [set(filter(ontology.is_billable, gold.codes[id])) for id in texts]
    print_heading("Index", "Micro-F1", "Macro-F1", "Precision", "Recall", "Candidates a note", "Categories found")
    calibration = []
    for index in filter(None, ("none", args.index)):
        coder = Coder(release=RELEASE, profile="mentions", index=index)
        scores = score_sets(
            golds, [{code.code for code in each.codes} for each in coder.code_many(texts)], macro="gold"
        )
        candidates = [
            {each.node.code: each.score for each in reversed(coder.builtin.suggestions(Document(text)))}
            for text in texts.values()
        ]
        held = [
            code in {each[:3] for each in found}
            for found, codes in zip(candidates, golds, strict=True)
            for code in {code[:3] for code in codes}
        ]
        figures = (scores.micro_f1, scores.macro_f1, scores.micro_precision, scores.micro_recall)
        print_row(index, *figures, f"{np.mean(list(map(len, candidates))):.0f}", f"{np.mean(held):.1%}")
        calibration = calibration or [
            (score, code in codes)
            for found, codes in zip(candidates, golds, strict=True)
            for code, score in found.items()
        ]

    print()
    print_heading("Score", "Codes", "Mean score", "In the gold")
    score, right = np.array(calibration).T
    for low, high in pairwise(BANDS):
        band = (low <= score) & (score < high)
        print_row(f"{low} to {high}", band.sum(), score[band].mean(), right[band].mean())


if __name__ == "__main__":
    main()
