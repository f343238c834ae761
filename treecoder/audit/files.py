"""The age, sex and date that a table of codes may hold, and the file that audits are written to."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from treecoder.audit.problems import Audit
from treecoder.corpus.codes import CodeTable
from treecoder.corpus.given import given_patient, is_missing
from treecoder.corpus.gold import read_mapping
from treecoder.corpus.layouts import given_columns
from treecoder.errors import InputError
from treecoder.storage import check_replaceable, replacing
from treecoder.text import Patient


def open_table(path: Path, id_column: str | None = None, code_column: str | None = None) -> CodeTable | None:
    """None for a corpus's folder or a JSON object, which hold only ids and codes."""
    return None if path.is_dir() or read_mapping(path) is not None else CodeTable(path, id_column, code_column)


def read_encounters(source: CodeTable) -> tuple[dict[str, Patient], dict[str, object]]:
    """Each id's patient, and its date as it was typed. An age or sex that cannot be read is taken as unknown."""
    patients: dict[str, Patient] = {}
    dates: dict[str, object] = {}
    columns = given_columns(source.table.columns)
    for id, _, (age, sex, date) in source.rows(*map(columns.get, ("age", "sex", "date"))) if columns else ():
        patient = Patient()
        with suppress(InputError):
            patient = given_patient(age, None)
        with suppress(InputError):
            patient = given_patient(patient.age, sex)
        if patient != Patient():
            patients[id] = patient
        if not is_missing(date):
            dates[id] = date
    return patients, dates


def saved(audits: Iterable[Audit], path: Path) -> Iterator[Audit]:
    """Pass the audits on while writing them. The file is private, and appears when the last has gone by."""
    if path.suffix.lower() != ".jsonl":
        raise InputError("Audits are written as JSON Lines, so the output's name must end in .jsonl.")
    check_replaceable(path, b'{"audit_format":', "an audit")
    with replacing(path) as file:
        for audit in audits:
            file.write(audit.model_dump_json().encode() + b"\n")
            yield audit
