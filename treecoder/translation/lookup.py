"""Looks up ICD-9-CM codes by number, by an ICD-10 code or phrase that leads to them, or by words of their title."""

import re
from collections.abc import Callable
from contextlib import suppress

from treecoder.errors import InputError, SetupError
from treecoder.ontology import Node, icd9, load_ontology
from treecoder.ontology.gems import load_gem
from treecoder.ontology.pcs import Procedure
from treecoder.text import Document
from treecoder.translation.offers import Volume
from treecoder.translation.wording import NoteWords


def look_up_icd9(query: str, in_icd10: Callable[[], list[Node]], procedures: bool = False) -> list[Node]:
    """The matching codes, best first.

    `in_icd10` gives the query's matches in ICD-10, and `procedures` leaves out diagnoses.
    """
    trees = [load_ontology(icd9.PROCEDURES if procedures else icd9.DIAGNOSES)]
    if not procedures:
        with suppress(SetupError):  # the titles of procedures are optional
            trees.append(load_ontology(icd9.PROCEDURES))
    if named := [node for tree in trees if (node := tree.get(query.rstrip("*")))]:
        return named
    if re.fullmatch(r"[\d.]+", query.strip()):
        nearest = next(filter(None, (tree.nearest(query) for tree in trees)), None)
        hint = f" The nearest is {nearest.code}, {nearest.title}." if nearest else ""
        raise InputError(f"{query.strip()} is not in ICD-9-CM version 32.{hint}")
    words = _words(query)
    titled = [node for tree in trees for node in tree.root.leaves() if words and words <= _words(node.title)]
    found = [node for node in titled if words == _words(node.title)]
    with suppress(InputError, SetupError):  # without a match in ICD-10, or without the GEMs, the titles remain
        sources = [node.default for node in in_icd10() if node.category]
        release = icd9.PROCEDURES if any(isinstance(node, Procedure) for node in sources) else icd9.DIAGNOSES
        volume, note = Volume(load_ontology(release), load_gem(release)), NoteWords(Document(query), [])
        found += (node for source in sources for node in volume.offer(source, note.wording(source)).chosen)
    if not found + titled:
        raise InputError("Nothing in ICD-9-CM version 32 matches. Give one code, or words of its title.")
    return list(dict.fromkeys(found + sorted(titled, key=lambda node: len(node.title))))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
