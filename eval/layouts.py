"""F1 of `builtin` when the same notes are laid out in other ways, and how often the reading stays the same."""

import argparse
import html
import json
import re
import textwrap
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from treecoder import Coder
from treecoder.errors import InputError
from treecoder.text import Document


def flatten(text: str) -> str:
    return " ".join(text.split())


def wrap(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in text.split("\n"))


def as_html(text: str) -> str:
    marked = re.sub(r"(?m)^[A-Z][\w /]{1,40}:", r"<b>\g<0></b>", html.escape(text).replace(". ", ".&nbsp;"))
    return "".join(f"<p>{paragraph}</p>" for paragraph in marked.replace("\n", "<br>").split("<br><br>"))


LAYOUTS: dict[str, Callable[[str], str]] = {
    "as written": str,
    "one line": flatten,
    "spaces for line breaks": lambda text: text.replace("\n", " "),
    **{f"wrapped at {width}": partial(wrap, width=width) for width in (40, 72, 100)},
    "one line, wrapped at 80": lambda text: wrap(flatten(text), 80),
    "literal \\n": lambda text: text.replace("\n", "\\n"),
    "HTML": as_html,
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "Unicode hyphens": lambda text: text.replace("-", "\u2011"),
    "soft hyphens": partial(re.sub, r"([a-z]{4})(?=[a-z]{3})", "\\1\u00ad"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no space after full stops": partial(re.sub, r"\. +(?=[A-Z])", "."),
}

Codes = dict[str, set[str]]


@cache
def coder(profile: str) -> Coder:
    from samples import RELEASE

    return Coder(release=RELEASE, profile=profile)


def code(text: str, profile: str) -> set[str]:
    try:
        return {each.code for each in coder(profile).code(text).codes}
    except InputError:
        return set()


def labelled(path: Path, count: int | None) -> tuple[dict[str, tuple[str, str]], Callable[[Codes], float]]:
    """Notes whose labels have alternatives, and may be optional: each text and profile, and what gives their F1."""
    notes = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()][:count]

    def f1(reported: Codes) -> float:
        hits = errors = 0
        for note in notes:
            codes = reported[note["id"]]
            found = [not codes.isdisjoint(label["codes"]) for label in note["labels"] if label["required"]]
            hits += sum(found)
            errors += found.count(False) + len(codes.difference(*(label["codes"] for label in note["labels"])))
        return 2 * hits / (2 * hits + errors)

    return {note["id"]: (note["text"], note["profile"]) for note in notes}, f1


def aci_bench(data: Path, count: int | None) -> tuple[dict[str, tuple[str, str]], Callable[[Codes], float]]:
    from samples import draw

    from treecoder.corpus.predictions import from_result
    from treecoder.evaluation import Evaluator

    texts, gold = draw(data, "aci-bench", count)

    def f1(reported: Codes) -> float:
        system = {id: from_result({"codes": [{"code": each} for each in codes]}) for id, codes in reported.items()}
        return Evaluator(gold, "boyle").evaluate({"builtin": system}).systems[0].micro_f1

    return {id: (text, "outpatient") for id, text in texts.items()}, f1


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds mtsamples/ or aci-bench/")
    parser.add_argument("--corpus", default="mtsamples/dev", help="aci-bench, or a labelled file less its .jsonl")
    parser.add_argument("--notes", type=int, help="only this many")
    parser.add_argument("--layout", action="append", choices=LAYOUTS, help="only these")
    args = parser.parse_args()
    if args.corpus == "aci-bench":
        notes, f1 = aci_bench(args.data, args.notes)
    else:
        notes, f1 = labelled(args.data / f"{args.corpus}.jsonl", args.notes)

    written = {id: code(*note) for id, note in notes.items()}
    readings = {id: reading(text) for id, (text, _) in notes.items()}
    print("| Layout | F1 | Lost | Notes with the same codes | Same section | Same `opens_line` | Same problem |")
    print("|---|---|---|---|---|---|---|")
    for name in args.layout or LAYOUTS:
        texts = {id: LAYOUTS[name](text) for id, (text, _) in notes.items()}
        reported = {id: code(texts[id], profile) for id, (_, profile) in notes.items()}
        pairs = [pair for id in notes for pair in zip(readings[id], reading(texts[id]), strict=False)]
        shares = [sum(reported[id] == written[id] for id in notes) / len(notes)]
        shares += (sum(one[part] == other[part] for one, other in pairs) / len(pairs) for part in range(3))
        score = f1(reported)
        print(f"| {name} | {score:.3f} | {f1(written) - score:.3f} |", *(f"{share:.0%} |" for share in shares))


if __name__ == "__main__":
    main()
