"""The ICD-9-CM codes that an ICD-10 code may become, and which of them the note's words favour."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from treecoder.ontology import Node, Ontology
from treecoder.ontology.gems import Gem
from treecoder.ontology.lineage import predecessor
from treecoder.ontology.pcs import APPROACH, OPERATION, PART, Procedure
from treecoder.translation.wording import Wording
from treecoder.wordlists import expand, read_rows

_MOST_OPTIONS = 20
_BOTH_WAYS, _EXACT, _IN_PART = 0.5, 1.0, -1.5
"""Added to a code's score if both GEMs give it, if it is flagged exact, or if it needs other ICD-10 codes too."""
_WORTH_ADDING = 0.1
"""The bonus for each further code of a combination whose whole title the note supports."""
_SLACK = 1.0
"""How much more distant than the nearest stand-in another may be."""
_CHARACTER_COSTS = {PART: 3.0, APPROACH: 1.0}
"""The distance between two procedure codes, for each character in which they differ."""
_OTHER_CHARACTER = 0.5
_REPAIR = "Q"
_LEAVES_OPEN = re.compile(r"unspecified|other|not elsewhere", re.IGNORECASE)


@dataclass(eq=False)
class Offer:
    """The ICD-9-CM options for one ICD-10 code, and the choice among them."""

    source: Node
    wording: Wording
    scenarios: list[list[list[Node]]] = field(default_factory=list)
    """The ways to translate it. The chosen one gives a code from each of its lists."""
    rivals: list[Node] = field(default_factory=list)
    """Codes that may replace the choice from a scenario's first list, if the note supports their whole title."""
    leanings: dict[Node, float] = field(default_factory=dict)
    """How much the GEMs favour each code."""
    is_settled: bool = False
    """Whether a convention matched the note's own words, so that no rival may replace its code."""
    picks: Mapping[Node, float] = field(default_factory=dict)
    """The judge's probability for each option that it picked."""
    chosen: list[Node] = field(default_factory=list)
    """Empty if ICD-9-CM has no equivalent."""

    @property
    def options(self) -> tuple[Node, ...]:
        """The codes to show a judge. Empty if there is nothing to choose."""
        offered = {*self.rivals, *(node for scenario in self.scenarios for listed in scenario for node in listed)}
        if len(offered) <= min(map(len, self.scenarios), default=0):
            return ()
        best = sorted(offered, key=self._rank)[:_MOST_OPTIONS]
        return tuple(sorted({*best, *self.chosen}, key=lambda node: node.index))

    def choose(self, picks: Mapping[Node, float]) -> None:
        """Set `chosen`. The judge's `picks` come first, and the note's words decide what those leave open."""

        def worth(chosen: list[Node]) -> tuple[float, float]:
            rest = (self.wording.fit(node).unsaid for node in chosen[1:])
            borne_out = sum(-len(unsaid) or _WORTH_ADDING for unsaid in rest)
            return sum(picks.get(node, -0.01) for node in chosen) if picks else 0, borne_out - self._rank(chosen[0])[0]

        self.picks = picks
        self.chosen = max(map(self._within, self.scenarios), key=worth, default=[])

    def _within(self, scenario: list[list[Node]]) -> list[Node]:
        """The best code from each of a scenario's lists."""
        chosen = []
        for at, listed in enumerate(scenario):
            rivals = [] if at else [node for node in self.rivals if not any(node in each for each in scenario)]
            if picked := [node for node in (*listed, *rivals) if node in self.picks]:
                chosen.append(max(picked, key=self.picks.__getitem__))
            else:
                best = min(listed, key=self._rank)
                better = [] if self.is_settled else [node for node in rivals if self.wording.says_more(node, best)]
                chosen.append(min(better, key=self._rank, default=best))
        return chosen

    def _rank(self, node: Node) -> tuple[float, int]:
        """Sorts the best fit first. A tie goes to the later code, since an unspecified one ends in 9."""
        return -round(self.wording.fit(node).score + self.leanings.get(node, 0), 3), -node.index


class Volume:
    """Diagnoses or procedures: their ICD-9-CM tree and their GEMs."""

    def __init__(self, tree: Ontology, gem: Gem) -> None:
        self.tree, self.gem = tree, gem

    def offer(self, source: Node, wording: Wording) -> Offer:
        """The options for an ICD-10 code, with the choice that the note's words alone make."""
        offer = Offer(source, wording)
        rivals = self._add_gem_rows(offer) + self._apply_convention(offer)
        offer.choose({})
        if chosen := offer.chosen:
            rivals += (node for node in _relatives(chosen[0], source) if wording.says_more(node, chosen[0]))
            offer.rivals = [node for node in dict.fromkeys(rivals) if node not in chosen]
            offer.choose({})
        return offer

    def _add_gem_rows(self, offer: Offer) -> list[Node]:
        """Fill in the offer's scenarios and leanings. Gives the codes of the backward GEM, as possible rivals."""
        rivals = []
        for code, distance in self._stand_ins(offer.source).items():
            forward = [[self._nodes(listed) for listed in scenario] for scenario in self.gem.scenarios(code)]
            backward = self._nodes(self.gem.sources(code))
            in_part = [] if forward else self._nodes(whole for whole, _ in self.gem.combinations(code))
            if not (forward or self.gem.has_no_equivalent(code)):
                forward = [[backward + in_part]]
            offer.scenarios += filter(all, forward)
            rivals += backward
            exact = self._nodes(self.gem.exact(code))
            for node in (node for scenario in forward for listed in scenario for node in listed):
                leaning = _EXACT * (node in exact) + (_BOTH_WAYS if node in backward else _IN_PART * (node in in_part))
                offer.leanings[node] = max(leaning - distance, offer.leanings.get(node, leaning - distance))
        return rivals

    def _apply_convention(self, offer: Offer) -> list[Node]:
        """Replace the scenarios by the first convention that applies. Gives the displaced codes, as possible rivals."""
        for rule in _conventions(offer.source):
            ruled = [self._nodes(listed.split()) for listed in rule.targets]
            if all(ruled) and (not rule.phrases or any(map(offer.wording.says, rule.phrases))):
                displaced = [node for scenario in offer.scenarios for node in scenario[0]]
                offer.scenarios, offer.is_settled = [ruled] if ruled else [], bool(rule.phrases)
                return displaced
        return []

    def _stand_ins(self, source: Node) -> dict[str, float]:
        """The mapped ICD-10 codes to use for this one, each with its distance.

        The GEMs date from 2018, so a newer code has no rows of its own.
        """
        found = (_near_procedures if isinstance(source, Procedure) else _near_diagnoses)(source, self.gem)
        nearest = min(found.values(), default=0)
        return {code: distance for code, distance in found.items() if distance <= nearest + _SLACK}

    def combinations(self, offers: Sequence[Offer]) -> dict[Node, list[Offer]]:
        """Each ICD-9-CM code that covers several of these offers at once, with those offers.

        It is added to their rivals.
        """
        by_code = {offer.source.code.replace(".", ""): offer for offer in offers if offer.chosen}
        found: dict[Node, list[Offer]] = {}
        for whole, scenario in (each for code in by_code for each in self.gem.combinations(code)):
            members = {next((code for code in listed if code in by_code), "") for listed in scenario}
            if "" not in members and len(members) == len(scenario):
                found |= {node: [by_code[code] for code in sorted(members)] for node in self._nodes([whole])}
        for node, own in found.items():
            for offer in own:
                offer.rivals.append(node)
        return found

    def _nodes(self, codes: Iterable[str]) -> list[Node]:
        """The billable nodes for these codes. A GEM may name codes that the titles lack."""
        return [node for node in map(self.tree.get, dict.fromkeys(codes)) if node and node.billable]


def _relatives(node: Node, source: Node) -> Iterable[Node]:
    """The codes that more detail may lead to: the whole category if a title leaves something open, else the
    subcategory.
    """
    if isinstance(source, Procedure) or _LEAVES_OPEN.search(f"{source.title} {node.title}"):
        return node.path[1].leaves()
    return node.path[2].leaves() if len(node.path) > 2 else ()


def _near_diagnoses(source: Node, gem: Gem) -> dict[str, float]:
    """Stand-ins for a diagnosis: itself, the code that it was split from, or the nearest "other" or "unspecified"
    codes.
    """
    own = source.code.replace(".", "")
    code = own if own in gem else predecessor(source.code).replace(".", "")
    for length in range(len(code), 2, -1):
        if code[:length] in gem:
            return {code[:length]: 0}
        if found := [each for each in gem.starting(code[:length]) if each[6:] in ("", code[6:] or "A")]:
            plainest = "90" if "nspecified" in source.title else "8"
            rests = ((each, each[length:6].strip("X")) for each in found)
            return {each: 2 * bool(rest.strip("089")) + 0.5 * (rest[:1] not in plainest) for each, rest in rests}
    return {}


def _near_procedures(source: Node, gem: Gem) -> dict[str, float]:
    """Stand-ins for a procedure: itself, the mapped codes of its table, or the repairs of its body system.

    The backward GEM, which may be the only one added, reaches only some codes.
    """
    code = source.code
    if gem.scenarios(code) or gem.has_no_equivalent(code):
        return {code: 0}
    return {
        other: sum(_CHARACTER_COSTS.get(at, _OTHER_CHARACTER) for at in range(len(code)) if code[at] != other[at])
        for other in gem.starting(code[:PART]) or gem.starting(code[:OPERATION] + _REPAIR)
    }


class _Convention(NamedTuple):
    """A line of diagnoses.txt or procedures.txt: the `targets` for some ICD-10 codes, if the note has one of the
    `phrases`.
    """

    sources: re.Pattern[str]
    phrases: tuple[str, ...]
    targets: tuple[str, ...]


@cache
def _table(of_procedures: bool) -> list[_Convention]:
    rules = []
    for targets, rest in read_rows(f"translation/{'procedures' if of_procedures else 'diagnoses'}.txt"):
        sources, _, phrases = rest.partition(" if ")
        pattern = "|".join(expand(sources.replace(" ", ";"))).replace(".", r"\.").replace("?", ".")
        lists = () if targets == "-" else tuple(targets.split("+"))
        rules.append(_Convention(re.compile(pattern), tuple(expand(phrases)), lists))
    return rules


@lru_cache(maxsize=1 << 12)
def _conventions(node: Node) -> list[_Convention]:
    return [rule for rule in _table(isinstance(node, Procedure)) if rule.sources.match(node.code)]
