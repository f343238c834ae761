"""`builtin` on stays of several documents, beside simpler ways to code them; and what it finds of later onsets."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from common import arguments, print_heading, print_row
from samples import RELEASE
from stays import Stay, encounters, summaries

from treecoder import Coder, Result
from treecoder.corpus import Label
from treecoder.evaluation.matching import match, required


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", default="dev", choices=("train", "dev"))
    parser.add_argument("--model", help="an LLM to score too, through request files")
    parser.add_argument("--work", type=Path, help="the folder for those")
    args = parser.parse_args()
    coder = Coder(release=RELEASE)
    stays = list(encounters(args.split))

    def apart(stay: Stay, texts: Sequence[str]) -> list[Result]:
        return [coder.code(text, age=stay.given["age"], sex=stay.given["sex"]) for text in texts]

    ways: dict[str, Callable[[Stay, list[str]], list[Result]]] = {
        "as an encounter": lambda stay, _: [coder.code(**stay.given)],
        "the documents pasted together": lambda stay, texts: apart(stay, ["\n\n".join(texts)]),
        "each document alone, codes pooled": lambda stay, texts: apart(stay, texts[::-1]),
        "the last document alone": lambda stay, texts: apart(stay, texts[-1:]),
    }
    if args.model:
        llm = Coder(release=RELEASE, model=args.model, requests=args.work)
        answered = {stay.id: llm.code(**stay.given) for stay in stays}
        if not all(result.complete for result in answered.values()):
            sys.exit(f"Load the answers to the requests in {args.work}, and run this again.")
        ways["as an encounter, by the LLM"] = lambda stay, _: [answered[stay.id]]
    print_heading(f"{len(stays)} stays", "Precision", "Recall", "F1", "First code right")
    for name, way in ways.items():
        print_row(name, *scores(stays, [way(each, texts_of(each)) for each in stays]))

    print()
    print_heading("Labels", "Arose after admission", "Coded", "Marked N", "Others marked N")
    real = list(summaries([args.data / f"mtsamples/{args.split}.jsonl"]))
    for name, some in ((f"MTSamples, {len(real)} summaries", real), (f"{len(stays)} stays", stays)):
        print_row(name, *onsets(some, [coder.code(**each.given) for each in some]))


def texts_of(stay: Stay) -> list[str]:
    return [document["text"] for document in stay.given["documents"]]


def scores(stays: Sequence[Stay], results: Sequence[Sequence[Result]]) -> tuple[float, ...]:
    hits = reported = wanted = firsts = 0
    for stay, its_results in zip(stays, results, strict=True):
        labels = [Label(tuple(each["codes"]), each["required"]) for each in stay.labels]
        codes = [code.code for result in its_results for code in result.codes]
        found, gold = Counter(match(labels, codes)), Counter(required(labels))
        hits, reported, wanted = hits + (found & gold).total(), reported + found.total(), wanted + gold.total()
        firsts += any(label["principal"] and code in label["codes"] for label in stay.labels for code in codes[:1])
    return hits / reported, hits / wanted, 2 * hits / (reported + wanted), firsts / len(stays)


def onsets(stays: Sequence[Stay], results: Sequence[Result]) -> tuple[object, ...]:
    """A label counts as coded if any of its codes is reported."""
    later: list[list[str | None]] = []
    others: list[list[str | None]] = []
    for stay, result in zip(stays, results, strict=True):
        for label in stay.labels:
            indicators = [code.poa for code in result.codes if code.code in label["codes"]]
            (later if label["after_admission"] else others).append(indicators)
    found, wrong = (sum("N" in each for each in labels) for labels in (later, others))
    return len(later), sum(map(bool, later)), found, f"{wrong} of {sum(map(any, others))}"


if __name__ == "__main__":
    main()
