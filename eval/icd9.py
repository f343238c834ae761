"""ICD-9-CM by the first row of the GEM, and as `builtin` chooses. Run `treecoder release add` on CMS's files first."""

import argparse
from collections import Counter
from pathlib import Path

from common import MICRO_COLUMNS, micro_cells, print_heading, print_row

from treecoder import Coder
from treecoder.corpus import Table, load_gold, read_notes
from treecoder.corpus.predictions import from_result
from treecoder.evaluation import Evaluator
from treecoder.ontology import icd9, load_ontology
from treecoder.ontology.gems import load_gem

REPORTS = Path(__file__).parent / "notes/icd9"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that holds mimic-iv-demo/, for the round trips")
    parser.add_argument("--split", choices=("train", "dev"), default="dev")
    args = parser.parse_args()
    print_reports(args.split)
    if args.data:
        print()
        print_heading("Kind", "Codes", "Uses", "ICD-9-CM code", "Codes back", "Uses back")
        for kind in ("diagnoses", "procedures"):
            print_round_trips(args.data / f"mimic-iv-demo/hosp/{kind}_icd.csv.gz", kind)


def print_reports(split: str) -> None:
    path = REPORTS / f"radiology-{split}.jsonl"
    texts, evaluator = {note.id: note.text for note in read_notes(path)}, Evaluator(load_gold(path, system="icd9"))
    print_heading("Profile", "ICD-9-CM code", *MICRO_COLUMNS)
    for profile in ("outpatient", "inpatient"):
        systems = {
            name: {id: from_result({"codes": sorted(codes)}) for id, codes in zip(texts, found, strict=True)}
            for name, found in both_ways(list(texts.values()), profile).items()
        }
        for system in evaluator.evaluate(systems).systems:
            print_row(f"`{profile}`", system.name, *micro_cells(system))


def print_round_trips(path: Path, kind: str) -> None:
    """Each code that the hospital assigned is written as its title, and counts if coding that gives it back."""
    are_procedures = kind == "procedures"
    tree = load_ontology(icd9.PROCEDURES if are_procedures else icd9.DIAGNOSES)
    rows = Table(path).select("icd_code", "icd_version")
    uses = Counter(tree[code] for code, version in rows if version == "9" and tree.is_billable(code))
    texts = ["Procedure: " * are_procedures + node.title for node in uses]
    for name, found in both_ways(texts, "inpatient", are_procedures).items():
        back = [node for node, codes in zip(uses, found, strict=True) if node.code in codes]
        shares = len(back) / len(uses), sum(uses[node] for node in back) / uses.total()
        print_row(kind, f"{len(uses):,}", f"{uses.total():,}", name, *shares)


def both_ways(texts: list[str], profile: str, procedures: bool = False) -> dict[str, list[set[str]]]:
    def coded(system: str) -> list[set[str]]:
        results = Coder(profile=profile, system=system, procedures=procedures).code_many(texts, jobs=1)
        return [{code.code for code in (each.procedures if procedures else each.codes)} for each in results]

    release = icd9.PROCEDURES if procedures else icd9.DIAGNOSES
    return {"first row": [first_rows(codes, release) for codes in coded("icd10")], "chosen": coded("icd9")}


def first_rows(codes: set[str], release: str) -> set[str]:
    """A diagnosis that is newer than the GEM is cut until it has a row. Procedures have only the backward GEM."""
    gem, tree, found = load_gem(release), load_ontology(release), set()
    for code in (code.replace(".", "") for code in codes):
        forward = [each[0][0] for end in range(len(code), 2, -1) for each in gem.scenarios(code[:end])]
        found.update(map(tree.spelled, (forward or gem.sources(code))[:1]))
    return found


if __name__ == "__main__":
    main()
