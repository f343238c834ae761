"""ACI-Bench dev under the outpatient profile and protocol boyle, with and without Z codes."""

import argparse
from pathlib import Path

from samples import RELEASE, draw

from treecoder import Coder
from treecoder.corpus.predictions import from_result
from treecoder.evaluation import Evaluator
from treecoder.ontology import load_ontology

PROFILES = ("outpatient", "inpatient", "mentions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds aci-bench/dev.jsonl")
    texts, gold = draw(parser.parse_args().data, "aci-bench", None)
    systems = {}
    for profile in PROFILES:
        coder = Coder(release=RELEASE, profile=profile)
        systems[profile] = {id: from_result(coder.code(text).model_dump()) for id, text in texts.items()}

    print("| Profile | Codes scored | Precision | Recall | Micro-F1 | 95% interval |\n|---|---|---|---|---|---|")
    for label, without in (("all", ()), ("without Z", ("Z",))):
        for system in (
            Evaluator(gold, "boyle", ontology=load_ontology(RELEASE), without=without).evaluate(systems).systems
        ):
            scores = " | ".join(f"{x:.3f}" for x in (system.micro_precision, system.micro_recall, system.micro_f1))
            low, high = system.intervals["micro_f1"]
            print(f"| `{system.name}` | {label} | {scores} | {low:.3f} to {high:.3f} |")


if __name__ == "__main__":
    main()
