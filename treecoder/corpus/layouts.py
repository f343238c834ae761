"""Where publishers put their files, and what people call their columns (likeliest name first)."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from treecoder.corpus.mimic import has_mimic_columns
from treecoder.corpus.spelling import Kind
from treecoder.corpus.tables import column_key

DOCUMENT_ID_NAMES = ("id", "note_id", "doc_id", "document_id", "article_id", "report_id", "filename", "file")
ENCOUNTER_ID_NAMES = (
    *("encounter_id", "visit_id", "admission_id", "stay_id", "encounter", "encounter_number", "visit_number"),
    *("visit_occurrence_id", "csn", "pat_enc_csn_id"),
)
ID_NAMES = (*DOCUMENT_ID_NAMES, "hadm_id", *ENCOUNTER_ID_NAMES[:3], "case_id", "record_id", "row_id", "patient_id")
TEXT_NAMES = (
    *("text", "note_text", "note", "clinical_note", "report_text", "discharge_summary", "notes", "report"),
    *("transcription", "narrative", "document", "content", "body", "texto"),
)
CODE_NAMES = (
    *("codes", "code", "icd_code", "icd_codes", "icd10", "icd10_code", "icd10_codes", "icd10cm", "icd10cm_code"),
    *("icd10cm_codes", "icd10_diag", "icd", "diagnosis_code", "diagnosis_codes", "dx_code", "dx_codes", "dx"),
    *("gold", "labels", "label", "target", "diagnoses", "diagnosis", "codigo", "código", "icd9_code", "icd9_diag"),
)
PROCEDURE_NAMES = (
    *("procedure_codes", "procedure_code", "icd10pcs", "icd10pcs_code", "icd10pcs_codes", "pcs"),
    *("icd10_proc", "icd9_proc", "procedures"),
)
SEQUENCE_NAMES = ("seq_num", "sequence", "seq", "rank")
_GIVEN_NAMES = {
    "age": ("age", "age_years", "patient_age"),
    "sex": ("sex", "gender", "patient_sex", "patient_gender"),
    "date": ("date", "discharge_date", "date_of_service", "service_date", "encounter_date", "visit_date"),
}
_FILING_NAMES = {
    "kind": ("kind", "note_type", "document_type", "doc_type", "type", "category", "note_title", "title"),
    "written": (
        *("written", "note_datetime", "note_time", "note_date", "document_date", "doc_date", "charttime", "chartdate"),
        *("datetime", "timestamp", "created", "created_at", "signed_at", "date", "date_of_service", "service_date"),
    ),
    "patient": ("patient_id", "subject_id", "person_id", "mrn"),
}


def given_columns(columns: Collection[str]) -> dict[str, str]:
    """The columns that give `age`, `sex` and `date`. MIMIC's dates are shifted by decades, so none of them does."""
    found = _columns_named(_GIVEN_NAMES, columns)
    if has_mimic_columns(columns):
        found.pop("date", None)
    return found


def filing_columns(columns: Collection[str]) -> dict[str, str]:
    """The columns that give a document's `kind`, when it was `written`, and its `patient`."""
    return _columns_named(_FILING_NAMES, columns)


def first_named(names: Iterable[str], columns: Iterable[str]) -> str | None:
    by_key = {column_key(column): column for column in columns}
    return next((by_key[key] for key in map(column_key, names) if key in by_key), None)


def _columns_named(names: dict[str, tuple[str, ...]], columns: Collection[str]) -> dict[str, str]:
    return {field: column for field, own in names.items() if (column := first_named(own, columns))}


def mimic_file(folder: Path, stem: str) -> Path | None:
    """A table of a MIMIC folder, or of one that holds both of MIMIC-IV's downloads. MIMIC-III's are in capitals."""
    module = "note" if stem == "discharge" else "hosp"
    places = (folder, folder / module, *sorted(folder.glob(f"*/{module}")), *sorted(folder.glob(f"*/*/{module}")))
    names = [name + ending for name in (stem, stem.upper()) for ending in (".csv.gz", ".csv", ".parquet")]
    return next(filter(Path.is_file, (place / name for place in places for name in names)), None)


def mimic_notes(folder: Path) -> Path | None:
    return mimic_file(folder, "noteevents") or mimic_file(folder, "discharge")


def kind_of_file(path: Path) -> Kind | None:
    """What MIMIC's and CodiEsp's file names say of their codes."""
    if re.match(r"(?i:procedures_icd)\.|(train|dev|test)P\.tsv", path.name):
        return "procedures"
    return "diagnoses" if re.match(r"(?i:diagnoses_icd)\.|(train|dev|test)D\.tsv", path.name) else None


def codiesp_texts(folder: Path) -> Path | None:
    """A split's English notes, or else its Spanish ones."""
    return next(filter(Path.is_dir, (folder / "text_files_en", folder / "text_files")), None)


def note_key(name: str) -> str:
    """The id in a file name such as `notes/n1.txt`. Any other id stays as it is."""
    stem, is_file = re.subn(r"(?i)\.(txt|md|docx|rtf|pdf)$", "", name)
    return stem.replace("\\", "/").rpartition("/")[2] if is_file else name
