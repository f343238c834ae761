"""What can be said against a set of ICD-10-CM codes without reading the note."""

import re
from collections.abc import Iterator, Sequence

from treecoder.audit.problems import Kind, Problem
from treecoder.guidelines import review_codes
from treecoder.guidelines.conflicts import links
from treecoder.guidelines.principal import may_come_first, must_come_first
from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import BUNDLED, Node, Ontology, load_ontology
from treecoder.ontology.lineage import successors
from treecoder.ontology.releases import PREVIOUS
from treecoder.profiles import Profile
from treecoder.questions import Verdict
from treecoder.result import Reason
from treecoder.text import Patient

_CITED = re.compile(r"Excludes1 at .*|(?P<outcome>Reported as )?(?P<code>\b[A-Z]\d\w(?:\.\w+)?)")
"""A code in a reason. An Excludes1 note is a quotation, so it is matched whole and kept."""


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


def placed(assigned: Sequence[str], ontology: Ontology) -> dict[Node, str]:
    """Each code's billable node. An invalid code still counts as the others' partner, so its default stands in."""
    nodes = {node: code for code in reversed(assigned) if (node := ontology.nearest(code)) and node.category}
    lowest = (node for node in nodes if node.billable or not any(other in node for other in nodes if other is not node))
    stand_ins = {node.default: nodes[node] for node in reversed(list(lowest))}
    return {node: node.code if node.code in assigned else code for node, code in stand_ins.items()}


def objections(assigned: Sequence[str], ontology: Ontology, patient: Patient | None) -> Iterator[Problem]:
    """Wherever the guidelines would change these codes."""
    nodes = placed(assigned, ontology)
    sheet = review_codes(nodes, ontology, patient)
    written = {node.code: code for node, code in nodes.items()}

    def problem(kind: Kind, entry: Verdict, reason: Reason, instead: str | None = None) -> Problem:
        why = _as_assigned(reason.text, written, sheet, instead)
        code, title = entry.node.code, entry.node.title
        return Problem(kind=kind, code=code, description=title, instead=instead, reason=why, guideline=reason.guideline)

    flagged: set[tuple[str, str]] = set()
    for code in (code for code in written if code in assigned):
        if code not in sheet.entries:
            entry = sheet.dropped[code]
            yield problem("conflict", entry, entry.reasons[-1], _replacement(code, written, sheet))
            continue
        for reason in sheet.entries[code].reasons:
            # Two codes that each exclude the other are one conflict.
            is_mirror = any(f"{other} " in reason.text and f"{code} " in text for other, text in flagged)
            if reason.action == "flagged" and not is_mirror:
                flagged.add((code, reason.text))
                yield problem("conflict", sheet.entries[code], reason)
    explained = {*written, *map(sheet.successor, written)}
    yield from (problem("missing", entry, entry.reasons[0]) for entry in sheet if entry.node.code not in explained)


def _replacement(code: str, written: dict[str, str], sheet: Worksheet) -> str | None:
    """A stand-in is only a guess at what an invalid code meant, so it is never offered."""
    successor = sheet.successor(code)
    return successor if written.get(successor or "", successor) == successor else None


def _as_assigned(reason: str, written: dict[str, str], sheet: Worksheet, instead: str | None) -> str:
    """A rule's reason, with each stand-in or intermediate code traced back to the codes that were assigned."""

    def origins(code: str, seen: frozenset[str]) -> list[str]:
        if code in written:
            return [written[code]]
        sources = (source for source in sheet.sources.get(code, ()) if source not in seen)
        return [origin for source in sources for origin in origins(source, seen | {code})]

    def cited(found: re.Match[str]) -> str:
        if not found["code"]:
            return found[0]
        if found["outcome"] and instead:
            return f"{found['outcome']}{instead}"
        codes = [found["code"]] if found["code"] == instead else origins(found["code"], frozenset())
        return (found["outcome"] or "") + " and ".join(dict.fromkeys(codes)) if codes else found[0]

    return _CITED.sub(cited, reason)


def out_of_sequence(assigned: Sequence[str], ontology: Ontology, profile: Profile) -> Iterator[Problem]:
    """Only the first code is checked: the order of the others is seldom kept, and changes no payment."""
    first = ontology.get(assigned[0]) if assigned else None
    if not (first and first.billable):
        return
    nodes = placed(assigned, ontology)
    reasons = [] if may_come_first(first, profile) else [("It may not come first.", profile.guideline("II", "IV.G"))]
    if not must_come_first(first):
        reasons += [
            (f"{code} may only come first.", "I.C.21.c.15")
            for node, code in nodes.items()
            if must_come_first(node) and may_come_first(node, profile)
        ]
        reasons += [
            (f"It comes first, but its code-first note puts {nodes[link.named]} before it.", "I.A.13")
            for link in links(list(nodes), "code_first")
            if link.holder is first and may_come_first(link.named, profile)
        ]
    for why, guideline in reasons[:1]:
        yield Problem(kind="conflict", code=first.code, description=first.title, reason=why, guideline=guideline)
