"""Fit the weights that ship with `builtin`, and print their cross-validated F1.

    python eval/fit_weights.py --data DIR [billing] [mentions] [wording]

billing:  MTSamples train, eval/labels, eval/notes and the tests' short cases.
mentions: CodiEsp train (English).
wording:  how well words fit a term, on CodiEsp train. The other two and users' weights build on it, so it is only
          fitted when named. With --index it also learns how far to trust an alphabetic index.
"""

import gc
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from common import arguments
from samples import RELEASE

from treecoder.candidates import Finder
from treecoder.candidates.network import fit_network
from treecoder.candidates.scoring import FEATURE_COUNT, WORDING
from treecoder.corpus import load_gold, read_notes
from treecoder.corpus.gold import Label
from treecoder.fitting.adapting import held_out_f1
from treecoder.fitting.examples import Example
from treecoder.fitting.training import fit_weights
from treecoder.judges.builtin.descent import by_own_words, with_seventh
from treecoder.judges.builtin.weights import SHIPPED
from treecoder.ontology import load_ontology
from treecoder.profiles import MENTIONS, PROFILES
from treecoder.questions import Case
from treecoder.text import Document

HERE = Path(__file__).parent
CASES = HERE.parent / "tests/guidelines"
CASE_WEIGHT = 5.0
"""A short case has one undisputed answer, so an error on it counts for more than one on a whole note."""

ONTOLOGY = load_ontology(RELEASE)
FINDER = Finder(ONTOLOGY, "none")


def case(text: str, profile: str) -> Case:
    is_partial = profile == MENTIONS.name
    find = partial(FINDER.candidates, partial=is_partial, by_meaning=is_partial)
    return Case(Document(text), ONTOLOGY, PROFILES[profile], 0, find)


def corpus(path: Path, profile: str = "", notes: Path | None = None) -> list[Example]:
    gold = load_gold(path)
    return [
        Example(case(note.text, profile or gold.profiles[note.id]), gold.labels_of(note.id))
        for note in read_notes(notes or gold.notes, only=gold.codes)
    ]


def short_cases() -> Iterator[Example]:
    for profile, text, codes in listed("cases.txt"):
        if profile != MENTIONS.name:
            yield Example(case(text, profile), [Label((code.rstrip("?"),)) for code in codes.split()], CASE_WEIGHT)
    for profile, text, codes in listed("chapters.txt"):
        yield partly_labelled(profile, text, *codes.replace("^", "").partition("!")[::2])
    for path in sorted(CASES.glob("*.tsv")):
        for line in path.read_text("utf-8").splitlines()[1:]:
            yield partly_labelled(*line.replace("\\n", "\n").split("\t")[:4])


def listed(name: str) -> Iterator[tuple[str, str, str]]:
    for line in (CASES / name).read_text("utf-8").splitlines():
        if line.startswith("["):
            profile = line.strip("[]")
        elif line and not line.startswith("#"):
            yield profile, *line.replace("\\n", "\n").partition(" =>")[::2]


def partly_labelled(profile: str, text: str, wanted: str, unwanted: str) -> Example:
    """A case that lists only the prefixes that must and must not be reported. Any other code is optional."""
    example = Example(case(text, profile), [], CASE_WEIGHT, is_exhaustive=False)
    others = {leaf.code for each in example.placed for leaf in each.node.leaves()}
    example.labels = [
        *(Label(tuple(leaf.code for leaf in ONTOLOGY.nearest(code).leaves())) for code in wanted.split()),
        *(Label((code,), False) for code in sorted(others) if not code.startswith(tuple(unwanted.split()))),
    ]
    return example


def billing_examples(data: Path) -> tuple[list[Example], list[Example]]:
    real = corpus(data / "mtsamples/train.jsonl")
    operative = corpus(HERE / "labels/operative-train.jsonl", notes=data / "mtsamples/unlabelled.jsonl")
    written = [example for path in sorted(HERE.glob("notes/*.jsonl")) for example in corpus(path)]
    return real, [*operative, *written, *short_cases()]


def fit_shipped(name: str, scored: list[Example], others: list[Example]) -> None:
    fitted = fit_weights(scored + others)
    (SHIPPED / f"{name}.json").write_bytes(msgspec.json.encode(fitted.weights))
    f1 = held_out_f1(scored, fitted._replace(held_out=fitted.held_out[: len(scored)]))
    print(f"{name}: threshold {fitted.weights.threshold}, cross-validated micro-F1 {f1:.3f} on {len(scored):,} notes")


def fit_wording(examples: list[Example], index: str | None) -> None:
    """A candidate is right if the gold has its code, or a code above it that has since been split."""
    rows, right, weights = [], [], []
    for finder in [FINDER, Finder(ONTOLOGY, index)] if index else [FINDER]:
        for example in examples:
            gold = {ONTOLOGY.nearest(label.codes[0]) for label in example.labels}
            found = finder.candidates(example.case.document, partial=True, by_meaning=True)
            candidates = [with_seventh(each) for candidate in found for each in by_own_words(candidate)]
            counts = Counter(candidate.node for candidate in candidates)
            rows += [candidate.features[:FEATURE_COUNT] for candidate in candidates]
            right += [not gold.isdisjoint(candidate.node.path) for candidate in candidates]
            weights += [1 / counts[candidate.node] for candidate in candidates]
    WORDING.write_bytes(msgspec.json.encode(fit_network(rows, right, weights, decay=0.05)))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--index")
    parser.add_argument("weights", nargs="*", default=["billing", "mentions"])
    args = parser.parse_args()
    gc.set_threshold(1_000_000)
    if "wording" in args.weights:
        return fit_wording(corpus(args.data / "codiesp/train", MENTIONS.name), args.index)
    if "billing" in args.weights:
        fit_shipped("billing", *billing_examples(args.data))
    if "mentions" in args.weights:
        fit_shipped("mentions", corpus(args.data / "codiesp/train", MENTIONS.name), [])
    return None


if __name__ == "__main__":
    main()
