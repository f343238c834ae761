"""The MS-DRG that a stay gets under each of its likeliest principal diagnoses (extra `drg`)."""

from collections.abc import Mapping, Sequence
from datetime import date as Day
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from treecoder.corpus import Note, Table, read_notes
from treecoder.corpus.codes import CodeTable, given_codes
from treecoder.corpus.given import possible_days
from treecoder.corpus.layouts import CODE_NAMES, ID_NAMES
from treecoder.corpus.note import Filed, as_encounter
from treecoder.corpus.poa import indicator, read_poa
from treecoder.errors import InputError, SettingsError
from treecoder.grouper import Indicators, Stay, version_for
from treecoder.guidelines.principal import OFFERED, came_later, rank_codes
from treecoder.ontology import BUNDLED, Node, Ontology, icd9, load_ontology
from treecoder.result import Result
from treecoder.runs.dates import release_for

NO_ICD9 = "The groupers take only ICD-10 codes, and not ICD-9-CM. Code the stay without --system icd9."

_NOT_PRINCIPAL = {"UNACCEPTABLE_PDX", "MANIFESTATION_AS_PDX", "E_CODE_AS_PDX"}


class Grouping(BaseModel):
    """A principal diagnosis, and the group that follows from it."""

    code: str
    description: str
    drg: str
    """Three digits. 998 and 999 mean that the stay cannot be grouped."""
    drg_description: str
    mdc: int | None
    """The major diagnostic category."""
    grouper: str


def group_stay(
    diagnoses: Result | Sequence[str],
    *,
    age: int,
    sex: str,
    discharge_status: int | str,
    procedures: Sequence[str] | None = None,
    poa: Mapping[str, str | None] | None = None,
    principal: str | None = None,
    release: str | None = None,
    date: Day | str | None = None,
    grouper: str | None = None,
) -> list[Grouping]:
    """Group a coded note, or codes in any order, under its five likeliest principal diagnoses or the one given.

    `procedures` are ICD-10-PCS codes; an empty list says that there were none. `poa` gives, by code, whether it was
    present on admission. A result brings its own release and indicators, and its procedures if they were coded.
    `date`, of discharge, picks the release and the grouper.
    """
    release = diagnoses.release or release if isinstance(diagnoses, Result) else release
    if release and release.startswith(icd9.PREFIX):
        raise SettingsError(NO_ICD9)
    if procedures is None:
        if not (isinstance(diagnoses, Result) and (diagnoses.procedure_release or not diagnoses.complete)):
            raise InputError("A DRG depends on the stay's procedures. Give their codes with --procedures, or none.")
        procedures = [code.code for code in diagnoses.procedures]
    days = possible_days(date)
    ontology = load_ontology(release_for(days, release) if days else release or BUNDLED)
    stay = Stay.of(grouper or version_for(ontology.release, days), age, sex, discharge_status, given_codes(procedures))
    _check(stay)
    codes, stated, indicators = _of_result(diagnoses) if isinstance(diagnoses, Result) else (diagnoses, [], {})
    nodes = _billable(codes, ontology)
    if not nodes:
        raise InputError("There is no diagnosis to group.")
    indicators = {**indicators, **_given_indicators(poa or {}, nodes, ontology)}
    ranked = _billable([principal], ontology) if principal else _ranked(nodes, stated, indicators, ontology)
    claims = {first: [first.code, *(node.code for node in nodes if node is not first)] for first in ranked}
    allowed = [first for first in ranked if not stay.edits(claims[first]) & _NOT_PRINCIPAL]
    if not allowed:
        which = f"{ranked[0].code} may not" if principal else "None of these diagnoses may"
        raise InputError(f"{which} be the principal diagnosis of a stay. Give the reason for the admission.")
    return [_grouping(first, claims[first], indicators, stay) for first in allowed[:OFFERED]]


def read_documents(paths: Sequence[Path | str]) -> Note:
    """One stay: a note, a table whose rows share an encounter id, or several files, earliest first."""
    notes = []
    for path in paths:
        found = list(islice(read_notes(path), 2))
        if len(found) != 1 or (found[0].documents and len(paths) > 1):
            raise InputError(
                f"{path} holds {'several notes' if found else 'no note'}. A DRG is for one stay: "
                "name each of its documents, or one table whose rows share an encounter id."
            )
        notes += found
    return notes[0] if len(notes) == 1 else as_encounter("stay", [Filed(note) for note in notes])


def read_stay(path: Path) -> tuple[list[str], Indicators]:
    """The diagnoses in a table of one stay's codes, and their present-on-admission indicators. It needs no id."""
    table = Table(path, (*ID_NAMES, *CODE_NAMES))
    has_id = table.find(*ID_NAMES)
    source = CodeTable(path, None if has_id else table.columns[0])
    rows = list(source.rows())
    if has_id and len({id for id, _, _ in rows}) > 1:
        raise InputError(f"{path} holds several stays. A DRG is for one stay, so give one.")
    indicators = {code: value for own in read_poa(source).values() for code, value in own.items()}
    return [code for _, codes, _ in rows for code in codes], indicators


def _of_result(result: Result) -> tuple[list[str], list[str], Indicators]:
    """Its diagnoses, its likeliest principal ones, and their indicators."""
    if not result.complete:
        raise InputError(f"The note was not coded in full, so it cannot be grouped: {result.error}")
    if result.codes and not result.principal:
        raise InputError(
            "The note gave no principal diagnosis. It must be coded under the inpatient profile, "
            "and name the reason for the admission."
        )
    return [code.code for code in result.codes], result.principal, {code.code: code.poa for code in result.codes}


def _given_indicators(poa: Mapping[str, str | None], nodes: list[Node], ontology: Ontology) -> Indicators:
    """An indicator for a mistyped code would be passed over, and the DRG would be wrong."""
    indicators = {ontology.spelled(code): indicator(value) for code, value in poa.items()}
    if strays := sorted(indicators.keys() - {node.code for node in nodes}):
        raise InputError(f"{strays[0]} has a present-on-admission indicator, but is not among the diagnoses.")
    return indicators


def _ranked(nodes: list[Node], stated: list[str], poa: Indicators, ontology: Ontology) -> list[Node]:
    """Those that may come first, led by what a note put forward. What arose after admission did not occasion it."""
    places = {code: place for place, code in enumerate(stated)}
    ranked = sorted(rank_codes(nodes, ontology), key=lambda node: places.get(node.code, len(places)))
    return [node for node in ranked if not came_later(node, poa.get(node.code))] or ranked


def _billable(codes: Sequence[str], ontology: Ontology) -> list[Node]:
    nodes = list(dict.fromkeys(ontology[code] for code in given_codes(codes)))
    for node in nodes:
        if not node.billable:
            raise InputError(f"{node.code} is not billable in release {ontology.release}: it needs more characters.")
    return nodes


def _check(stay: Stay) -> None:
    """The grouper passes over a mistyped procedure or status in silence, and would give a wrong DRG."""
    if "INVALID_DISCHARGE_STATUS" in stay.edits(["I10"]):
        raise InputError(f"{stay.discharge_status:02} is not a discharge status code.")
    for procedure in stay.procedures:
        if "INVALID_CODE" in stay._replace(procedures=[procedure]).edits(["I10"]):
            raise InputError(f"{procedure['code']} is not an ICD-10-PCS code in grouper {stay.grouper}.")


def _grouping(first: Node, diagnoses: list[str], poa: Indicators, stay: Stay) -> Grouping:
    grouped = stay.group(diagnoses, poa)
    for diagnosis in (grouped["pdx_output"], *grouped["sdx_output"]):
        if diagnosis and "VALID" not in diagnosis["flags"]:
            raise InputError(f"Grouper {stay.grouper} does not know {diagnosis['code']}. Use the release's version.")
    return Grouping(
        code=first.code,
        description=first.title,
        drg=f"{grouped['final_drg']:03}",
        drg_description=grouped["final_drg_description"] or grouped["return_code"],
        mdc=grouped["final_mdc"],
        grouper=stay.grouper,
    )
