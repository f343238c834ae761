"""The rules, the principal diagnosis and the DRG against what a hospital coded in MIMIC-IV's demo (extra `drg`)."""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from samples import RELEASE

from treecoder.audit import Auditor, describe
from treecoder.corpus import Table, read_gold
from treecoder.corpus.code_lists import read_conversions
from treecoder.drg import group_stay
from treecoder.errors import InputError
from treecoder.guidelines.principal import OFFERED, rank_codes
from treecoder.ontology import Ontology, load_ontology
from treecoder.text import Patient

STATUSES = {
    "HOME HEALTH CARE": "home-health",
    "SKILLED NURSING FACILITY": "skilled-nursing",
    "REHAB": "rehabilitation",
    "CHRONIC/LONG TERM ACUTE CARE": "long-term-care",
    "HOSPICE": "hospice",
    "AGAINST ADVICE": "against-advice",
    "PSYCH FACILITY": "psychiatric",
    "ACUTE HOSPITAL": "hospital",
    "DIED": "died",
}


class Stay(NamedTuple):
    id: str
    codes: list[str]
    patient: Patient
    status: str
    procedures: list[str]
    drg: str | None


def read_stays(data: Path, ontology: Ontology) -> list[Stay]:
    """The ICD-10 admissions, with each retired code moved to its vaguest successor in the CDC's conversion table."""

    def rows(name: str, *columns: str) -> list[list[str]]:
        return list(Table(data / "mimic-iv-demo" / "hosp" / f"{name}.csv.gz").select(*columns))

    conversions = read_conversions(next((data / "cdc").glob("*CONVERSION-TABLE*")))

    def current(code: str) -> str:
        if ontology.is_billable(code):
            return code
        heirs = [new for new, olds in conversions.items() if any(first <= code <= last for first, last in olds)]
        heirs = [ontology[new] for new in heirs if ontology.is_billable(new)]
        return max(heirs, key=lambda n: ("unspecified" in n.title.lower(), n.index)).code if heirs else code

    people = {id: rest for id, *rest in rows("patients", "subject_id", "gender", "anchor_age", "anchor_year")}
    drgs = {id: drg.zfill(3) for id, kind, drg in rows("drgcodes", "hadm_id", "drg_type", "drg_code") if kind == "HCFA"}
    procedures = defaultdict(list)
    for id, code in rows("procedures_icd", "hadm_id", "icd_code"):
        procedures[id].append(code)
    gold, stays = read_gold(data / "mimic-iv-demo"), []
    for id, person, time, place in rows("admissions", "hadm_id", "subject_id", "admittime", "discharge_location"):
        if id in gold:
            sex, age, year = people[person]
            patient = Patient(int(age) + int(time[:4]) - int(year), "female" if sex == "F" else "male")
            codes = list(dict.fromkeys(map(current, gold[id])))
            stays.append(Stay(id, codes, patient, STATUSES.get(place, "home"), procedures[id], drgs.get(id)))
    return stays


def share(hits: int, total: int) -> str:
    return f"{hits} of {total} ({hits / total:.1%})"


def show_objections(stays: list[Stay], verbose: bool) -> None:
    auditor = Auditor(release=RELEASE)
    audits = [auditor.audit(stay.codes, id=stay.id, patient=stay.patient) for stay in stays]
    if verbose:
        print(*(describe(audit) for audit in audits if audit.problems), sep="\n")
    problems = [problem for audit in audits for problem in audit.problems]
    codes = sum(len(stay.codes) for stay in stays)
    print(f"Objections: {len(problems)} to {codes} codes ({len(problems) / codes:.1%})")
    print("Stays with an objection:", share(sum(bool(audit.problems) for audit in audits), len(stays)))
    for (kind, guideline), count in Counter((p.kind, p.guideline) for p in problems).most_common():
        print(f"  {count:4} {kind:9} {guideline or ''}")


def show_principal(stays: list[Stay], ontology: Ontology, verbose: bool) -> None:
    places, shuffler = [], random.Random(0)
    for stay in stays:
        nodes = [ontology[code] for code in stay.codes if ontology.is_billable(code)]
        ranked = [node.code for node in rank_codes(shuffler.sample(nodes, len(nodes)), ontology)]
        places.append(ranked.index(stay.codes[0]) if stay.codes[0] in ranked else None)
        if verbose and places[-1] != 0:
            print(stay.id, stay.codes[0], places[-1], *ranked[:OFFERED])
    for top in (1, OFFERED):
        chance = sum(min(1, top / len(stay.codes)) for stay in stays) / len(stays)
        hits = sum(place is not None and place < top for place in places)
        print(f"Principal diagnosis in the top {top}: {share(hits, len(stays))}; by chance {chance:.1%}")
    print("The hospital's principal diagnosis is one that we bar:", share(places.count(None), len(stays)))


def show_drgs(stays: list[Stay], verbose: bool) -> None:
    agreed, recorded = Counter[str](), [stay for stay in stays if stay.drg]
    for stay in recorded:
        facts = {
            "age": stay.patient.age,
            "sex": stay.patient.sex,
            "discharge_status": stay.status,
            "procedures": stay.procedures,
        }
        try:
            ours = [candidate.drg for candidate in group_stay(stay.codes, release=RELEASE, **facts)]
            [theirs] = group_stay(stay.codes, principal=stay.codes[0], release=RELEASE, **facts)
        except InputError as error:
            agreed["refused, and counted as a miss"] += 1
            if verbose:
                print(stay.id, error)
            continue
        agreed["under the hospital's principal diagnosis"] += theirs.drg == stay.drg
        agreed["under our first choice"] += ours[0] == stay.drg
        agreed["under one of our five"] += stay.drg in ours
        if verbose and theirs.drg != stay.drg:
            print(stay.id, stay.codes[0], "recorded", stay.drg, "now", theirs.drg, theirs.drg_description)
    for name, count in agreed.items():
        print(f"Recorded DRG, {name}: {share(count, len(recorded))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds mimic-iv-demo and cdc")
    parser.add_argument("--verbose", action="store_true", help="list every objection and disagreement")
    args = parser.parse_args()
    ontology = load_ontology(RELEASE)
    stays = read_stays(args.data, ontology)
    show_objections(stays, args.verbose)
    show_principal(stays, ontology, args.verbose)
    show_drgs(stays, args.verbose)


if __name__ == "__main__":
    main()
