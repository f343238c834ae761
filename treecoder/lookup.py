"""Find a code or a phrase in the tree, and say where it stands and which notes bind it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice

from treecoder.errors import InputError
from treecoder.ontology import Node, load_ontology
from treecoder.ontology.pcs import load_procedures
from treecoder.ontology.references import looks_like_code
from treecoder.profiles import INPATIENT
from treecoder.settings import Settings

_HEADINGS = {
    "inclusion": "Also called",
    "includes": "Includes",
    "excludes1": "Excludes1",
    "excludes2": "Excludes2",
    "code_first": "Code first",
    "use_additional": "Use additional code",
    "code_also": "Code also",
    "note": "Note",
    "seventh": "7th character",
}
_LEAST_SCORE = 0.03
_PCS_CODE = re.compile(r"(?i)\d[\dA-HJ-NP-Z]{6}")
"""No diagnosis begins with a digit, so such a code needs no flag."""


def look_up(query: str, settings: Settings, most: int = 10) -> list[Node]:
    """The node of that name, or else the codes that the phrase leads to and the titles that hold it, best first."""
    if settings.system == "icd9":
        from treecoder.translation.lookup import look_up_icd9

        in_icd10 = partial(look_up, query, settings.model_copy(update={"system": "icd10"}), most)
        return look_up_icd9(query, in_icd10, settings.procedures)[:most]
    if settings.procedures or _PCS_CODE.fullmatch(query.strip()):
        return _look_up_procedure(query)[:most]
    ontology = load_ontology(settings.release)
    if node := ontology.get(query.rstrip("*")):
        return [node]
    if looks_like_code(query):
        nearest = ontology.nearest(query)
        hint = f" The nearest is {nearest.code}, {nearest.title}." if nearest else ""
        raise InputError(f"{query.strip().upper()} is not in release {ontology.release}.{hint}")
    from treecoder.judges.builtin import BuiltinJudge

    suggested = BuiltinJudge(ontology, settings).look_up(query)
    if not any(candidate.exact for candidate in suggested):  # only then is the encoder needed
        suggested = BuiltinJudge(ontology, settings, partial=True).look_up(query)
    wording = " ".join(query.lower().split())
    titled = ontology.titled(wording) if wording else ()
    found = [*(each.node for each in suggested if each.score >= _LEAST_SCORE), *islice(titled, most)]
    if not found:
        raise InputError(
            f"Nothing in release {ontology.release} matches. Give a phrase or one ICD-10-CM code; "
            "for a procedure, add --procedures, and for ICD-9-CM, --system icd9."
        )
    return list(dict.fromkeys(found))[:most]


def _look_up_procedure(query: str) -> list[Node]:
    tree = load_procedures()
    if node := tree.get(query.rstrip("*")):
        return [node]
    if _PCS_CODE.fullmatch(query.strip()):
        nearest = tree.nearest(query)
        hint = f" The tables go as far as {nearest.code}, {nearest.title}." if nearest else ""
        raise InputError(f"{query.strip().upper()} is not in release {tree.release}.{hint}")
    from treecoder.judges.builtin.procedures import ProcedureJudge

    if found := [each.node for each in ProcedureJudge(tree, INPATIENT).look_up(query)]:
        return found
    raise InputError(f"Nothing in release {tree.release} matches. Name an operation and its body part.")


def describe(node: Node) -> Iterator[str]:
    for depth, step in enumerate(node.path):
        yield f"{'  ' * depth}{step.code}  {step.title}"
    yield from (f"{'  ' * len(node.path)}{child.code}  {child.title}" for child in node.children)
    yield f"\n{node.code} is {'billable' if node.billable else 'not billable'}."
    for (kind, source), notes in groupby(node.instructions(), lambda note: (note.kind, note.source)):
        yield f"\n{_HEADINGS[kind]}" + ("" if source == node.code else f" (from {source})")
        yield from (f"  {note.text}" for note in notes)
