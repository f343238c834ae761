"""ICD-9-CM's rules for codes that are reported together. Each rule changes the offers' `chosen` codes in place."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add

from treecoder.ontology import Node, Ontology
from treecoder.translation.offers import Offer

_DIABETES = re.compile(r"(?:249|250)\.\d\d")
_UNCONTROLLED = re.compile(r"249\.\d1|250\.\d[23]")
_OBSTETRIC = re.compile(r"6[4-7]\d\.\d\d")
_DELIVERY = re.compile(r"childbirth$|labor and delivery")
_POSTPARTUM = re.compile(r"postpartum|puerper|following delivery", re.IGNORECASE)
_COVERED = {
    r"995\.91": r"995\.92",  # severe sepsis is sepsis
    r"250\.0\d": r"250\.[1-9]\d",
    r"249\.0\d": r"249\.[1-9]\d",
    r"995\.2[09]": r"(?!995\.2)\d.*",  # an adverse effect is coded by its nature, if that is known
    r"401\.\d": r"40[2-5]\..*",
}
"""Patterns for a code, and for the codes that make it redundant."""


def combine(combinations: Mapping[Node, Sequence[Offer]]) -> None:
    """Replace several codes by their combination, if the judge picked it or it fits as well as the worst of them."""

    def margin(whole: Node) -> float:
        members = combinations[whole]
        if any(member.picks for member in members):
            return max(member.picks.get(whole, -1) for member in members)
        wording = reduce(add, (member.wording for member in members))
        return wording.fit(whole).score - min(wording.fit(member.chosen[0]).score for member in members)

    margins = {whole: margin(whole) for whole in combinations}
    taken: set[Offer] = set()
    for whole in sorted(margins, key=lambda whole: (-len(combinations[whole]), -margins[whole])):
        if margins[whole] >= 0 and taken.isdisjoint(combinations[whole]):
            taken.update(combinations[whole])
            for member in combinations[whole]:
                member.chosen[0] = whole


def settle_fifth_digits(offers: Sequence[Offer], tree: Ontology) -> None:
    """Set the fifth digits that depend on the whole encounter: uncontrolled diabetes, and the obstetric episode."""
    codes = [node.code for offer in offers for node in offer.chosen]
    is_uncontrolled = any(map(_UNCONTROLLED.fullmatch, codes))
    is_delivery = any(code.startswith("V27") for code in codes)

    def digits(code: str, offer: Offer) -> str:
        if is_uncontrolled and _DIABETES.fullmatch(code):
            return "1" if code.startswith("249") else "23"[int(code[-1]) % 2]
        if not _OBSTETRIC.fullmatch(code) or offer.picks:
            return ""
        is_after = _POSTPARTUM.search(offer.source.title)
        if is_delivery or _DELIVERY.search(offer.source.title) or offer.wording.says("delivered"):
            return "21" if is_after else "12"
        return "4" if is_after else "3"

    for offer in offers:
        offer.chosen = [
            tree.first_billable(*(node.code[:-1] + digit for digit in digits(node.code, offer))) or node
            for node in offer.chosen
        ]


def drop_covered(offers: Sequence[Offer]) -> dict[Node, Node]:
    """Remove each redundant code, and give it with the code that covers it.

    An offer left empty takes the covering code.
    """
    nodes = [node for offer in offers for node in offer.chosen]
    covered = {
        node: other
        for pattern, covering in _COVERED.items()
        for node in nodes
        if re.fullmatch(pattern, node.code)
        for other in reversed(nodes)
        if re.fullmatch(covering, other.code)
    }
    for offer in offers:
        offer.chosen = [node for node in offer.chosen if node not in covered] or [covered[n] for n in offer.chosen]
    return covered
