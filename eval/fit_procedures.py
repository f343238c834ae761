"""Fit the weights that ship with `builtin` for procedures. CMS's tables, index and definitions must have been added.

    python eval/fit_procedures.py --data DIR [billing] [mentions]

billing:  MTSamples procedures-train, eval/labels/procedures-*.jsonl and eval/notes/procedures.
mentions: CodiEsp train (English).
"""

import gc
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from common import arguments

from treecoder.candidates.procedures.leads import Reading
from treecoder.candidates.procedures.terms import load_terms
from treecoder.corpus import Label, read_notes
from treecoder.fitting.procedures import Example, fit_procedures
from treecoder.judges.builtin.procedures.decision import Offers
from treecoder.judges.builtin.weights import SHIPPED
from treecoder.ontology.pcs import load_procedures
from treecoder.profiles import INPATIENT, MENTIONS, Profile
from treecoder.text import Document

HERE = Path(__file__).parent
THRESHOLDS = {"billing": 0.4, "mentions": 0.25}

Labelled = tuple[str, list[Label]]


def rows(paths: Iterable[Path]) -> list[dict]:
    return [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def billing_notes(data: Path) -> Iterator[Labelled]:
    sources = [data / "mtsamples/unlabelled.jsonl", data / "mtsamples/train.jsonl", *HERE.glob("notes/*.jsonl")]
    texts = {row["id"]: row["text"] for row in rows(sources)}
    own = sorted([*HERE.glob("labels/procedures-*.jsonl"), *HERE.glob("notes/procedures/*.jsonl")])
    for row in rows([data / "mtsamples/procedures-train.jsonl", *own]):
        labels = [Label(tuple(each["codes"]), each["required"], each["principal"]) for each in row["labels"]]
        yield row.get("text") or texts[row["id"]], labels


def mentions_notes(data: Path) -> Iterator[Labelled]:
    labels = defaultdict(list)
    for id, code in map(str.split, (data / "codiesp/train/trainP.tsv").read_text("utf-8").splitlines()):
        labels[id].append(Label((code.upper(),)))
    return ((note.text, labels[note.id]) for note in read_notes(data / "codiesp/train"))


def examples(notes: Iterable[Labelled], profile: Profile) -> list[Example]:
    tree = load_procedures()
    terms = load_terms(tree)
    return [Example(Offers(Reading(Document(text), tree, terms), profile), labels) for text, labels in notes]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("weights", nargs="*", default=list(THRESHOLDS))
    args = parser.parse_args()
    gc.disable()
    for profile, notes in ((INPATIENT, billing_notes), (MENTIONS, mentions_notes)):
        if (name := profile.weights) in args.weights:
            fitted = fit_procedures(examples(notes(args.data), profile), THRESHOLDS[name])
            (SHIPPED / f"procedures-{name}.json").write_bytes(msgspec.json.encode(fitted))


if __name__ == "__main__":
    main()
