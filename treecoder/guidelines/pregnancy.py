"""Chapters 15 and 16: a condition in pregnancy takes an obstetric code, and a newborn's takes a perinatal one."""

from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import Node
from treecoder.ontology.code_tables import look_up
from treecoder.ontology.references import CodeSet
from treecoder.ontology.specificity import asserted
from treecoder.text import Mention

_TRIMESTERS = ("unspecified trimester", "first trimester", "second trimester", "third trimester")
_WEEKS_CODES = CodeSet("Z3A")
_STAGE_WORDS = frozenset({"complicating", "pregnancy", "childbirth", "first", "second", "third", "trimester"})


def code_newborn(sheet: Worksheet) -> None:
    """I.C.16.a: in the first 28 days a condition takes its perinatal code. Z38 is for the birth record alone."""
    if not sheet.patient.is_newborn or not sheet.document.text:
        return
    weeks = sheet.document.gestation.weeks
    for entry in sheet:
        code = f"Z3A.{weeks}" if weeks and entry.node.code in ("P07.20", "P07.30") else entry.node.code
        node = sheet.ontology.first_billable(*look_up("newborn", code))
        if node and not (node.code.startswith("Z38") and sheet.patient.age):
            sheet.derive(node, [entry], "The patient is a newborn.", "I.C.16.a")


def code_pregnancy(sheet: Worksheet) -> None:
    """I.C.15.a: chapter 15 codes come with the trimester, unless the provider calls the pregnancy incidental."""
    if not sheet.in_group("pregnant") or not sheet.document.text or sheet.document.gestation.is_incidental:
        return
    weeks, span, trimester, _ = sheet.document.gestation
    stages = ["childbirth"] if sheet.in_group("delivery") else []  # the words that a title should hold, best first
    stages += dict.fromkeys((_TRIMESTERS[trimester or 0], _TRIMESTERS[0]))
    _add_obstetric_codes(sheet, stages)
    for entry in sheet.in_group("pregnant"):
        if "unspecified trimester" in entry.node.title and (node := _at_stage(entry.node.path[-2], stages[:-1])):
            sheet.derive(node, [entry], "The note gives the stage of the pregnancy.", "I.C.15.a.3")
    for entry in sheet.in_group("pregnant") if "childbirth" in stages else ():
        if node := _in_childbirth(entry.node):
            sheet.derive(node, [entry], "The patient gave birth in this stay.", "I.C.15.a.3")
    if span and weeks and not sheet.in_group("early loss"):
        _add_weeks(sheet, weeks, Mention(sheet.document, *span))


def _add_obstetric_codes(sheet: Worksheet, stages: list[str]) -> None:
    for entry in sheet:
        stem, *instead = look_up("pregnancy", entry.node.code) or ("",)
        branch = sheet.ontology.get(stem)
        if not branch or not (node := sheet.ontology.first_billable(stem) or _at_stage(branch, stages)):
            continue
        why = f"{entry.node.code} complicates a pregnancy."
        if instead:
            sheet.derive(node, [entry], why, "I.C.15.a.1")
        elif not any(other.node in branch for other in sheet):
            sheet.derive(node, [], why, "I.C.15.a.1", kept=[entry])


def _add_weeks(sheet: Worksheet, weeks: int, stated: Mention) -> None:
    code = "Z3A.01" if weeks < 8 else "Z3A.49" if weeks > 42 else f"Z3A.{weeks:02}"
    if node := sheet.ontology.first_billable(code):
        known = sheet.having(_WEEKS_CODES)
        kept = [] if known else sheet.in_group("pregnant")[:1]
        sheet.derive(node, known, "The note gives the weeks of gestation.", "I.C.21.c.11", kept)
        sheet.entries[code].mentions = (stated,)


def _at_stage(branch: Node, stages: list[str]) -> Node | None:
    return next((leaf for stage in stages for leaf in branch.leaves() if stage in leaf.title), None)


def _in_childbirth(node: Node) -> Node | None:
    condition = asserted(node) - _STAGE_WORDS
    twins = (leaf for leaf in (node.category or node).leaves() if asserted(leaf) - _STAGE_WORDS == condition)
    return next((leaf for leaf in twins if "childbirth" in leaf.title), None)
