"""A weak GGUF model on MTSamples dev: `guided` as it weighs the model, beside `builtin` and a weight of 1.

    python eval/weak_model.py --data DIR --model FILE.gguf --notes 30

Nothing is cached, so the time includes the known-answer questions. A weight of 1 takes minutes a note, so that row
has only the first --trusted notes.
"""

import time
from dataclasses import replace
from pathlib import Path

from common import arguments, predictions, print_heading, print_row
from samples import RELEASE, draw

from treecoder import Coder
from treecoder.evaluation import Evaluator
from treecoder.ontology import load_ontology


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--notes", type=int, default=30)
    parser.add_argument("--trusted", type=int, default=4)
    args = parser.parse_args()
    texts, gold = draw(args.data, "mtsamples", args.notes)
    llm = {"model": args.model, "cache": False}
    ways = [("builtin", {}, args.notes), ("guided", llm, args.notes)]
    ways += [("builtin", {}, args.trusted), ("guided, --model-weight 1", llm | {"model_weight": 1}, args.trusted)]

    print_heading("Way", "Notes", "Micro-F1", "Failed", "Seconds a note")
    notices = set()
    for name, settings, count in ways:
        ids, start = list(texts)[:count], time.perf_counter()
        coders = {p: Coder(release=RELEASE, profile=p, **settings) for p in {gold.profiles[id] for id in ids}}
        results = {id: coders[gold.profiles[id]].code(texts[id]) for id in ids}
        seconds = (time.perf_counter() - start) / count
        evaluator = Evaluator(replace(gold, codes={id: gold.codes[id] for id in ids}), ontology=load_ontology(RELEASE))
        [system] = evaluator.evaluate({name: predictions(results)}).systems
        failed = sum(not result.complete for result in results.values())
        print_row(name, count, system.micro_f1, failed, f"{seconds:.1f}")
        notices |= {result.notice for result in results.values() if result.notice}
    print(*notices, sep="\n")


if __name__ == "__main__":
    main()
