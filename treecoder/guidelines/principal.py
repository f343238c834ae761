"""Sections II and IV.G: which code is the reason for the encounter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from math import log1p

from treecoder.guidelines.conflicts import links
from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import look_up
from treecoder.ontology.references import CodeSet
from treecoder.profiles import INPATIENT, Profile
from treecoder.questions import CHOSEN, Verdict
from treecoder.result import PresentOnAdmission
from treecoder.text import Mention

OFFERED = 5

_ALWAYS = 100.0
"""The acuity of a code that may only come first. It outweighs all else."""
_OBSTETRIC = _LABELLED = _LATE = 20.0
"""The gain for chapter 15 and for the label "principal diagnosis", and the loss for arising after admission."""
_LISTED_FIRST = {"diagnoses": 12, "assessment": 9, "course": 6, "plan": 6, "complaint": 2}
"""The gain for being first in a section's list. In other sections the order says little."""
_PRESENTED = 2.0
_PAST = -4.0


def may_come_first(node: Node, profile: Profile) -> bool:
    """Whether the code can be a principal or first-listed diagnosis, whatever is coded beside it."""
    is_for_visits = look_up("editor-principal", node.code) or look_up("principal", node.code) == ("visit",)
    return acuity(node) is not None and not (profile.is_stay and is_for_visits)


def must_come_first(node: Node) -> bool:
    return acuity(node) == _ALWAYS


def rank_principal(sheet: Worksheet, profile: Profile, is_read: bool = False) -> list[Verdict]:
    """The entries that may come first, likeliest first. Without a note, the codes alone decide, never their order.

    If a capable model has read the note, the one that it chose yields only to what the codes rule out.
    """
    entries = {entry.node: entry for entry in sheet}
    stated = _as_stated(sheet) if any(entry.principal is None for entry in sheet) else {}
    claims = {node: _claim(entry, stated, profile) for node, entry in entries.items()}

    firsts: defaultdict[Node, list[Node]] = defaultdict(list)
    for link in links(list(entries), "code_first"):
        if may_come_first(link.named, profile):
            firsts[link.holder].append(link.named)
    barred = {node for node in firsts if not must_come_first(node)}
    for node in entries:
        firsts[node] += [other for other in entries if other.code in codes] if (codes := _ahead_of(node)) else []

    ranks = dict(claims)
    for node, claim in claims.items():
        for heir in _heirs(node, firsts, {node}):
            if not _arose_in_stay(entries[heir], profile):
                ranks[heir] = max(ranks[heir], claim + 0.1 + claims[heir] / 1000)
    eligible = [node for node in entries if may_come_first(node, profile) and node not in barred]
    chosen = {node for node in eligible if is_read and _is_chosen(entries[node])}
    return [entries[node] for node in sorted(eligible, key=lambda node: (node not in chosen, -ranks[node], node.index))]


def rank_codes(nodes: Iterable[Node], ontology: Ontology) -> list[Node]:
    """`rank_principal` for the codes of a stay that come without a note."""
    sheet = Worksheet(ontology)
    sheet.enter(Verdict(1.0, node) for node in nodes)
    return [entry.node for entry in rank_principal(sheet, INPATIENT)]


def _is_chosen(entry: Verdict) -> bool:
    """Whether a model named it as principal. A partner that a rule added has the same odds, but does not count."""
    return (entry.principal or 0) > CHOSEN / 2 and all(reason.action != "added" for reason in entry.reasons)


def _heirs(node: Node, firsts: dict[Node, list[Node]], seen: set[Node]) -> Iterator[Node]:
    """I.A.13: the codes that must come before this one. They inherit its claim to be principal."""
    for heir in firsts[node]:
        if heir not in seen:
            seen.add(heir)
            yield heir
            yield from _heirs(heir, firsts, seen)


@cache
def _ahead_of(node: Node) -> CodeSet | None:
    terms = look_up("precedence", node.code)
    return CodeSet(" ".join(terms)) if terms else None


@cache
def acuity(node: Node) -> float | None:
    """How apt a condition is to be the reason for a stay, by principal.txt. None if it may not come first."""
    [listed] = look_up("principal", node.code) or ("0",)
    title = node.title.lower()
    if listed == "never" or node.is_manifestation or title.startswith(("adverse effect", "underdosing")):
        return None
    if not listed[-1].isdigit():
        return _ALWAYS if listed == "always" else -1
    if title.endswith(("sequela", "remission")) or "subsequent encounter" in title:
        return min(float(listed), 1)
    return float(listed) + 0.5 * ("acute" in title) - 0.25 * ("unspecified" in title)


def _claim(entry: Verdict, stated: dict[Verdict, float], profile: Profile) -> float:
    """I.C.15.a.1: chapter 15 comes before all others. II: what arose after admission did not occasion it."""
    node = entry.node
    if entry.principal is None:
        likelihood = stated[entry] + profile.acuity_weight * (acuity(node) or 0)
    else:
        likelihood = entry.principal + _ALWAYS * must_come_first(node)
    return likelihood + _OBSTETRIC * ("obstetric" in node.groups) - _LATE * _arose_in_stay(entry, profile)


def came_later(node: Node, poa: PresentOnAdmission | None) -> bool:
    """Whether its onset after admission keeps it from being principal. I.C.15.b.4 excepts a delivery's complication."""
    return poa == "N" and "obstetric" not in node.groups


def _arose_in_stay(entry: Verdict, profile: Profile) -> bool:
    if came_later(entry.node, entry.poa):
        return True
    return profile.is_stay and any(each.says("after admission") for each in entry.mentions)


def _as_stated(sheet: Worksheet) -> dict[Verdict, float]:
    """How strongly the note puts each entry forward."""
    if not sheet.document.text:
        return dict.fromkeys(sheet, 0)
    # A model that quotes nothing still lists the main condition first.
    scores = {entry: entry.probability + (0 if entry.mentions else 3 / (1 + rank)) for rank, entry in enumerate(sheet)}
    places = {entry: min(map(_place, entry.mentions)) for entry in sheet if entry.mentions}
    order = {item: rank for rank, item in enumerate(sorted({place[:2] for place in places.values()}))}
    for rank, entry in enumerate(sorted(places, key=places.__getitem__)):
        mentions = set(entry.mentions)
        scores[entry] += (
            -places[entry][0] / (1 + order[places[entry][:2]])
            + 1 / (1 + rank)
            + _LABELLED * any(mention.is_labelled_principal for mention in mentions)
            + _PRESENTED * any(m.section in ("complaint", "admitting") or m.says("presented") for m in mentions)
            + _PAST * (entry.status == "historical")
            + log1p(len(mentions)) / 2
        )
    return scores


def _place(mention: Mention) -> tuple[int, int, int]:
    """Sorts first for the mention that heads the most authoritative list."""
    worth = 0 if mention.is_background else _LISTED_FIRST.get(mention.section, 1)
    return -worth, mention.sentence_index, mention.start
