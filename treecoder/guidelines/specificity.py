"""Guidelines among the codes of one category: detail, laterality and the episode of care."""

from itertools import combinations, permutations

from treecoder.guidelines.worksheet import Worksheet, sentences
from treecoder.ontology import Node
from treecoder.ontology.specificity import asserted, fork, is_vaguer
from treecoder.questions import Verdict


def _pairs(sheet: Worksheet) -> list[tuple[Verdict, Verdict]]:
    by_category: dict[Node | None, list[Verdict]] = {}
    for entry in sheet:
        by_category.setdefault(entry.node.category, []).append(entry)
    return [pair for kin in by_category.values() for pair in combinations(kin, 2)]


def prefer_specific(sheet: Worksheet) -> None:
    """I.B.2: one condition gets one code, which holds every detail that is documented."""
    for pair in _pairs(sheet):
        for vague, specific in permutations(pair):
            if sheet.holds(*pair) and is_vaguer(vague.node, specific.node):
                _merge(sheet, vague, specific)


def drop_short_names(sheet: Worksheet) -> None:
    """I.B.2: "the hernia" is the umbilical hernia that the note names elsewhere, though their categories differ."""
    names = {entry: {mention.words for mention in entry.mentions} for entry in sheet}
    for vague in (entry for entry in sheet if names[entry] and "unspecified" in entry.node.title.lower()):
        for specific in (entry for entry in sheet if entry.node.block is vague.node.block):
            is_longer = all(any(f" {short}" in full for full in names[specific]) for short in names[vague])
            is_other = is_longer and specific.node.category is not vague.node.category
            if is_other and not sentences(vague) <= sentences(specific):
                sheet.absorb(vague, specific, f"{specific.node.code} is more specific.", "I.B.2")
                break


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
