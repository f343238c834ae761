"""Guidelines among the codes of one category: detail, laterality and the episode of care."""

from itertools import combinations, permutations

from treecoder.guidelines.conflicts import are_distinct, are_joined
from treecoder.guidelines.worksheet import Worksheet, are_opposite, concepts, sentences, words_of
from treecoder.ontology import Node
from treecoder.ontology.specificity import asserted, fork, is_vaguer
from treecoder.questions import Verdict
from treecoder.text.forms import Connector
from treecoder.text.words import SIDES

_Name = tuple[str, frozenset[str]]
"""What a mention calls a condition: the concept at its head, and all its concepts."""

_OTHER_KINDS = frozenset({"lasting status", "encounter", "external cause", "drug effect", "organism"})


def _pairs(sheet: Worksheet) -> list[tuple[Verdict, Verdict]]:
    by_category: dict[Node | None, list[Verdict]] = {}
    for entry in sheet:
        by_category.setdefault(entry.node.category, []).append(entry)
    return [pair for kin in by_category.values() for pair in combinations(kin, 2)]


def prefer_specific(sheet: Worksheet) -> None:
    """I.B.2: one condition gets one code, which holds every detail that is documented."""
    for pair in _pairs(sheet):
        for vague, specific in permutations(pair):
            if (
                sheet.holds(*pair)
                and is_vaguer(vague.node, specific.node)
                and not are_distinct(vague.node, specific.node)
                and ("lasting status" in vague.node.groups or "lasting status" not in specific.node.groups)
                and not _is_other_site(vague, specific)
            ):
                _merge(sheet, vague, specific)


def _is_other_site(vague: Verdict, specific: Verdict) -> bool:
    """I.C.19.b: "unspecified part of body of mandible" names a site of its own, which the angle is no part of."""
    if "trauma" not in vague.node.groups:
        return False
    own = asserted(vague.node).difference(SIDES, *map(asserted, specific.node.path))
    return any(own.intersection(mention.words.split()) for mention in vague.mentions if mention.is_assessed)


def highest_degree(sheet: Worksheet) -> None:
    """I.C.19.d.2, I.C.7.a.4: a burn takes the highest degree at its site, and glaucoma its highest stage."""
    for pair in _pairs(sheet):
        lower, higher = sorted(pair, key=lambda entry: entry.node.index)
        for group, at, guideline in (("burn", 4, "I.C.19.d.2"), ("glaucoma", 7, "I.C.7.a.4")):
            low, high = lower.node.code, higher.node.code
            is_same = group in lower.node.groups and low[:at] + low[at + 1 :] == high[:at] + high[at + 1 :]
            if is_same and high[at : at + 1] in ("1", "2", "3") and sheet.holds(*pair):
                sheet.absorb(lower, higher, f"{high} is the highest degree recorded.", guideline)


def drop_short_names(sheet: Worksheet) -> None:
    """I.B.2: "the hernia" is the umbilical hernia that the note names elsewhere, though their categories differ."""
    names = {entry: _names(entry) for entry in sheet}
    for vague in sheet:
        is_bare = "bare word" in vague.node.groups
        if not names[vague] or not (is_bare or "unspecified" in vague.node.title.lower()):
            continue
        for full in sheet:
            # A bare word may also stand for what only the other's title spells out.
            titled = concepts(full.node.title) if is_bare else frozenset()
            if all(
                short <= titled or any(head == own and short < longer for own, longer in names[full])
                for head, short in names[vague]
            ) and _may_stand_for(vague, full):
                sheet.absorb(vague, full, f"{full.node.code} is more specific.", "I.B.2")
                break


def _names(entry: Verdict) -> set[_Name]:
    names = set()
    for mention in entry.mentions:
        if words := [word for word in words_of(mention) if word.concept not in SIDES]:
            # In "anemia of kidney disease" the head comes before the first preposition.
            ends = (
                at for at, word in enumerate(words) if at and word.connector not in (Connector.NONE, Connector.CAUSES)
            )
            names.add((words[next(ends, 0) - 1].concept, frozenset(word.concept for word in words)))
    return names


def _may_stand_for(vague: Verdict, full: Verdict) -> bool:
    short, longer = vague.node, full.node
    if short.category is longer.category or (short.groups ^ longer.groups) & _OTHER_KINDS or are_opposite(vague, full):
        return False
    if "major event" in short.groups and any(mention.says("new") for mention in vague.mentions):
        return False
    if "bare word" in short.groups:
        return "bare word" not in longer.groups
    if sentences(vague) <= sentences(full) or "lasting status" in short.groups:
        return False
    if are_joined(short, longer, "use_additional") or are_joined(short, longer, "code_first"):
        return False
    if short.block is longer.block:
        return True
    is_own_problem = "full name" in short.groups or any(mention.is_assessed for mention in vague.mentions)
    return not is_own_problem and ("symptom" in short.groups or "symptom" not in longer.groups)


def _merge(sheet: Worksheet, vague: Verdict, specific: Verdict) -> None:
    branch, other = fork(vague.node, specific.node)
    wanted = asserted(specific.node) | (asserted(vague.node) - asserted(branch))
    if "bilateral" in wanted:
        wanted -= {"left", "right"}
    if wanted <= asserted(specific.node) or vague.node.code.endswith(("9", "9A")):
        sheet.absorb(vague, specific, f"{specific.node.code} is more specific.", "I.B.2")
    elif fitting := [leaf for leaf in other.leaves() if wanted <= asserted(leaf)]:
        best = min(fitting, key=lambda leaf: len(asserted(leaf)))
        sheet.derive(
            best,
            [specific, vague],
            f"One code holds the detail of {vague.node.code} and {specific.node.code}.",
            "I.B.2",
        )
    elif not {"left", "right"} <= wanted:
        sheet.absorb(vague, specific, f"{specific.node.code} is more specific.", "I.B.2")


def join_sides(sheet: Worksheet) -> None:
    """I.B.13: left and right are one bilateral code, where there is one."""
    for one, other in [*_pairs(sheet), *((entry, entry) for entry in sheet if "left" not in entry.node.stem.twins)]:
        twins, seventh = one.node.stem.twins, one.node.code[7:]
        sides = (
            {one.node.stem.side, other.node.stem.side}
            if one is not other
            else {s for m in one.mentions for s in m.sides}
        )
        is_both = "bilateral" in twins and ("bilateral" in sides or sides == {"left", "right"})
        if is_both and other.node.stem in twins.values() and other.node.code[7:] == seventh and sheet.holds(one, other):
            both = next(leaf for leaf in twins["bilateral"].leaves() if leaf.code[7:] == seventh)
            sheet.derive(both, list({one: None, other: None}), "Both sides are affected.", "I.B.13")


def one_encounter(sheet: Worksheet) -> None:
    """I.C.19.a: an injury has one 7th character. The default, A, yields to one that the note gives."""
    for pair in _pairs(sheet):
        default, other = sorted(pair, key=lambda entry: entry.node.index)
        is_same = default.node.parent is other.node.parent and "injury" in default.node.groups
        if is_same and default.node.code[7:] == "A" and other.node.code[7:] != "S" and sheet.holds(*pair):
            sheet.absorb(default, other, f"{other.node.code} is the same injury.", "I.C.19.a")
    _match_causes(sheet)


def _match_causes(sheet: Worksheet) -> None:
    """I.C.20.a.2: an external cause takes its injury's 7th character. Place and activity are for the first visit."""
    injuries = sheet.in_group("trauma")
    episodes = {"A" if s in "ABC" else "S" if s == "S" else "D" for s in (entry.node.code[-1] for entry in injuries)}
    if episodes not in ({"D"}, {"S"}):
        return
    [episode] = episodes
    for entry in sheet.in_group("external cause"):
        if "circumstance" in entry.node.groups:
            sheet.drop(entry, "Coded only at the initial encounter.", "I.C.20.b")
        elif entry.node.code[7:] == "A" and (node := sheet.ontology.first_billable(entry.node.code[:7] + episode)):
            sheet.derive(node, [entry], "It takes the 7th character of the injury.", "I.C.20.a.2")
