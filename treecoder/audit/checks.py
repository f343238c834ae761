"""What can be said against a set of ICD-10-CM codes without reading the note."""

from collections.abc import Iterator, Sequence

from treecoder.audit.problems import Kind, Problem
from treecoder.guidelines import review_codes
from treecoder.guidelines.conflicts import links
from treecoder.guidelines.principal import may_come_first, must_come_first
from treecoder.ontology import BUNDLED, Node, Ontology, load_ontology
from treecoder.ontology.lineage import successors
from treecoder.ontology.releases import PREVIOUS
from treecoder.profiles import Profile
from treecoder.questions import Verdict
from treecoder.result import Reason
from treecoder.text import Patient


def invalid_codes(assigned: Sequence[str], ontology: Ontology) -> Iterator[Problem]:
    for code in (code for code in assigned if not ontology.is_billable(code)):
        if node := ontology.get(code):
            why = f"Not billable in release {ontology.release}: it needs more characters.{_expired(code, ontology)}"
            yield Problem(kind="invalid", code=code, description=node.title, reason=why, guideline="I.B.2")
        else:
            nearest = next(iter(successors(code, ontology)), None) or ontology.nearest(code)
            hint = f" The nearest is {nearest.code}." if nearest else ""
            why = f"Not in release {ontology.release}.{hint}{_expired(code, ontology)}"
            yield Problem(kind="invalid", code=code, reason=why)


def _expired(code: str, ontology: Ontology) -> str:
    was_billable = ontology.release == BUNDLED and load_ontology(PREVIOUS).is_billable(code)
    return f" It was billable in {PREVIOUS}: for an earlier encounter, give its date or --release." * was_billable


def placed(assigned: Sequence[str], ontology: Ontology) -> list[Node]:
    """The codes as billable nodes. An invalid one is still others' partner, so its default code stands in."""
    nodes = list(dict.fromkeys(node for node in map(ontology.nearest, assigned) if node and node.category))
    lowest = (node for node in nodes if node.billable or not any(other in node for other in nodes if other is not node))
    return [node.default for node in lowest]


def objections(assigned: Sequence[str], ontology: Ontology, patient: Patient | None) -> Iterator[Problem]:
    """Wherever the guidelines would change these codes."""
    nodes = placed(assigned, ontology)
    sheet = review_codes(nodes, ontology, patient)
    explained = {node.code for node in nodes}
    flagged: set[tuple[str, str]] = set()
    for node in nodes:
        entry = sheet.entries.get(node.code) or sheet.dropped[node.code]
        instead = sheet.successor(node.code)
        explained.add(instead or node.code)
        if node.code not in assigned:
            continue
        if node.code not in sheet.entries:
            yield _problem("conflict", entry, entry.reasons[-1], instead)
            continue
        for reason in entry.reasons:
            # Two codes that each exclude the other are one conflict.
            is_mirror = any(f"{code} " in reason.text and f"{node.code} " in text for code, text in flagged)
            if reason.action == "flagged" and not is_mirror:
                flagged.add((node.code, reason.text))
                yield _problem("conflict", entry, reason)
    for entry in sheet:
        if entry.node.code not in explained:
            yield _problem("missing", entry, entry.reasons[0])


def out_of_sequence(assigned: Sequence[str], ontology: Ontology, profile: Profile) -> Iterator[Problem]:
    """Only the first code is checked: the order of the others is seldom kept, and changes no payment."""
    first = ontology.get(assigned[0]) if assigned else None
    if not (first and first.billable):
        return
    nodes = placed(assigned, ontology)
    reasons = [] if may_come_first(first, profile) else [("It may not come first.", profile.guideline("II", "IV.G"))]
    if not must_come_first(first):
        reasons += [
            (f"{node.code} may only come first.", "I.C.21.c.15")
            for node in nodes
            if must_come_first(node) and may_come_first(node, profile)
        ]
        reasons += [
            (f"It comes first, but {link.note.source} says to code {link.named.code} before it.", "I.A.13")
            for link in links(nodes, "code_first")
            if link.holder is first and may_come_first(link.named, profile)
        ]
    for why, guideline in reasons[:1]:
        yield Problem(kind="conflict", code=first.code, description=first.title, reason=why, guideline=guideline)


def _problem(kind: Kind, entry: Verdict, reason: Reason, instead: str | None = None) -> Problem:
    return Problem(
        kind=kind,
        code=entry.node.code,
        description=entry.node.title,
        instead=instead,
        reason=reason.text,
        guideline=reason.guideline,
    )
