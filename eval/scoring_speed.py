"""Time the scoring of 20,000 notes with intervals, beside scikit-learn doing the same on the same resamples."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import measure, treecoder
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.preprocessing import MultiLabelBinarizer

from treecoder.corpus import Gold, Prediction
from treecoder.evaluation import Evaluator, bootstrap
from treecoder.ontology import load_ontology

Notes = list[list[str]]
Intervals = dict[str, tuple[float, float]]


def generate(notes: int, codes_per_note: int = 15, vocabulary: int = 8000) -> tuple[Notes, Notes]:
    """Gold with a long tail of rare codes, and predictions that share about half of it."""
    random = np.random.default_rng(0)
    codes = random.choice([node.code for node in load_ontology().root.leaves()], vocabulary, replace=False)
    weights = 1 / np.arange(10, vocabulary + 10)
    draws = random.choice(codes, (notes, 3 * codes_per_note), p=weights / weights.sum())
    pools = [list(dict.fromkeys(map(sys.intern, row))) for row in draws.tolist()]
    shifts = random.integers(2, codes_per_note - 2, notes)
    return [pool[:codes_per_note] for pool in pools], [
        pool[shift : shift + codes_per_note] for pool, shift in zip(pools, shifts, strict=True)
    ]


def with_treecoder(gold: Notes, predicted: Notes, resamples: int) -> Intervals:
    evaluator = Evaluator(Gold({str(n): codes for n, codes in enumerate(gold)}), resamples=resamples)
    system = {str(n): Prediction(codes, codes) for n, codes in enumerate(predicted)}
    return evaluator.evaluate({"system": system}).systems[0].intervals


def with_scikit_learn(gold: Notes, predicted: Notes, resamples: int) -> Intervals:
    """Its fastest route: sparse matrices, and one weighted confusion matrix for all the scores of a resample."""
    binarizer = MultiLabelBinarizer(sparse_output=True).fit(gold + predicted)
    truth, guesses = binarizer.transform(gold), binarizer.transform(predicted)

    def f1s(weights: Any) -> tuple[float, float]:
        _, false, missed, hits = multilabel_confusion_matrix(truth, guesses, sample_weight=weights).reshape(-1, 4).T
        sizes = 2 * hits + false + missed
        return 2 * hits.sum() / sizes.sum(), np.mean(2 * hits[sizes > 0] / sizes[sizes > 0])

    samples = np.array([f1s(weights) for batch in bootstrap.draws(len(gold), resamples) for weights in batch.T])
    return dict(zip(("micro_f1", "macro_f1"), map(bootstrap.interval, f1s(None), samples.T), strict=True))


def with_command(folder: Path, resamples: int) -> Intervals:
    files = ["--gold", str(folder / "gold.jsonl"), "--pred", str(folder / "predicted.jsonl")]
    command = treecoder("eval", *files, "--resamples", resamples, "--json")
    return dict(json.loads(measure(command).output)["systems"][0]["intervals"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=20_000)
    parser.add_argument("--resamples", type=int, default=1000)
    args = parser.parse_args()
    gold, predicted = generate(args.notes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, notes in (("gold", gold), ("predicted", predicted)):
            lines = (json.dumps({"id": str(n), "codes": codes}) for n, codes in enumerate(notes))
            (folder / f"{name}.jsonl").write_text("\n".join(lines))
        contenders: dict[str, Callable[[], Intervals]] = {
            "scikit-learn, in memory": lambda: with_scikit_learn(gold, predicted, args.resamples),
            "treecoder, in memory": lambda: with_treecoder(gold, predicted, args.resamples),
            "treecoder eval, from files": lambda: with_command(folder, args.resamples),
        }
        print(f"{args.notes:,} notes, {args.resamples:,} resamples")
        print(f"{'':28}{'seconds':>8}{'CPU s':>8}  {'micro-F1':18}macro-F1")
        for name, score in contenders.items():
            start, cpu = time.perf_counter(), sum(os.times()[:4])
            intervals = score()
            seconds, cpu = time.perf_counter() - start, sum(os.times()[:4]) - cpu
            shown = "  ".join("({:.4f}, {:.4f})".format(*intervals[metric]) for metric in ("micro_f1", "macro_f1"))
            print(f"{name:28}{seconds:8.2f}{cpu:8.2f}  {shown}")


if __name__ == "__main__":
    main()
