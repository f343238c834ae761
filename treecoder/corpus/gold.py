"""Gold codes: CodiEsp, MIMIC-III and MIMIC-IV, a user's table, or a JSON object from id to codes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any

from treecoder.corpus import formats
from treecoder.corpus.codes import CodeTable, codes_in, place_in
from treecoder.corpus.files import file_encoding
from treecoder.corpus.labels import Label, label_column, labels_in
from treecoder.corpus.layouts import (
    ID_NAMES,
    SEQUENCE_NAMES,
    TEXT_NAMES,
    codiesp_texts,
    mimic_file,
    mimic_notes,
    note_key,
)
from treecoder.corpus.mimic import summary_ids
from treecoder.corpus.spelling import ICD10, CodeSystem, Kind, Spelling, is_icd9, is_procedure, shortened
from treecoder.corpus.splits import read_split, read_training_split
from treecoder.corpus.tables import Table, column_key
from treecoder.errors import InputError, SettingsError

# One mistyped code (110 for I10) is an unknown code; more than this share is another classification.
_MOST_FOREIGN = 0.1
_MOST_PROCEDURES = 0.9  # short of 1, for a cut procedure code such as B020 can pass for a diagnosis
_OTHER_VERSION = {"icd10": "9", "icd9": "10"}


@dataclass
class Gold:
    codes: dict[str, list[str]]
    """Each note's diagnoses, then its procedures, in sequence and spelled the standard way.

    From labels: each required one's best code.
    """
    notes: Path | None = None
    """Where the corpus keeps the notes' text, if it has it."""
    is_mimic: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    """What the files held that is not gold, by kind."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other ids that predictions may use: MIMIC's note_id for its hadm_id."""
    labels: dict[str, list[Label]] = field(default_factory=dict)
    """Empty unless the file has labels."""
    profiles: dict[str, str] = field(default_factory=dict)
    """The profile that a note was coded under, where the file says."""
    is_ordered: bool = False
    """Whether the file numbers each note's codes, so that the first is the principal diagnosis."""
    system: CodeSystem = "icd10"
    kind: Kind = "diagnoses"
    characters: int | None = None
    """The length that procedures were cut to, if any."""
    outside: dict[str, list[str]] = field(default_factory=dict)
    """The codes of the corpus's notes that are not in the split."""

    @property
    def spelling(self) -> Spelling:
        """How to read predictions and label sets for this gold."""
        return _spelling(self.system, self.kind)

    def takes(self, code: str) -> bool:
        """Whether a code is of this gold's kind."""
        return self.kind in ("both", "procedures" if is_procedure(code) else "diagnoses")

    def labels_of(self, id: str) -> list[Label]:
        """A note's labels. Plain gold gives a required one for each code."""
        if id in self.labels:
            return self.labels[id]
        return [Label((code,), principal=self.is_ordered and not place) for place, code in enumerate(self.codes[id])]


def read_gold(path: Path | str, **options: Any) -> dict[str, list[str]]:
    """Each note's codes, in sequence. It takes the options of `load_gold`."""
    return load_gold(path, **options).codes


def load_gold(
    path: Path | str,
    id_column: str | None = None,
    code_column: str | None = None,
    split_file: Path | None = None,
    split: str = "test",
    *,
    system: CodeSystem | None = "icd10",
    kind: Kind | None = "diagnoses",
    characters: int | None = None,
) -> Gold:
    """Read gold codes. With no `system` or `kind`, they count as ICD-9 or procedures only if all of them are."""
    if characters is not None and not 3 <= characters <= 7:
        raise SettingsError("--procedure-characters must be from 3 to 7.")
    path = Path(path)
    files, notes = _locate(path, kind)
    wanted = read_split(split_file, split) if split_file else None
    gold = _read_as_told(files, id_column, code_column, system, kind, wanted)
    if characters and gold.kind == "diagnoses":
        raise SettingsError("--procedure-characters cuts procedures, and none are scored. Check the gold and --kind.")
    _keep_kind(gold, characters)
    gold.notes = notes or gold.notes
    if wanted is not None:
        gold.left_out["ids in the split that have no gold"] = len(wanted - gold.codes.keys())
        gold.outside = {id: codes for id, codes in gold.codes.items() if id not in wanted}
        _keep(gold, wanted, "notes outside the split")
    if gold.is_mimic and notes:
        gold.aliases = summary_ids(Table(notes, expect=["hadm_id"]))
        _keep(gold, summarised := set(gold.aliases.values()), "admissions with no discharge summary")
        gold.outside = {id: codes for id, codes in gold.outside.items() if id in summarised}
    if not gold.codes:
        raise InputError(f"No note in {path} is left to score: none is in the split and has a text.")
    return gold


def read_train(
    path: Path, gold: Gold, split_file: Path | None = None, id_column: str | None = None, code_column: str | None = None
) -> dict[str, list[str]]:
    """Training gold of the same system and kind. If it holds the notes under test, the split file cuts it."""
    train = _read_as_told(_locate(path, gold.kind)[0], id_column, code_column, gold.system, gold.kind)
    _keep_kind(train, gold.characters)
    codes = train.codes
    if not split_file or codes.keys().isdisjoint(gold.codes):
        return codes
    others = codes.keys() & gold.outside.keys() or codes.keys() - gold.codes.keys()
    wanted = read_training_split(split_file) & others or others  # a bare list of ids names only the notes under test
    return {id: found for id, found in codes.items() if id in wanted}


def read_mapping(path: Path, spelling: Spelling = ICD10) -> dict[str, list[str]] | None:
    """The codes of a file that is one JSON object from id to codes; None for any other file."""
    if not (path.is_file() and formats.is_json(path)):
        return None
    values = [value for _, value in islice(formats.json_values(path, file_encoding(path)), 2)]
    if len(values) != 1 or not isinstance(values[0], dict):
        return None
    if set(map(column_key, values[0])).intersection(map(column_key, (*ID_NAMES, "codes"))):
        return None
    try:
        return {id: codes_in(codes, spelling) for id, codes in values[0].items()}
    except ValueError:
        raise InputError(f"{path} should map each id to a list of codes, but holds words.") from None


def _locate(path: Path, kind: Kind | None) -> tuple[list[Path], Path | None]:
    """The files of codes, and the notes that the publisher keeps with them.

    A folder's diagnoses are read even for procedures, since they name the notes that have no procedure.
    """
    if not path.is_dir():
        return [path], codiesp_texts(path.parent) if re.fullmatch(r".*[DPX]\.tsv", path.name) else None
    if diagnoses := mimic_file(path, "diagnoses_icd"):
        procedures, notes = mimic_file(diagnoses.parent, "procedures_icd"), mimic_notes(path)
    elif len(files := sorted(path.glob("*D.tsv"))) == 1:
        diagnoses, procedures, notes = files[0], next(path.glob("*P.tsv"), None), codiesp_texts(path)
    else:
        raise InputError(
            f"{path} is neither a CodiEsp split (with devD.tsv or the like) nor MIMIC. Name the gold file."
        )
    return [diagnoses, procedures] if procedures and kind in ("procedures", "both") else [diagnoses], notes


def _spelling(system: CodeSystem, kind: Kind) -> Spelling:
    """How to read the codes. ICD-9's 486 stays a diagnosis when procedures are asked for: a list may hold both."""
    return Spelling(system, "both" if (system, kind) == ("icd9", "procedures") else kind)


def _read_as_told(
    files: list[Path],
    id_column: str | None,
    code_column: str | None,
    system: CodeSystem | None,
    kind: Kind | None,
    wanted: Collection[str] | None = None,
) -> Gold:
    """Read the files as ICD-10 diagnoses or as asked, and again if their codes say otherwise."""
    gold = Gold({}, system=system or "icd10", kind=kind or "diagnoses")
    for file in files:
        _add_file(gold, file, id_column, code_column)
    counts = Counter(chain.from_iterable(gold.codes.values()))
    other_rows = f"ICD-{_OTHER_VERSION[gold.system]} rows"
    is_other = gold.left_out[other_rows] and not any(map(gold.codes.get, wanted or gold.codes))
    if not system and (is_other or is_icd9(counts, _MOST_FOREIGN)):
        del gold
        return _read_as_told(files, id_column, code_column, "icd9", kind, wanted)
    if is_other:
        raise InputError(f"{files[0]} has {other_rows}, and no others for these notes. Check the split and --system.")
    gold.spelling.check(counts, files[0], _MOST_FOREIGN)
    if gold.system == "icd9" and (cut := next(filter(re.compile(r"\d\d?").fullmatch, counts), None)):
        raise InputError(  # 0331 would pass for 33.1
            f"The code {cut} in {' or '.join(map(str, files))} has lost its leading zeros, and so may others. "
            "Use the file as published, or save its codes as text."
        )
    procedures = sum(count for code, count in counts.items() if is_procedure(code))
    if not counts or (gold.kind == "procedures" and not procedures):
        raise InputError(f"{files[0]} holds no {'procedure' if gold.kind == 'procedures' else 'diagnosis'} codes.")
    if gold.kind != "procedures" and procedures >= _MOST_PROCEDURES * counts.total():
        if kind == "diagnoses":
            raise InputError(f"{files[0]} holds procedures, not diagnosis codes.")
        return _read_as_told(files, id_column, code_column, gold.system, "procedures", wanted)
    gold.kind = gold.kind if procedures else "diagnoses"
    return gold


def _add_file(gold: Gold, path: Path, id_column: str | None, code_column: str | None) -> None:
    if (mapping := read_mapping(path, gold.spelling)) is not None:
        gold.codes = {note_key(id): codes for id, codes in mapping.items()}
        return
    source = CodeTable(path, id_column, code_column, gold.spelling)
    gold.notes = path if source.table.find(*TEXT_NAMES) else None
    gold.is_mimic = source.is_mimic
    if column := label_column(source.table, code_column):
        _add_labels(gold, source, column)
    else:
        _add_codes(gold, source)


def _add_codes(gold: Gold, source: CodeTable) -> None:
    found: dict[str, list[str]] = {}
    places: dict[str, list[float]] = {}
    order, other = source.table.find(*SEQUENCE_NAMES), _OTHER_VERSION[gold.system]
    for id, codes, (version, place, profile) in source.rows(source.version_column, order, source.table.find("profile")):
        if version and str(version).strip() == other:
            gold.left_out[f"ICD-{other} rows"] += 1
            continue
        found.setdefault(id, []).extend(codes)
        _take_profile(gold, id, profile)
        if order:
            places.setdefault(id, []).extend([place_in(place)] * len(codes))
    for id, numbers in places.items():
        found[id] = [code for _, code in sorted(zip(numbers, found[id], strict=True), key=lambda pair: pair[0])]
    for id, codes in found.items():
        gold.codes[id] = gold.codes[id] + codes if id in gold.codes else codes
    gold.is_ordered |= any(place < inf for numbers in places.values() for place in numbers)


def _add_labels(gold: Gold, source: CodeTable, column: str) -> None:
    table = source.table
    for number, id, (cell, *profile) in source.cells(column, *filter(None, [table.find("profile")])):
        try:
            gold.labels.setdefault(id, []).extend(labels_in(cell, source.spelling))
        except ValueError as error:
            raise InputError(f"{table.path}, line {number}: {error}.") from None
        _take_profile(gold, id, *profile)
    for id, labels in gold.labels.items():
        in_sequence = sorted(labels, key=lambda label: not label.principal)
        gold.codes[id] = [label.codes[0] for label in in_sequence if label.required]


def _take_profile(gold: Gold, id: str, cell: Any = None) -> None:
    if cell and (name := str(cell).strip().lower()):
        gold.profiles.setdefault(id, name)


def _keep_kind(gold: Gold, characters: int | None) -> None:
    """Leave out the other kind, and cut procedures short if that is asked."""
    counts = Counter(chain.from_iterable(gold.codes.values()))
    other = {"diagnoses": "procedure codes", "procedures": "diagnosis codes"}.get(gold.kind)

    def cut(codes: Iterable[str]) -> dict[str, None]:
        return dict.fromkeys(shortened(code, characters) for code in codes) if characters else dict.fromkeys(codes)

    if other:
        gold.left_out[other] += sum(count for code, count in counts.items() if not gold.takes(code))
    kept = set(filter(gold.takes, counts))
    for id, codes in gold.codes.items():
        gold.codes[id] = sorted(cut(filter(kept.__contains__, codes)), key=is_procedure)
    for id, labels in gold.labels.items():
        gold.labels[id] = [each._replace(codes=tuple(cut(each.codes))) for each in labels if gold.takes(each.codes[0])]
    gold.characters = characters


def _keep(gold: Gold, ids: set[str], others: str) -> None:
    gold.left_out[others] = len(gold.codes.keys() - ids)
    gold.codes = {id: codes for id, codes in gold.codes.items() if id in ids}
    gold.labels = {id: labels for id, labels in gold.labels.items() if id in ids}
    gold.profiles = {id: name for id, name in gold.profiles.items() if id in ids}
