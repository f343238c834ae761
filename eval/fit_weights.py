"""Fit the weights that ship with `builtin`, on CodiEsp train (English).

    python eval/fit_weights.py --data DIR [--index RELEASE]

`wording.json` scores how well words fit a term and knows no code. `mentions.json` holds CodiEsp's habits.
With --index, the first also learns how far to trust an alphabetic index; the shipped one used the FY2017 index.
"""

import argparse
from pathlib import Path

import msgspec
from treecoder.leads import LocalLeads
from treecoder.leads.finder import Finder
from treecoder.leads.scoring import SHIPPED
from treecoder.leads.store import load_terms
from treecoder.leads.training import fit_adaptation, fit_wording

from treecoder.corpus import load_gold, read_notes
from treecoder.ontology import load_ontology
from treecoder.settings import Settings
from treecoder.text import Reading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index")
    args = parser.parse_args()

    ontology = load_ontology()
    gold = load_gold(args.data / "codiesp/train")
    texts = {note.id: note.text for note in read_notes(gold.notes, only=gold.codes)}
    golds = [set(filter(None, map(ontology.nearest, gold.codes[id]))) for id in texts]
    finders = [Finder(ontology, load_terms(ontology, index)) for index in ("none", args.index) if index]

    wording = fit_wording(finders, list(texts.values()), golds)
    (SHIPPED / "wording.json").write_bytes(msgspec.json.encode(wording))
    leads = LocalLeads(ontology, Settings(), weak=True)
    notes = [leads.observe(Reading(text)) for text in texts.values()]
    billable = [{node for node in nodes if node.billable} for nodes in golds]
    adaptation, f1 = fit_adaptation(notes, billable, ontology)
    (SHIPPED / "mentions.json").write_bytes(msgspec.json.encode(adaptation))
    print(f"threshold {adaptation.threshold}, cross-validated micro-F1 {f1:.3f}")


if __name__ == "__main__":
    main()
