"""How many planted errors the audit finds, and how often it objects to the untouched gold."""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from samples import CORPORA, RELEASE, SEED, draw

from treecoder.audit import Audit, Auditor
from treecoder.ontology import Node, Ontology
from treecoder.ontology.references import references

Change = tuple[str | None, str | None]
"""The code that is taken out, and the one that is put in."""


class Planter:
    """Each method gives the changes that would plant one kind of error in a note's codes."""

    def __init__(self, ontology: Ontology, corpus_codes: list[str]) -> None:
        self.ontology = ontology
        self.corpus = [ontology[code] for code in corpus_codes if ontology.is_billable(code)]

    def removed(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, None) for node in nodes]

    def foreign(self, nodes: list[Node]) -> list[Change]:
        """A code of another note, as common as it is in the corpus."""
        categories = {node.category for node in nodes}
        return [(None, node.code) for node in self.corpus if node.category not in categories]

    def blunted(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, other.code) for node, other in _siblings(nodes) if _is_vague(other) and not _is_vague(node)]

    def sharpened(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, other.code) for node, other in _siblings(nodes) if _is_vague(node) and not _is_vague(other)]

    def sided(self, nodes: list[Node]) -> list[Change]:
        return [
            (node.code, other.code)
            for node in nodes
            for other in (node.category or node).leaves()
            if other not in nodes and other.title == _mirrored(node.title)
        ]

    def cut(self, nodes: list[Node]) -> list[Change]:
        return [(node.code, node.code[:-1].rstrip(".")) for node in nodes if "." in node.code]

    def excluded(self, nodes: list[Node]) -> list[Change]:
        notes = [note.text for node in nodes for note in node.instructions("excludes1")]
        named = [self.ontology.get(term) for note in notes for term in references(note).terms]
        return [(None, node.code) for node in named if node and node.billable and node not in nodes]


def _siblings(nodes: list[Node]) -> list[tuple[Node, Node]]:
    pairs = ((node, other) for node in nodes if node.parent and "." in node.code for other in node.parent.children)
    return [(node, other) for node, other in pairs if other.billable and other not in nodes]


def _is_vague(node: Node) -> bool:
    return node.code.endswith(("9", "0")) and any(word in node.title.lower() for word in ("unspecified", "without"))


def _mirrored(title: str) -> str:
    return title.replace("left", "right") if "left" in title else title.replace("right", "left")


def objections(audit: Audit) -> set[tuple[str, str | None]]:
    """Each kind of problem with the code it is about. A code that is offered in another's place counts as missing."""
    offered = {("missing", problem.instead) for problem in audit.problems if problem.instead}
    return {(problem.kind, problem.code) for problem in audit.problems} | offered


def measure(data: Path, corpus: str, count: int | None) -> None:
    texts, gold = draw(data, corpus, count)
    auditor = Auditor(release=RELEASE, ordered=False, profile=CORPORA[corpus][1])
    auditor.coder.code = lru_cache(1)(auditor.coder.code)  # each note is audited eight times
    ontology, chooser = auditor.ontology, random.Random(SEED)
    planter = Planter(ontology, [code for codes in gold.codes.values() for code in codes])
    errors: dict[str, Callable[[list[Node]], list[Change]]] = {
        "a code removed": planter.removed,
        "another note's code added": planter.foreign,
        "made less specific": planter.blunted,
        "made more specific": planter.sharpened,
        "left and right swapped": planter.sided,
        "last character cut": planter.cut,
        "an Excludes1 partner added": planter.excluded,
    }
    planted, found, repaired, doubted, untouched = (Counter[str]() for _ in range(5))
    for id, text in texts.items():
        codes = [code for code in gold.codes[id] if ontology.is_billable(code)]
        before = auditor.audit(codes, text)
        untouched.update(problem.kind for problem in before.problems)
        untouched["codes"] += len(codes)
        for name, plant in errors.items():
            if changes := plant([ontology[code] for code in codes]):
                out, into = chooser.choice(changes)
                after = auditor.audit([code for code in (*codes, into) if code and code != out], text)
                new = objections(after) - objections(before)
                is_restored = ("missing", out) in new
                # Either code of a pair may be the one that a conflict is laid to.
                is_named = any(code == into or (kind == "conflict" and not out) for kind, code in new)
                planted[name] += 1
                found[name] += is_named if into else is_restored
                repaired[name] += is_restored
                doubted[name] += any(problem.code == out for problem in before.problems)
    print(f"\n{corpus}, {len(texts)} notes, profile {auditor.settings.profile}\n")
    print("| Error | Planted | Found | Right code offered | Right code flagged too |\n|---|---|---|---|---|")
    for name, total in ((name, planted[name]) for name in errors if planted[name]):
        right = " | " if "added" in name else f"{repaired[name] / total:.0%} | {doubted[name] / total:.0%}"
        print(f"| {name} | {total} | {found[name] / total:.0%} | {right} |")
    total = untouched.pop("codes")
    rates = ", ".join(f"{kind} {100 * number / total:.0f}" for kind, number in untouched.most_common())
    print(f"\nObjections to the untouched gold, for each 100 of its {total:,} codes: {rates}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds aci-bench and codiesp")
    parser.add_argument("--corpus", nargs="+", choices=CORPORA, default=["aci-bench", "codiesp"])
    parser.add_argument("--notes", type=int, help="a seeded sample of this many (default: all)")
    args = parser.parse_args()
    for corpus in args.corpus:
        measure(args.data, corpus, args.notes)


if __name__ == "__main__":
    main()
