"""The rules that are rows of a table: combination codes, partners, and codes that another one includes."""

from functools import cache
from typing import NamedTuple

from treecoder.guidelines.worksheet import Worksheet, sentences
from treecoder.ontology.code_tables import table
from treecoder.ontology.references import CodeSet
from treecoder.questions import Verdict


class _Part(NamedTuple):
    codes: CodeSet
    mark: str
    """`[` if the code stays, `!` if it must be absent."""
    words: list[str]
    """If any, the mention must hold one of them."""

    @classmethod
    def of(cls, written: str) -> "_Part":
        codes, _, words = written.partition(" saying ")
        return cls(CodeSet(codes.strip("[]!")), codes[0], words.split())

    def on(self, sheet: Worksheet) -> list[Verdict]:
        found = sheet.having(self.codes)
        return [e for e in found if any(w in m.phrase for m in e.mentions for w in self.words)] if self.words else found


class _Combination(NamedTuple):
    guideline: str
    parts: list[_Part]
    needs_link: bool
    results: list[str]


@cache
def _combinations() -> list[_Combination]:
    rows = []
    for guideline, rule in table("combinations"):
        given, _, results = rule.partition(" -> ")
        parts = [_Part.of(part) for part in given.replace(" ~ ", " + ").split(" + ")]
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
    if not firsts:
        return
    first = max(firsts, key=lambda entry: entry.probability)
    replaced, kept = ([], [first]) if row.parts[0].mark == "[" else (firsts, [])
    for part in row.parts[1:]:
        found = part.on(sheet)
        if part.mark != "!":
            found = [entry for entry in found if entry not in firsts and _are_related(firsts, entry, row)]
        if bool(found) == (part.mark == "!"):
            return
        (kept if part.mark == "[" else replaced).extend(found)
    node = sheet.ontology.first_billable(
        *(first.node.code[:3] + code if code[0] == "." else code for code in row.results)
    )
    if node:
        sources = " with ".join(dict.fromkeys(entry.node.code for entry in [first, *replaced, *kept]))
        is_partner = len(replaced) + len(kept) == 1 and not replaced
        why = f"{sources} needs this code beside it." if is_partner else f"The classification joins {sources}."
        sheet.derive(node, replaced, why, row.guideline, kept)


def _are_related(firsts: list[Verdict], other: Verdict, row: _Combination) -> bool:
    """I.A.15: a link is presumed unless the note denies it. Some rows need the note to make it."""
    if row.needs_link:
        return any(sentences(first) & sentences(other) for first in firsts)
    causes = firsts[0].node.groups & {"hypertension", "diabetes"}
    return not any(mention.says(f"unrelated to {cause}") for cause in causes for mention in other.mentions)


@cache
def _inclusions(name: str) -> list[tuple[str, CodeSet, CodeSet]]:
    rows = ((guideline, *rule.split(" > ")) for guideline, rule in table(name))
    return [(guideline, CodeSet(winners), CodeSet(losers)) for guideline, winners, losers in rows]


@cache
def _outranking(name: str, code: str) -> list[tuple[str, CodeSet]]:
    return [(guideline, winners) for guideline, winners, losers in _inclusions(name) if code in losers]


def _includer(name: str, entry: Verdict, sheet: Worksheet) -> tuple[Verdict, str] | None:
    for guideline, winners in _outranking(name, entry.node.code):
        for winner in sheet.having(winners):
            if winner is not entry and {winner.node.side, entry.node.side} != {"left", "right"}:
                return winner, guideline
    return None


def drop_included(sheet: Worksheet) -> None:
    """The rows of included.txt: a code that another code on the sheet already says."""
    for entry in sheet:
        if found := _includer("included", entry, sheet):
            sheet.absorb(entry, found[0], f"{found[0].node.code} covers it.", found[1])


def drop_integral_symptoms(sheet: Worksheet) -> None:
    """I.B.4, I.B.5: a symptom is not coded beside a diagnosis that routinely causes it, or is said to."""
    for entry in sheet:
        if found := _includer("symptoms", entry, sheet):
            sheet.drop(entry, f"Routinely part of {found[0].node.code}.", found[1])
        elif "everyday symptom" in entry.node.groups and (cause := _stated_cause(entry, sheet)):
            sheet.drop(entry, f"The note explains it by {cause.node.code}.", "I.B.4")


def _stated_cause(symptom: Verdict, sheet: Worksheet) -> Verdict | None:
    links = [link for mention in symptom.mentions if (link := mention.says("explained"))]
    reached = {offset for link in links for offset in range(link.start() + 1, link.end() + 1)}
    for entry in sheet if reached else ():
        is_diagnosis = not entry.node.groups & {"symptom", "lasting status", "external cause", "drug effect"}
        if is_diagnosis and any(mention.start in reached for mention in entry.mentions):
            return entry
    return None


def severe_sepsis(sheet: Worksheet) -> None:
    """I.C.1.d.1.a: sepsis is severe when the note ties an acute organ dysfunction to it."""
    sepsis = sheet.in_group("sepsis")
    if not sepsis or sheet.having(CodeSet("R65.2")) or not (node := sheet.ontology.first_billable("R65.20")):
        return
    for dysfunction in sheet.in_group("organ dysfunction"):
        if any(mention.says("caused by sepsis") for mention in dysfunction.mentions):
            why = f"The note ties {dysfunction.node.code} to the sepsis."
            sheet.derive(node, [], why, "I.C.1.d.1.a", kept=[sepsis[0], dysfunction])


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
