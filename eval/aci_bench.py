"""ACI-Bench dev under the outpatient profile and protocol boyle, with and without Z codes."""

from common import MICRO_COLUMNS, arguments, micro_cells, predictions, print_heading, print_row
from samples import RELEASE, draw

from treecoder import Coder
from treecoder.evaluation import Evaluator
from treecoder.ontology import load_ontology

PROFILES = ("outpatient", "inpatient", "mentions")


def main() -> None:
    texts, gold = draw(arguments(__doc__).parse_args().data, "aci-bench", None)
    systems = {}
    for profile in PROFILES:
        coder = Coder(release=RELEASE, profile=profile)
        systems[profile] = predictions({id: coder.code(text) for id, text in texts.items()})

    print_heading("Profile", "Codes scored", *MICRO_COLUMNS)
    for label, without in (("all", ()), ("without Z", ("Z",))):
        evaluator = Evaluator(gold, "boyle", ontology=load_ontology(RELEASE), without=without)
        for system in evaluator.evaluate(systems).systems:
            print_row(f"`{system.name}`", label, *micro_cells(system))


if __name__ == "__main__":
    main()
