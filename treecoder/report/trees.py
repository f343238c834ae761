"""A release's whole tree, packed for the page to search and browse offline."""

import gzip
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from treecoder.guidelines.admission import is_exempt
from treecoder.ontology import Node, Ontology, icd9, pcs
from treecoder.ontology.compiled import compile_once
from treecoder.ontology.lineage import successors
from treecoder.search.slices import with_seventh
from treecoder.storage import home
from treecoder.text.abbreviations import read_short_forms
from treecoder.wordlists import digest, expand, read_rows

_RECIPE = ("report/trees.py", "guidelines/admission.py", "ontology/*.py", "ontology/*/*.txt", "lexicon/**/*.txt")
_FILE = "tree.json.gz"


@cache
def packed(ontology: Ontology) -> str:
    """JSON, gzipped and in base64. It takes seconds to make, so it is kept with the compiled files."""

    def write(draft: Path) -> None:
        (draft / _FILE).write_bytes(gzip.compress(msgspec.json.encode(_columns(ontology)), compresslevel=6, mtime=0))

    folder = home("compiled") / f"page-{ontology.release}-{digest(*_RECIPE)}-{ontology.checksum:08x}"
    compile_once(folder, write)
    return b64encode((folder / _FILE).read_bytes()).decode()


def _columns(ontology: Ontology) -> dict[str, object]:
    """Nodes go by their place in tabular order, where the root is 0."""
    nodes = list(ontology.root.walk())
    names = list(_other_names(ontology, nodes))
    return {
        "codes": [node.code for node in nodes],
        "titles": [node.title for node in nodes],
        "parents": [node.index - (node.parent or node).index for node in nodes],  # distances pack far smaller
        "notes": {
            node.index: [(note.kind, note.text) for note in notes] for node in nodes if (notes := node.own_instructions)
        },
        "names": [(node.index, name) for node, name in names],
        # The lexicon's phrases name no side, so "left hip fracture" needs the twin of "hip fracture".
        "twins": {
            node.index: {side: with_seventh(twin, node.code[7:]).index for side, twin in twins.items() if side}
            for node in dict(names)
            if (twins := node.stem.twins)
        },
        "shortForms": {
            short.lower(): [each.expansion for each in sorted(meanings, key=lambda m: bool(m.cues)) if each.expansion]
            for short, meanings in read_short_forms().items()
        },
        "exempt": "".join(str(int(is_exempt(node))) for node in nodes) if ontology.system == "ICD-10-CM" else "",
        "retired": [code for code, title in read_rows("ontology/changes/2*.txt") if title == "-"],
    }


def _other_names(ontology: Ontology, nodes: list[Node]) -> Iterator[tuple[Node, str]]:
    """The release's inclusion terms, and the lexicon's phrases."""
    yield from ((node, term) for node in nodes for term in node.terms)
    if ontology.release.startswith(icd9.PREFIX):
        return
    is_pcs = ontology.release.startswith(pcs.PREFIX)
    for pattern in ["procedures/named-*"] if is_pcs else ["conditions/*", "new-conditions"]:
        for codes, phrases in read_rows(f"lexicon/{pattern}.txt"):
            named = [node for code in codes.split() for node in successors(code, ontology)[:1]]
            yield from ((node, phrase) for node in named for phrase in expand(phrases))
