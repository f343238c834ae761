"""Decides which of the categories that a note suggests were done, and picks a code in each."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from treecoder.candidates.network import probability
from treecoder.candidates.procedures.leads import Lead, Reading
from treecoder.judges.builtin.procedures.details import describe_codes
from treecoder.judges.builtin.procedures.features import Context, Described
from treecoder.judges.builtin.procedures.weights import Scorer
from treecoder.judges.builtin.trees import Row
from treecoder.ontology.pcs import DEVICE, OPERATION, PART, Procedure
from treecoder.profiles import Profile
from treecoder.result import Status
from treecoder.text import Mention

_ABSENT = -9.0
_LEAST_BY_TRAITS = -5.5
"""A category that the linear model puts below these log-odds is not shown to the trees."""
_MOST_LEADS = 12
_CORONARY_BYPASSES = ("0210", "0211", "0212", "0213")


class Offer(NamedTuple):
    """A category that the note suggests, with its features."""

    category: Procedure
    leads: list[Lead]
    """The strongest first."""
    described: Described


class Offers:
    """The categories that a note suggests."""

    def __init__(self, reading: Reading, profile: Profile) -> None:
        self.context = context = Context(reading)
        self.offers: list[Offer] = []
        self.barred: list[Lead] = []
        """The leads of named procedures that the note says were not done in this encounter. They get no offer."""
        status = cache(lambda action: status_of(action.mention) if profile.follows_guidelines else "present")
        for category, found in reading.leads.items():
            leads = [each for each in found if status(each.action) == "present"]
            if leads:
                self.offers.append(Offer(category, leads[:_MOST_LEADS], context.describe(category, leads)))
            elif _plainly_names(found[0], category):
                self.barred.append(found[0])

    def listed_items(self) -> set[int]:
        """The sentences in a summary's list of procedures.

        A report has none, since its title also lists uncoded steps.
        """
        document = self.context.document
        titles = () if document.kind in ("operative", "radiology") else self.context.reading.titles
        return {at for at in titles if document.sentences[at].section == "procedures"}

    def rows(self, scores: Sequence[float]) -> Iterator[tuple[int, Row]]:
        """The index and features of each likely offer, including how its linear score compares with its rivals'."""
        ranked = sorted(
            (at for at, score in enumerate(scores) if score >= _LEAST_BY_TRAITS), key=lambda at: -scores[at]
        )
        groups = {at: _groups(self.offers[at]) for at in ranked}
        members: dict[tuple[str, object], list[int]] = {}
        for at in ranked:
            for group in groups[at].items():
                members.setdefault(group, []).append(at)
        expected = float(probability(np.array(scores)).sum())
        for at in ranked:
            row = self.offers[at].described.row | {"traits": scores[at], "expected": expected}
            for name, key in groups[at].items():
                alike = members[name, key]
                best = next((scores[other] for other in alike[:2] if other != at), _ABSENT)
                row |= {f"best of {name}": best, f"ahead in {name}": scores[at] - best}
            yield at, row

    def code_of(self, offer: Offer, scorer: Scorer) -> Procedure:
        """The category's likeliest code."""
        codes, described = zip(*describe_codes(self.context, offer.category, offer.leads), strict=True)
        rows = code_rows(described, [scorer.by_traits(each.traits) for each in described])
        return cast(Procedure, codes[int(scorer.log_odds(rows).argmax())])

    def arterial_grafts(self, offer: Offer, code: Procedure) -> list[Lead]:
        """The leads for further grafts of a coronary bypass, which has a code for each kind of graft (B3.6c)."""
        if offer.category.code not in _CORONARY_BYPASSES:
            return []
        leads = (lead for each in self.offers if each.category.code == _CORONARY_BYPASSES[0] for lead in each.leads)
        named = (lead for lead in leads if lead.name and lead.name.codes == (lead.code,) and lead.action.gap <= 1)
        return [lead for lead in named if lead.code != code.code and lead.code[DEVICE : DEVICE + 1] in ("Z", "A")]


def _plainly_names(lead: Lead, category: Procedure) -> bool:
    """Whether the lead is a whole name, said without a gap, whose likeliest code is in this category."""
    is_first_choice = bool(lead.name and lead.code == lead.name.codes[0] and lead.code.startswith(category.code))
    return is_first_choice and not (lead.action.is_inside or lead.action.gap)


def code_rows(described: Sequence[Described], scores: Sequence[float]) -> list[Row]:
    """The features of each code of a category, with its linear score and its lead over the best other code."""
    best, second, *_ = sorted([*scores, _ABSENT], reverse=True)
    return [
        each.row | {"traits": score, "ahead": score - (second if score == best else best)}
        for each, score in zip(described, scores, strict=True)
    ]


def _groups(offer: Offer) -> dict[str, object]:
    """For each way in which offers can be rivals, the key that this one's rivals share."""
    category, lead = offer.category, offer.leads[0]
    return {
        "note": None,
        "section": category.code[0],
        "system": category.code[:2],
        "table": category.code[:PART],
        "operation": category.values[OPERATION],
        "part": (category.values[PART], category.side),
        "sides": (category.code[:PART], category.values[PART]),
        "sentence": lead.action.sentence,
        "action": (lead.action.sentence, lead.action.last),
        "name": (lead.action, lead.name),
        "site": (lead.site.sentence, lead.site.last) if lead.site else category,
    }


class Taken:
    """The offers accepted so far. They must be given likeliest first."""

    def __init__(self) -> None:
        self._categories: set[Procedure] = set()
        self._words: set[tuple[object, ...]] = set()
        self._places: dict[tuple[object, ...], Mention] = {}

    def admits(self, offer: Offer) -> bool:
        """Accept an offer, unless an accepted one has used its words, or it and a bilateral twin would overlap."""
        words, place = [(lead.action, lead.name, lead.site) for lead in offer.leads], offer.leads[0].mention
        if twins := self._categories.intersection(offer.category.twins.values()):
            if any(each.side == "bilateral" for each in (*twins, offer.category)):
                return False
        elif words[0] in self._words or any(self._places[each].overlaps(place) for each in self._places.keys() & words):
            return False
        self._categories.add(offer.category)
        self._words.update(words)
        self._places[words[0]] = place
        return True


def status_of(mention: Mention) -> Status:
    """The status of a procedure's mention.

    Only clear cases are not "present": the model weighs the rest, such as "status post".
    """
    is_title = mention.section == "procedures"
    if "negated" in mention.cues or mention.says("forgone"):
        return "negated"
    if mention.assertion.experiencer == "relative" and not is_title:
        return "family"
    is_supposed = "hypothetical" in mention.cues and not mention.says("screening")
    if mention.says("foreseen") or (not is_title and (is_supposed or "planned" in mention.cues)):
        return "uncertain"
    is_earlier = mention.says("dated earlier") or (mention.says("earlier") and not is_title)
    return "historical" if is_earlier or mention.section == "past" or "history" in mention.cues else "present"
