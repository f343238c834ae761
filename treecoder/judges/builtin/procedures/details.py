"""What a note says for each approach, device and qualifier that a category allows."""

import re
from collections.abc import Iterator

from treecoder.candidates.procedures.leads import Lead
from treecoder.judges.builtin.procedures.features import Context, Described, label_concepts, share_said
from treecoder.judges.builtin.trees import Row
from treecoder.ontology.pcs import APPROACH, DEVICE, OPERATION, PART, QUALIFIER, Procedure

_AXES = {APPROACH: "approach", DEVICE: "device", QUALIFIER: "qualifier"}
_NEARBY = 2
_VENTILATION = "5A19"
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_DURATION = re.compile(
    rf"\b(\d+|{'|'.join(_NUMBERS)})[ -]?(?:(days?|d)|hours?|hrs?|h)\b(?! (?:later|after|ago|prior|old))"
)


def describe_codes(context: Context, category: Procedure, leads: list[Lead]) -> Iterator[tuple[Procedure, Described]]:
    """The features of each of the category's codes. `leads` come strongest first."""
    lead, table = leads[0], category.code[:PART]
    listed = [code for each in leads if each.name for code in each.name.codes if code[:PART] == table][:12]
    own = next((each.code for each in leads if each.code), "")
    values: dict[tuple[int, str], Described] = {}
    codes = [code for code in category.leaves() if not _assumes_qualifier(context, code, own)]
    if category.code == _VENTILATION and (hours := _hours(lead)):
        codes = [code for code in codes if _lasts(code.labels[APPROACH], hours)] or codes
    for code in codes:
        ending = code.code[APPROACH:]
        row: Row = {
            "codes": len(codes),
            "listed first": own[APPROACH:] == ending,
            "listed": any(each[APPROACH:] == ending for each in listed),
            "has name": len(own) > QUALIFIER,
            "is default": code is category.default,
            f"kind {context.document.kind}": 1,
        }
        traits = [f"{table} {ending}", f"{table} {category.values[PART]} {ending}", f"{lead.action.wording} > {ending}"]
        traits += (name for name in ("listed first", "listed") if row[name])
        for axis in _AXES:
            if (key := (axis, code.code[axis])) not in values:
                values[key] = _describe_value(context, code, axis, leads, own, listed)
            row |= values[key].row
            traits += values[key].traits
        yield code, Described(row, traits)


def _describe_value(
    context: Context, code: Procedure, axis: int, leads: list[Lead], own: str, listed: list[str]
) -> Described:
    """The features of one character of a code.

    `own` is the code that the strongest name gives, and `listed` all that names give.
    """
    reading, lead, value, label = context.reading, leads[0], code.values[axis], code.labels[axis]
    at, character = lead.action.sentence, code.code[axis]
    hit = reading.values[at].get(value)
    nearby = {near for each in leads[:8] for near in range(each.action.sentence, each.action.sentence + _NEARBY + 1)}
    row: Row = {
        "in sentence": bool(hit),
        "distance": Lead(lead.action, hit).distance if hit else 20,
        "inside": bool(hit and hit.is_inside),
        "length": len(hit.positions) if hit else 0,
        "in title": value in context.title_values,
        "nearby": sum(value in reading.values[near] for near in nearby if near < len(reading.values)),
        "said": reading.counts[value],
        "label in sentence": share_said(label, lead.mention.concepts),
        "label in note": share_said(label, context.said),
        "label length": len(label_concepts(label)),
        "listed first": own[axis : axis + 1] == character,
        "listed": any(each[axis : axis + 1] == character for each in listed),
        "none": character == "Z",
        "abandoned": context.is_abandoned(value),
        f"is {character}": axis == APPROACH or character == "X",
    }
    name, said = _AXES[axis], min(reading.counts[value], 4)
    traits = [
        *(f"{name} {feature}" for feature, is_so in row.items() if is_so is True),
        *(f"{value} {feature}" for feature in ("in sentence", "in title") if row[feature]),
        *(f"{value} said {said}", f"{name} said {said}", f"{code.code[:PART]} {name} {character} said {said > 0}"),
        *(f"{code.values[OPERATION]} {name} {value}", f"{code.code[:2]} {name} {value}"),
        *(f"{concept} with {name} {value}" for concept in lead.mention.concepts),
        *(f"{concept} above {name} {value}" for concept in context.titled),
    ]
    return Described({f"{name} {feature}": number for feature, number in row.items()}, traits)


def _assumes_qualifier(context: Context, code: Procedure, own: str) -> bool:
    """Whether it has a qualifier that could be left out, and that neither the note nor the procedure's name gives."""
    is_given = code.code[QUALIFIER] in ("Z", own[QUALIFIER:]) or context.reading.counts[code.values[QUALIFIER]]
    return not is_given and code.path[DEVICE].children[-1].code[QUALIFIER] == "Z"


def _hours(lead: Lead) -> int | None:
    """The duration nearest to the lead in its sentence, in hours."""
    mention = lead.action.mention
    found = _DURATION.finditer(mention.document.lower, mention.sentence.start, mention.sentence.end)
    said = min(found, key=lambda each: max(each.start() - mention.end, mention.start - each.end()), default=None)
    return said and (int(said[1]) if said[1].isdigit() else _NUMBERS.index(said[1]) + 1) * (24 if said[2] else 1)


def _lasts(label: str, hours: int) -> bool:
    """Whether the hours fit a label such as "Less than 24", "24-96" or "Greater than 96"."""
    limits = [int(each) for each in re.findall(r"\d+", label)]
    if len(limits) != 1:
        return bool(limits) and limits[0] <= hours <= limits[-1]
    return hours < limits[0] if label.startswith("Less") else hours > limits[0]
