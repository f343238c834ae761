"""F1 of `builtin` when the same notes are laid out in other ways, and how often the reading stays the same."""

import re
from functools import cache

from common import arguments, print_heading, print_row
from layout_changes import LAYOUTS
from samples import RELEASE, draw

from treecoder import Coder
from treecoder.corpus import Prediction
from treecoder.errors import InputError
from treecoder.evaluation import Evaluator
from treecoder.ontology import load_ontology
from treecoder.text import Document

PROTOCOLS = {"mtsamples": "strict", "mtsamples-train": "strict", "aci-bench": "boyle"}


@cache
def coder(profile: str) -> Coder:
    return Coder(release=RELEASE, profile=profile)


def code(text: str, profile: str) -> list[str]:
    try:
        return sorted(each.code for each in coder(profile).code(text).codes)
    except InputError:
        return []


def reading(text: str) -> list[tuple[str, bool, str]]:
    """For each letter: its section, whether its sentence opens a line, and the first word of its problem."""
    document = Document(text)
    words = [re.findall("[a-z]+", document.lower[each.start : each.end]) for each in document.sentences]
    return [
        (sentence.section, sentence.opens_line, "".join(words[sentence.problem][:1]))
        for sentence, own in zip(document.sentences, words, strict=True)
        for _ in "".join(own)
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpus", choices=PROTOCOLS, default="mtsamples")
    parser.add_argument("--notes", type=int, help="only this many")
    parser.add_argument("--layout", action="append", choices=LAYOUTS, help="only these")
    args = parser.parse_args()
    notes, gold = draw(args.data, args.corpus, args.notes)
    evaluator = Evaluator(gold, PROTOCOLS[args.corpus], ontology=load_ontology(RELEASE), resamples=0)

    def f1(reported: dict[str, list[str]]) -> float:
        system = {id: Prediction(codes, codes) for id, codes in reported.items()}
        return evaluator.evaluate({"builtin": system}).systems[0].micro_f1

    written = {id: code(text, gold.profiles[id]) for id, text in notes.items()}
    readings = {id: reading(text) for id, text in notes.items()}
    print_heading("Layout", "F1", "Lost", "Same codes", "Same section", "Same `opens_line`", "Same problem")
    for name in args.layout or LAYOUTS:
        texts = {id: LAYOUTS[name](text) for id, text in notes.items()}
        reported = {id: code(text, gold.profiles[id]) for id, text in texts.items()}
        pairs = [pair for id in notes for pair in zip(readings[id], reading(texts[id]), strict=False)]
        shares = [sum(reported[id] == written[id] for id in notes) / len(notes)]
        shares += (sum(one[part] == other[part] for one, other in pairs) / len(pairs) for part in range(3))
        score = f1(reported)
        print_row(name, score, f1(written) - score, *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
