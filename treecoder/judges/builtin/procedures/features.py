"""The features of one root operation on one body part. Stored weights know each feature by its name."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from treecoder.candidates.procedures.leads import Lead, Reading, loosest
from treecoder.judges.builtin.trees import Row
from treecoder.ontology.pcs import APPROACH, DEVICE, OPERATION, PART, Procedure
from treecoder.text.words import SIDES, SPINAL_LEVELS, Word, normaliser

_AROUND = 4
_LEVELS = frozenset(SPINAL_LEVELS)


class Described(NamedTuple):
    """Numeric features for the trees, and traits for the linear model."""

    row: Row
    traits: list[str]


@cache
def label_concepts(label: str) -> frozenset[str]:
    return normaliser().concepts(label).difference(SIDES)


def share_said(label: str, said: frozenset[str]) -> float:
    own = label_concepts(label)
    return len(own & said) / len(own) if own else 0


class Context:
    """What the whole note says, for the features of any lead."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.document = reading, reading.document
        self.titled, self.diagnosed = self._concepts(reading.titles), self._concepts(reading.diagnoses)
        self.said = self._concepts(range(len(self.document.words)))
        self.title_values = {value for at in reading.titles for value in reading.values[at]}
        self.diagnosis_values = {value for at in reading.diagnoses for value in reading.values[at]}
        self.sides = Counter(SIDES[w.concept] for words in self.document.words for w in words if w.concept in SIDES)
        self.levels = len(_LEVELS & self.titled) or len(_LEVELS & self.diagnosed)
        self._abandoned: dict[str, bool] = {}

    def _concepts(self, sentences: Iterable[int]) -> frozenset[str]:
        return frozenset(word.concept for at in sentences for word in self.document.words[at])

    def is_abandoned(self, value: str) -> bool:
        """Whether the note gives a value up, as it does the laparoscopic approach in an operation converted to open."""
        if value not in self._abandoned:
            hits = (values[value] for values in self.reading.values if value in values)
            self._abandoned[value] = any(hit.mention.says("abandoned") for hit in hits)
        return self._abandoned[value]

    @cached_property
    def _note(self) -> Row:
        names = (hit for at in self.reading.titles for hit in self.reading.hits[at] if hit.term.names)
        return {
            f"kind {self.document.kind}": 1,
            "sentences": len(self.document.sentences),
            "titles": len(self.reading.titles),
            "names in titles": sum(not hit.is_inside for hit in names),
            "levels": self.levels,
        }

    def describe(self, category: Procedure, leads: list[Lead]) -> Described:
        """The features of a category. `leads` come strongest first."""
        lead, reading = leads[0], self.reading
        mention, words = lead.mention, lead.action.words
        first, last = _extent(lead)
        operation, part = category.values[OPERATION], category.values[PART]
        in_titles = [each for each in leads if each.action.sentence in reading.titles]
        where = "title" if lead.action.sentence in reading.titles else mention.section
        named = next((each for each in leads if each.name), None)
        composed = next((each for each in leads if each.site), None)
        sides = self._sides(category, words, first, last)
        row: Row = {
            **self._note,
            **sides,
            **(_of_name(category, named, lead) if named else {}),
            **(_of_pair(category, composed, lead) if composed else {}),
            **{f"cue {cue}": 1 for cue in mention.cues},
            f"section {category.code[0]}": 1,
            f"operation {operation}": 1,
            f"in {where}": 1,
            "strength": reading.strength(lead),
            "place": lead.action.sentence / len(self.document.sentences),
            "sentence": lead.action.sentence,
            "words": len(words),
            "words before": first,
            "sentences with a lead": len({each.action.sentence for each in leads}),
            "sentences with a name": len({each.action.sentence for each in leads if each.name}),
            "sentences with a pair": len({each.action.sentence for each in leads if each.site and each.distance < 5}),
            "named in title": any(each.name and not each.action.is_inside for each in in_titles),
            "paired in title": any(each.site and each.is_near for each in in_titles),
            "part in title": part in self.title_values,
            "part in diagnosis": part in self.diagnosis_values,
            "part said": reading.counts[part],
            "operation in title": operation in self.title_values,
            "operation said": reading.counts[operation],
            "label in sentence": share_said(category.labels[PART], mention.concepts),
            "label in title": share_said(category.labels[PART], self.titled | self.diagnosed),
            "label in note": share_said(category.labels[PART], self.said),
            "label length": len(label_concepts(category.labels[PART])),
            "names in sentence": sum(
                bool(hit.term.names) and not hit.is_inside for hit in reading.hits[lead.action.sentence]
            ),
            "table named": self._is_table_named(category, lead),
            "abandoned": bool(mention.says("abandoned")),
            **self._endings(category, lead),
        }
        table, kind = category.code[:PART], self.document.kind
        how = "name" if lead.name else "pair" if lead.is_near else "far"
        before = [word.form for word in words[max(first - _AROUND, 0) : first]]
        traits = [
            *(f"{table} {part}", table, category.code[:2], operation, f"{table} {part} {where}"),
            *(f"{where} {how} {kind}", f"{where} {operation}", f"{category.code[0]} {kind} {where}"),
            f"{where} {how} {round(reading.strength(lead))}",
            f"{lead.action.wording} > {table} {part}",
            f"{lead.action.wording} > {table} {where == 'title'}",
            f"{lead.action.wording} > {operation}",
            *(f"{name} {where == 'title'}" for name, value in row.items() if value is True),
            *(f"{name} {min(round(value), 3)}" for name, value in row.items() if name.startswith(("name ", "pair "))),
            *(f"{name} {round(row[name] * 2)}" for name in ("label in sentence", "label in title", "label in note")),
            f"{table} device said {min(row['device said'], 3)}",
            f"part said {round(math.log1p(reading.counts[part]))}",
            *(f"cue {cue} {where == 'title'}" for cue in mention.cues),
            *(f"before {form}" for form in before),
            *(f"after {word.form}" for word in words[last + 1 : last + 1 + _AROUND]),
            *(f"{concept} with {table}" for concept in mention.concepts),
            *(f"{concept} at {part}" for concept in mention.concepts),
            *(f"{concept} above {table} {part}" for concept in self.titled | self.diagnosed),
            *(f"{concept} above {table}" for concept in self.titled),
        ]
        if lead.site:
            traits += (f"{lead.site.wording} > {part} {category.code[:2]}", f"{lead.site.wording} as a site")
        return Described(row, traits)

    def _endings(self, category: Procedure, lead: Lead) -> Row:
        """Whether the note names an approach and a device of this category. Mesh makes a repair a supplement."""
        row: Row = {}
        for name, values in _allowed(category).items():
            row[f"{name} in sentence"] = not values.isdisjoint(self.reading.values[lead.action.sentence])
            row[f"{name} in title"] = not values.isdisjoint(self.title_values)
            row[f"{name} said"] = max((self.reading.counts[value] for value in values), default=0)
        return row

    def _is_table_named(self, category: Procedure, lead: Lead) -> bool:
        return any(code[:PART] == category.code[:PART] for name in lead.action.term.names for code in name.codes)

    def _sides(self, category: Procedure, words: list[Word], first: int, last: int) -> Row:
        if not category.side or len(category.twins) < 2:
            return {}
        places = [
            (max(first - at, at - last + 0.5, 0), SIDES[w.concept]) for at, w in enumerate(words) if w.concept in SIDES
        ]
        nearest = [side for distance, side in places if distance <= min(places)[0] + 1]
        row: Row = {"side share": (self.sides[category.side] + 0.5) / (self.sides.total() + 1)}
        row |= {f"is {category.side}": True, "has bilateral": "bilateral" in category.twins}
        said_in = {"phrase": nearest, "title": self.titled, "diagnosis": self.diagnosed, "note": self.sides}
        agreements = {
            where: _agreement(category, {SIDES.get(each, each) for each in said}) for where, said in said_in.items()
        }
        row |= {f"side {agreement} in {where}": True for where, agreement in agreements.items()}
        row[f"side {next((each for each in agreements.values() if each != 'unsaid'), 'unsaid')}"] = True
        return row


@cache
def _allowed(category: Procedure) -> dict[str, frozenset[str]]:
    devices = [device for approach in category.children for device in approach.children]
    return {
        "approach": frozenset(each.values[APPROACH] for each in category.children),
        "device": frozenset(each.values[DEVICE] for each in devices if each.code[DEVICE] != "Z"),
    }


def _agreement(category: Procedure, said: set[str]) -> str:
    """How the sides that are said fit the category's side."""
    said = said & {"left", "right", "bilateral"}
    if "bilateral" in said or len(said) == 2:
        is_own = category.side == "bilateral" or "bilateral" not in category.twins
        return "both" if is_own else "half"
    return "same" if category.side in said else "other" if said else "unsaid"


def _extent(lead: Lead) -> tuple[int, int]:
    hits = [lead.action, lead.site] if lead.site and lead.is_near else [lead.action]
    return min(hit.first for hit in hits), max(hit.last for hit in hits)


def _of_name(category: Procedure, lead: Lead, best: Lead) -> Row:
    """The features of a lead that is a procedure's name. `best` is the category's strongest lead."""
    assert lead.name
    action, rivals = lead.action, list(dict.fromkeys(code[: PART + 1] for code in lead.name.codes))
    return {
        "name source": lead.name.source,
        "name here": action.sentence == best.action.sentence,
        "name rank": rivals.index(lead.code[: PART + 1]),
        "name rivals": len(rivals),
        "name length": len(action.positions),
        "name gap": action.gap,
        "name connector": action.connector / 2,
        "name inside": action.is_inside,
        "name literal": action.is_literal,
        "name as listed": lead.code.startswith(category.code),
    }


def _of_pair(category: Procedure, lead: Lead, best: Lead) -> Row:
    """The features of a lead that pairs a root operation with a body part."""
    assert lead.site
    action, site = lead.action, lead.site
    return {
        "pair here": action.sentence == best.action.sentence,
        "pair distance": lead.distance / 4,
        "pair connector": loosest(action.words, *_extent(lead)) / 2,
        "pair site first": site.first < action.first,
        "pair one word": lead.is_near and action.words[action.first].start == site.words[site.last].start,
        "pair action inside": action.is_inside,
        "pair action named": bool(action.term.names),
        "pair action source": action.term.values.get(category.values[OPERATION], 3),
        "pair action meanings": math.log2(1 + len(action.term.values)),
        "pair site inside": site.is_inside,
        "pair site source": site.term.values[category.values[PART]],
        "pair site meanings": math.log2(len(site.term.values)),
        "pair site length": len(site.positions),
    }
