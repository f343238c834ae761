"""Chapters 15 and 16: a condition in pregnancy takes an obstetric code, and a newborn's takes a perinatal one."""

from bisect import bisect_right

from treecoder.guidelines.worksheet import Worksheet
from treecoder.ontology import Node
from treecoder.ontology.code_tables import gestation_code, look_up
from treecoder.ontology.references import CodeSet
from treecoder.ontology.specificity import asserted
from treecoder.questions import Verdict
from treecoder.text import Mention

_TRIMESTERS = ("unspecified trimester", "first trimester", "second trimester", "third trimester")
_WEEKS_CODES = CodeSet("Z3A")
_PREMATURE = CodeSet("P07.20 P07.30")
_STAGE_WORDS = frozenset(
    {"complicating", "pregnancy", "childbirth", "puerperium", "first", "second", "third", "trimester"}
)
_TERM = 37
_TEARS = {"fourth": "O70.3", "third": "O70.20", "second": "O70.1", "first": "O70.0"}
_BIRTH_WEIGHTS = (0, 500, 750, 1000, 1250, 1500, 1750, 2000, 2500)
"""The grams from which each last digit of P05 and P07 applies."""


def _told(sheet: Worksheet, context: str) -> Mention | None:
    """The first words of a named context that are about this birth. In a newborn's note, past events count too."""
    statuses = ("present",) if sheet.in_group("pregnant") else ("present", "historical")
    document = sheet.document
    for sentence in document.sentences:
        if found := Mention(document, sentence.start, sentence.end).says(context):
            mention = Mention(document, *found.span(found.lastindex or 0))
            if mention.status in statuses and not mention.says("another birth"):
                return mention
    return None


def _add(sheet: Worksheet, code: str, source: Verdict, told: Mention, why: str, guideline: str) -> None:
    if code not in sheet.entries and (node := sheet.ontology.first_billable(code)):
        sheet.derive(node, [], why, guideline, kept=[source])
        sheet.entries[code].mentions = (told,)


def code_newborn(sheet: Worksheet) -> None:
    """I.C.16.a: in the first 28 days a condition takes its perinatal code. Z38 is for the birth record alone."""
    age = sheet.patient.age
    is_implied = age is None and sheet.in_group("neonatal") and not sheet.in_group("obstetric")
    if not (sheet.patient.is_newborn or is_implied) or not sheet.document.text:
        return
    weeks = sheet.document.gestation.weeks
    for entry in sheet:
        code = f"Z3A.{weeks}" if weeks and entry.node.code in _PREMATURE else entry.node.code
        node = sheet.ontology.assigned(*look_up("newborn", code))
        if node and not (node.code.startswith("Z38") and age):
            sheet.derive(node, [entry], "The patient is a newborn.", "I.C.16.a")
    for entry in sheet.in_group("obstetric") if sheet.in_group("newborn") else ():
        sheet.drop(entry, "The mother's condition, on a newborn's record.", "I.C.16.a.1")
    for premature in sheet.having(CodeSet("P07.2 P07.3"))[:1]:
        if not sheet.having(CodeSet("P05 P07.0 P07.1")) and (weight := _told(sheet, "birth weight")):
            digit = bisect_right(_BIRTH_WEIGHTS, int(weight.text.replace(",", "").replace(".", "")))
            code = f"P07.{int(digit > 3)}{digit}"
            _add(sheet, code, premature, weight, "The note gives the birth weight.", "I.C.16.d")
    if sheet.is_stay and not sheet.having(CodeSet("Z38")) and (born := _told(sheet, "born here")):
        code = "Z38.01" if _told(sheet, "cesarean") else "Z38.00"
        for entry in list(sheet)[:1] if not _told(sheet, "twins") else ():
            _add(sheet, code, entry, born, "This is the record of the birth.", "I.C.16.a.2")


def code_delivery(sheet: Worksheet) -> None:
    """I.C.15.b.4, I.C.15.b.5: the record of a delivery has its outcome, and any tear."""
    pregnant = sheet.in_group("pregnant")
    if not pregnant or not sheet.document.text or sheet.having(CodeSet("Z38")) or sheet.in_group("early loss"):
        return
    labor = next((mention for entry in sheet.in_group("delivery") for mention in entry.mentions), None)
    gestation = sheet.document.gestation
    named = Mention(sheet.document, *gestation.span) if gestation.span and gestation.is_delivery else None
    born = _told(sheet, "gave birth") or (named if named and not named.cues else None)
    if not (told := born or (labor if sheet.is_stay else None)):
        return
    if not sheet.having(CodeSet("Z37")):
        _add(sheet, _outcome(sheet, is_told=bool(born)), pregnant[0], told, "The patient gave birth.", "I.C.15.b.5")
    for degree, code in _TEARS.items():
        if tear := _told(sheet, f"{degree} degree tear"):
            _add(sheet, code, pregnant[0], tear, "A tear during the delivery.", "I.C.15.b.4")
            break


def _outcome(sheet: Worksheet, is_told: bool) -> str:
    is_multiple = sheet.having(CodeSet("O30"))
    if _told(sheet, "stillbirth"):
        return "Z37.9" if is_multiple else "Z37.1"
    if is_told and sheet.having(CodeSet("O30.0")):
        return "Z37.2"
    return "Z37.0" if not is_multiple and (is_told or "O80" in sheet.entries) else "Z37.9"


def code_pregnancy(sheet: Worksheet) -> None:
    """I.C.15.a: chapter 15 codes come with the trimester, unless the provider calls the pregnancy incidental."""
    if not sheet.document.text:
        return
    if not sheet.in_group("pregnant"):
        if sheet.in_group("postpartum"):
            _add_obstetric_codes(sheet, [])
        return
    weeks, span, trimester, is_incidental, *_ = sheet.document.gestation
    if is_incidental:
        return
    stages = ["childbirth"] if sheet.in_group("delivery") else []  # the words that a title should hold, best first
    stages += dict.fromkeys((_TRIMESTERS[trimester or 0], _TRIMESTERS[0]))
    _add_obstetric_codes(sheet, stages)
    for entry in sheet.in_group("pregnant"):
        node = entry.node
        if _TRIMESTERS[0] in node.title:
            node = _at_stage(node.stem.path[-2], stages[:-1]) or node
        if "childbirth" in stages:
            node = _in_childbirth(node) or node
        if node.kind == "extension":
            fetus = next((n for n, twin in (("1", "twin a"), ("2", "twin b")) if _says(entry, twin)), "0")
            fetus = entry.node.code[7:] if entry.node.code[7:] not in ("", "0", "9") else fetus
            node = sheet.ontology.first_billable(node.code[:7] + fetus) or node
        if node is not entry.node:
            sheet.derive(node, [entry], "The note gives the stage of the pregnancy, or the fetus.", "I.C.15.a.3")
    if span and weeks and not sheet.in_group("early loss"):
        _add_weeks(sheet, weeks, Mention(sheet.document, *span))
    if "Z37.0" in sheet.entries and not sheet.in_group("obstetric") and (weeks or _TERM) >= _TERM:
        outcome = sheet.entries["Z37.0"]
        for told in outcome.mentions[:1]:
            code = "O82" if _told(sheet, "cesarean") else "O80"
            _add(sheet, code, outcome, told, "A delivery at term, with no complication.", "I.C.15.n.1")


def _says(entry: Verdict, context: str) -> bool:
    return any(mention.says(context) for mention in entry.mentions)


def _add_obstetric_codes(sheet: Worksheet, stages: list[str]) -> None:
    """Give each condition its chapter 15 code, by pregnancy.txt. `stages` is empty after the birth."""
    for entry in sheet:
        stem, *instead = look_up("pregnancy", entry.node.code) or ("",)
        if not (branch := sheet.ontology.get(stem)):
            continue
        node = None
        if not stages or ("childbirth" in stages and _says(entry, "after the birth")):
            leaves = [*branch.leaves(), *(leaf for leaf in branch.path[-2].children if leaf.billable)]
            node = next((leaf for leaf in leaves if leaf.title.endswith("the puerperium")), None)
        if stages and not node:
            node = sheet.ontology.first_billable(stem) or _at_stage(branch, stages)
        if not node:
            continue
        why = f"{entry.node.code} complicates a pregnancy."
        if instead:
            sheet.derive(node, [entry], why, "I.C.15.a.1")
        elif not any(other.node in branch for other in sheet):
            sheet.derive(node, [], why, "I.C.15.a.1", kept=[entry])


def _add_weeks(sheet: Worksheet, weeks: int, stated: Mention) -> None:
    code = gestation_code(weeks)
    if node := sheet.ontology.first_billable(code):
        known = sheet.having(_WEEKS_CODES)
        kept = [] if known else sheet.in_group("pregnant")[:1]
        sheet.derive(node, known, "The note gives the weeks of gestation.", "I.C.21.c.11", kept)
        sheet.entries[code].mentions = (stated,)


def _at_stage(branch: Node, stages: list[str]) -> Node | None:
    """The branch's code for the first stage that it has. Where a title names two trimesters (O60.1), both match."""
    for stage in stages:
        if stage in (best := max(branch.leaves(), key=lambda leaf: leaf.title.count(stage))).title:
            return best
    return None


def _in_childbirth(node: Node) -> Node | None:
    condition = asserted(node) - _STAGE_WORDS
    twins = (leaf for leaf in (node.category or node).leaves() if asserted(leaf) - _STAGE_WORDS == condition)
    return next((leaf for leaf in twins if "childbirth" in leaf.title), None)
