"""Tells this encounter's own treatment from a lasting status, since the same word names both: "cholecystectomy"."""

from collections.abc import Iterator

from treecoder.questions import Case, Verdict
from treecoder.text import CONCLUSIONS, Mention

_DIALYSIS, _ACUTE_FAILURE = "Z99.2", "N17"
_LASTING_FAILURE = ("N18.5", "N18.6", "I12.0", "I13.11", "I13.2")
_CURRENT = ("present", "uncertain")


def done_now(verdicts: list[Verdict], case: Case) -> Iterator[Verdict]:
    """The mentions that only describe a procedure of this encounter.

    A step of it is no accident, and what it implants or removes is not yet a status.
    """
    for verdict in verdicts:
        is_step = verdict.mention.section == "narrative" and "never a step" in verdict.node.groups
        if is_step and not verdict.mention.says("the patient's story"):
            yield verdict
    statuses = [each for each in verdicts if "after surgery" in each.node.groups]
    new = {each for each in statuses if not _was_there(each.mention)}
    made = {each.node for each in new if _is_performed(each.mention, case)}
    made -= {each.node for each in statuses if each.mention.section in ("admitting", "past") and each not in new}
    yield from (each for each in new if each.node in made)


def _is_performed(mention: Mention, case: Case) -> bool:
    """Whether the operation is told as done in this encounter. At a visit, "underwent" tells of an earlier one."""
    if case.document.kind == "operative":
        return mention.section == "procedures" or bool(mention.says("carried out"))
    if mention.says("earlier") or mention.says("dated earlier"):
        return False
    if case.profile.is_stay:
        return mention.section in ("body", "course") and bool(mention.says("undergone") or mention.says("converted"))
    return mention.section == "body" and bool(mention.says("converted"))


def _was_there(mention: Mention) -> bool:
    """Whether a device or a surgical status dates from before this encounter."""
    if mention.section in ("past", "problems") or mention.says("already there"):
        return True
    if mention.status == "historical":  # a conclusion's "status post" may tell of this very operation
        return mention.section not in CONCLUSIONS
    return mention.section in ("admitting", "diagnoses", "illness") and not mention.says("carried out")


def temporary_dialysis(verdicts: list[Verdict]) -> list[Verdict]:
    """The mentions of dialysis, if it is called temporary or treats acute kidney failure, and nothing says it lasts."""
    dialysis = [each for each in verdicts if each.node.code == _DIALYSIS and each.status != "negated"]
    if not dialysis:
        return []
    named = [each for each in verdicts if each.candidate and each.candidate.exact]
    is_lasting = any(each.node.code in _LASTING_FAILURE and each.status in ("present", "historical") for each in named)
    if is_lasting or any(each.mention.says("lasting") for each in dialysis):
        return []
    is_acute = any(each.node.code.startswith(_ACUTE_FAILURE) for each in named if each.status in _CURRENT)
    return dialysis if is_acute or any(each.mention.says("temporary") for each in dialysis) else []
