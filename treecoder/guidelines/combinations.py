"""The rules that are rows of a table: combination codes, partners, and codes that another one includes."""

from functools import cache
from typing import NamedTuple

from treecoder.guidelines.conflicts import are_distinct
from treecoder.guidelines.rows import Part
from treecoder.guidelines.worksheet import Worksheet, are_opposite, sentences, words_of
from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import table
from treecoder.ontology.references import CodeSet
from treecoder.questions import Verdict


class _Combination(NamedTuple):
    guideline: str
    parts: list[Part]
    needs_link: bool
    results: list[str]


@cache
def _combinations() -> list[_Combination]:
    rows = []
    for guideline, rule in table("combinations"):
        given, _, results = rule.partition(" -> ")
        parts = [Part.of(part) for part in given.replace(" ~ ", " + ").split(" + ")]
        rows.append(_Combination(guideline, parts, " ~ " in given, results.split()))
    return rows


@cache
def _rows_opened_by(code: str) -> list[int]:
    return [index for index, row in enumerate(_combinations()) if code in row.parts[0].codes]


def combine(sheet: Worksheet) -> None:
    """I.A.15, I.B.7, I.B.9: the rows of combinations.txt, in order."""
    done = -1
    while waiting := [index for code in sheet.entries for index in _rows_opened_by(code) if index > done]:
        done = min(waiting)
        _apply(_combinations()[done], sheet)


def _apply(row: _Combination, sheet: Worksheet) -> None:
    firsts = row.parts[0].on(sheet)
    replaced: list[Verdict] = []
    kept: list[Verdict] = []
    for part in row.parts[1:] if firsts else ():
        found = part.on(sheet)
        if part.mark != "!":
            found = [entry for entry in found if entry not in firsts and _are_related(firsts, entry, row)]
        if bool(found) == (part.mark == "!"):
            return
        (kept if part.mark == "[" else replaced).extend(found)
    stays = row.parts[0].mark == "["
    for first in sorted(firsts, key=lambda entry: -entry.probability)[: 1 if stays else None]:
        nodes = (_result(written, first.node, sheet.ontology) for written in row.results)
        if node := next(filter(None, nodes), None):
            sources = " with ".join(dict.fromkeys(entry.node.code for entry in [first, *replaced, *kept]))
            if replaced or kept:
                why = f"The classification joins {sources}."
            else:
                why = f"{sources} needs this code beside it." if stays else f"The note says more of {sources}."
            gone = list(filter(sheet.holds, replaced if stays else [first, *replaced]))
            sheet.derive(node, gone, why, row.guideline, [first, *kept] if stays else kept)


def _result(written: str, first: Node, ontology: Ontology) -> Node | None:
    """A row's result, completed from its first code."""
    code = first.code[:3] + written if written[0] == "." else written
    if code.endswith("*"):
        code = code[:-1] + first.code[len(code) - 1 :]
    elif code.endswith("-") and (stem := ontology.get(code)):
        leaves = stem.twins.get(first.side, stem).leaves()
        return next((leaf for leaf in leaves if leaf.code[7:] == first.code[7:]), None)
    return ontology.assigned(code) if code == written else ontology.first_billable(code)


def _are_related(firsts: list[Verdict], other: Verdict, row: _Combination) -> bool:
    """I.A.15: a link is presumed unless the note denies it. Some rows need the note to make it."""
    if row.needs_link:
        return any(sentences(first) & sentences(other) for first in firsts)
    causes = firsts[0].node.groups & {"hypertension", "diabetes"}
    return not any(mention.says(f"unrelated to {cause}") for cause in causes for mention in other.mentions)


@cache
def _inclusions(name: str) -> list[tuple[str, Part, Part]]:
    rows = ((guideline, *rule.split(" > ")) for guideline, rule in table(name))
    return [(guideline, Part.of(winners), Part.of(losers)) for guideline, winners, losers in rows]


@cache
def _outranking(name: str, code: str) -> list[tuple[str, Part, Part]]:
    """The rows of a table in which this code gives way."""
    return [row for row in _inclusions(name) if code in row[2].codes]


def _includer(name: str, entry: Verdict, sheet: Worksheet) -> tuple[Verdict, str] | None:
    for guideline, winners, losers in _outranking(name, entry.node.code):
        for winner in winners.on(sheet) if losers.fits(entry, sheet) else ():
            if winner is entry or are_opposite(winner, entry):
                continue
            # A combination code, or a chapter's own guideline, outranks a note in the tabular list.
            if guideline not in ("I.B.2", "I.B.5") or not _are_two_conditions(winner, entry):
                return winner, guideline
    return None


def _are_two_conditions(winner: Verdict, loser: Verdict) -> bool:
    """I.A.12.b: an Excludes2 pair stays, unless the note only uses one to describe the other."""
    if not are_distinct(winner.node, loser.node):
        return False
    said = {word.concept for mention in winner.mentions for word in words_of(mention)}
    described = sentences(winner)
    return not loser.mentions or any(
        mention.is_listed
        and mention.sentence_index not in described
        and any(word.concept not in said for word in words_of(mention))
        and (mention.is_assessed or "symptom" not in loser.node.groups)
        for mention in loser.mentions
    )


def drop_barred(sheet: Worksheet) -> None:
    """The rows of barred.txt: a code that is true of the patient, but not for this record."""
    for entry in sheet:
        for guideline, winners, losers in _outranking("barred", entry.node.code):
            if sheet.holds(entry) and losers.fits(entry, sheet) and (found := winners.on(sheet)):
                is_alone = found[0] is entry
                why = "These words do not document it." if is_alone else f"Not coded with {found[0].node.code}."
                sheet.drop(entry, why, guideline)


def drop_included(sheet: Worksheet) -> None:
    """The rows of included.txt: a code that another code on the sheet already says."""
    for entry in sheet:
        if found := _includer("included", entry, sheet):
            sheet.absorb(entry, found[0], f"{found[0].node.code} covers it.", found[1])


def drop_integral_symptoms(sheet: Worksheet) -> None:
    """I.B.4, I.B.5: a symptom is not coded beside a diagnosis that routinely causes it, or is said to."""
    for entry in sheet:
        if (found := _includer("symptoms", entry, sheet)) and not _is_unexplained(entry):
            sheet.drop(entry, f"Routinely part of {found[0].node.code}.", found[1])
        elif "everyday symptom" in entry.node.groups and (cause := _stated_cause(entry, sheet)):
            sheet.drop(entry, f"The note explains it by {cause.node.code}.", "I.B.4")


def _is_unexplained(symptom: Verdict) -> bool:
    return any(mention.is_assessed and mention.says("unexplained") for mention in symptom.mentions)


def _stated_cause(symptom: Verdict, sheet: Worksheet) -> Verdict | None:
    links = [link for mention in symptom.mentions if (link := mention.says("explained"))]
    reached = {offset for link in links for offset in range(link.start() + 1, link.end() + 1)}
    for entry in sheet if reached else ():
        is_diagnosis = not entry.node.groups & {"symptom", "lasting status", "external cause", "drug effect"}
        if is_diagnosis and any(mention.start in reached for mention in entry.mentions):
            return entry
    return None


def observe_after_accident(sheet: Worksheet) -> None:
    """I.C.20.a.6, I.C.21.c.6: an external cause never stands alone. With no injury, the visit was to look for one."""
    accidents = sheet.having(CodeSet("V00-X58"))
    is_alone = all(entry.node.groups & {"external cause", "lasting status"} for entry in sheet)
    if accidents and accidents[0].mentions and is_alone and accidents[0].node.code.endswith("A"):
        node = sheet.ontology.first_billable("Z04.1" if accidents[0].node.code[0] == "V" else "Z04.3")
        if node:
            sheet.derive(node, [], "Examined after an accident, with no injury found.", "I.C.21.c.6", accidents[:1])


def one_type_of_diabetes(sheet: Worksheet) -> None:
    """I.C.4.a.2: type 2 is only the default, so it yields to a type that the note names."""
    named = next((entry for entry in sheet.in_group("diabetes") if not entry.node.code.startswith("E11")), None)
    for entry in sheet.having(CodeSet("E11")) if named else ():
        says_type_2 = any(mention.says("type 2") for mention in entry.mentions)
        if (
            named
            and entry.mentions
            and not says_type_2
            and (node := sheet.ontology.first_billable(named.node.code[:3] + entry.node.code[3:]))
        ):
            sheet.derive(node, [entry], "The note names the type of diabetes.", "I.C.4.a.2")
