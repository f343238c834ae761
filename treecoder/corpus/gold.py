"""Gold codes: CodiEsp, MIMIC-IV, a user's table, or a JSON object from id to codes."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from treecoder.corpus import formats
from treecoder.corpus.codes import CodeTable, codes_in, is_procedure, place_in
from treecoder.corpus.files import file_encoding
from treecoder.corpus.layouts import ID_NAMES, SEQUENCE_NAMES, TEXT_NAMES, codiesp_texts, mimic_file, note_key
from treecoder.corpus.notes import some
from treecoder.corpus.tables import Table, column_key
from treecoder.errors import InputError

# One mistyped code (110 for I10) is an unknown code; more than this share is another classification.
_MOST_ICD9 = 0.1
_MOST_PROCEDURES = 0.9  # short of 1, for a cut procedure code such as B020 can pass for a diagnosis
_OTHER_KINDS = {"9": "ICD-9 rows", "PROCEDIMIENTO": "procedure codes"}
_SPLIT_SYNONYMS = {"dev": "val", "valid": "val", "validation": "val"}


class Label(NamedTuple):
    """One condition of a note."""

    codes: tuple[str, ...]
    """Any one is right. The best comes first."""
    required: bool = True
    """If not, a coder may report it or leave it out."""
    principal: bool = False
    span: tuple[int, int] | None = None
    """The start and end of its evidence in the note."""


@dataclass
class Gold:
    codes: dict[str, list[str]]
    """Each note's diagnoses, in sequence, spelled the standard way. From labels: each required one's best code."""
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

    def labels_of(self, id: str) -> list[Label]:
        """A note's labels. Plain gold gives a required one for each code."""
        if id in self.labels:
            return self.labels[id]
        return [Label((code,), principal=self.is_ordered and not place) for place, code in enumerate(self.codes[id])]


def read_gold(path: Path | str, **options: Any) -> dict[str, list[str]]:
    """Each note's diagnoses, in sequence. It takes the options of `load_gold`."""
    return load_gold(path, **options).codes


def load_gold(
    path: Path | str,
    id_column: str | None = None,
    code_column: str | None = None,
    split_file: Path | None = None,
    split: str = "test",
) -> Gold:
    path = Path(path)
    source, notes = _locate(path)
    if (mapping := read_mapping(source)) is not None:
        gold = Gold({note_key(id): codes for id, codes in mapping.items()})
    else:
        table = CodeTable(source, id_column, code_column)
        column = _label_column(table.table, code_column)
        gold = _read_labels(table, column) if column else _read_codes(table)
        gold.notes = source if table.table.find(*TEXT_NAMES) else None
        gold.is_mimic = table.is_mimic
    gold.notes = notes or gold.notes
    _keep_diagnoses(gold, source)
    if split_file:
        wanted = read_split(split_file, split)
        gold.left_out["ids in the split that have no gold"] = len(wanted - gold.codes.keys())
        _keep(gold, wanted, "notes outside the split")
    if gold.is_mimic and notes:
        texts = Table(notes, expect=["hadm_id"])
        gold.aliases = dict(map(tuple, texts.select(texts.column("note_id", "hadm_id"), texts.column("hadm_id"))))
        _keep(gold, set(gold.aliases.values()), "admissions with no discharge summary")
    if not gold.codes:
        raise InputError(f"No note in {path} is left to score: none is in the split and has a text.")
    return gold


def read_train(path: Path, gold: Gold, split_file: Path | None = None, **options: Any) -> dict[str, list[str]]:
    """Training gold. Where it also holds the notes under test, the split file cuts it to its `train` split."""
    codes = read_gold(_locate(path)[0], **options)
    if not split_file or codes.keys().isdisjoint(gold.codes):
        return codes
    others = codes.keys() - gold.codes.keys()
    wanted = read_split(split_file, "train") & others or others  # a bare list of ids names only the notes under test
    return {id: found for id, found in codes.items() if id in wanted}


def read_mapping(path: Path) -> dict[str, list[str]] | None:
    """The codes of a file that is one JSON object from id to codes; None for any other file."""
    if not (path.is_file() and formats.is_json(path)):
        return None
    values = [value for _, value in islice(formats.json_values(path, file_encoding(path)), 2)]
    if len(values) != 1 or not isinstance(values[0], dict):
        return None
    if set(map(column_key, values[0])).intersection(map(column_key, (*ID_NAMES, "codes"))):
        return None
    try:
        return {id: codes_in(codes) for id, codes in values[0].items()}
    except ValueError:
        raise InputError(f"{path} should map each id to a list of codes, but holds words.") from None


def _locate(path: Path) -> tuple[Path, Path | None]:
    """The file of codes, and the notes that the publisher keeps with it."""
    if not path.is_dir():
        return path, codiesp_texts(path.parent) if re.fullmatch(r".*[DX]\.tsv", path.name) else None
    if diagnoses := mimic_file(path, "diagnoses_icd"):
        return diagnoses, mimic_file(path, "discharge")
    if len(files := sorted(path.glob("*D.tsv"))) == 1:
        return files[0], codiesp_texts(path)
    raise InputError(f"{path} is neither a CodiEsp split (with devD.tsv or the like) nor MIMIC-IV. Name the gold file.")


def _read_codes(source: CodeTable) -> Gold:
    gold = Gold({})
    places: dict[str, list[float]] = {}
    order = source.table.find(*SEQUENCE_NAMES)
    for id, codes, (kind, place, profile) in source.rows(source.kind_column, order, source.table.find("profile")):
        if other := kind and _OTHER_KINDS.get(str(kind).strip()):
            gold.left_out[other] += 1
            continue
        gold.codes.setdefault(id, []).extend(codes)
        _take_profile(gold, id, profile)
        if order:
            places.setdefault(id, []).extend([place_in(place)] * len(codes))
    for id, numbers in places.items():
        gold.codes[id] = [code for _, code in sorted(zip(numbers, gold.codes[id], strict=True), key=lambda p: p[0])]
    gold.is_ordered = any(place < inf for numbers in places.values() for place in numbers)
    return gold


def _label_column(table: Table, code_column: str | None) -> str | None:
    """The column of labels, if there is one. A column named `labels` may also hold plain codes."""
    column = table.find(code_column or "labels")
    is_labelled = column and any(re.search(r"""["']codes["']\s*:""", str(row.cells[0])) for row in table.scan(column))
    return column if is_labelled else None


def _read_labels(source: CodeTable, column: str) -> Gold:
    gold, table = Gold({}), source.table
    for number, id, (cell, *profile) in source.cells(column, *filter(None, [table.find("profile")])):
        try:
            gold.labels.setdefault(id, []).extend(_labels_in(cell))
        except ValueError as error:
            raise InputError(f"{table.path}, line {number}: {error}.") from None
        _take_profile(gold, id, *profile)
    for id, labels in gold.labels.items():
        in_sequence = sorted(labels, key=lambda label: not label.principal)
        gold.codes[id] = [label.codes[0] for label in in_sequence if label.required]
    return gold


def _labels_in(cell: Any) -> list[Label]:
    if isinstance(cell, str):  # a table with no lists holds them as JSON
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell.strip() or "[]")
    if not (isinstance(cell, list) and all(isinstance(item, dict) for item in cell)):
        raise ValueError("the labels must be a JSON list of objects, each with its `codes`")
    return list(map(_label, cell))


def _label(item: dict[str, Any]) -> Label:
    codes: tuple[str, ...] = ()
    with suppress(ValueError):
        codes = tuple(dict.fromkeys(codes_in(item.get("codes"))))
    if not (codes and all(re.search(r"\d", code) or is_procedure(code) for code in codes)):
        raise ValueError("a label's `codes` must be one or more codes, with no words")
    flags = {name: item[name] for name in ("required", "principal") if item.get(name) is not None}
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise ValueError(f"a label's `{name}` must be true or false")
    start, end = item.get("start"), item.get("end")
    if start is None and end is None:
        return Label(codes, **flags)
    if not (type(start) is int and type(end) is int and 0 <= start <= end):
        raise ValueError("a label's `start` and `end` must be whole numbers, with 0 <= start <= end")
    return Label(codes, span=(start, end), **flags)


def _take_profile(gold: Gold, id: str, cell: Any = None) -> None:
    if cell and (name := str(cell).strip().lower()):
        gold.profiles.setdefault(id, name)


def _keep_diagnoses(gold: Gold, path: Path) -> None:
    counts = Counter(chain.from_iterable(gold.codes.values()))
    if _is_icd9(counts) or (gold.left_out["ICD-9 rows"] and not counts):
        raise InputError(f"{path} holds ICD-9 codes. treecoder scores ICD-10-CM only, so use ICD-10 gold.")
    procedures = set(filter(is_procedure, counts))
    listed = sum(counts[code] for code in procedures)
    gold.left_out["procedure codes"] += listed
    if listed >= _MOST_PROCEDURES * counts.total():
        raise InputError(f"{path} holds {'procedures, not' if counts else 'no'} diagnosis codes.")
    for id, codes in gold.codes.items():
        gold.codes[id] = [code for code in dict.fromkeys(codes) if code not in procedures]
    for id, labels in gold.labels.items():
        gold.labels[id] = [label for label in labels if not is_procedure(label.codes[0])]


def _is_icd9(counts: Counter[str]) -> bool:
    """Its V and E codes look like ICD-10's, cut short, so they tell only where few codes have another letter."""

    def share(pattern: str) -> float:
        return sum(count for code, count in counts.items() if re.fullmatch(pattern, code)) / (counts.total() or 1)

    numbers, supplementary = share(r"\d{2,3}(\.\d{1,2})?"), share(r"V\d\d(\.\d\d?)?|E9\d\.?\d\.?\d?|E\d{3}\.\d")
    return numbers > _MOST_ICD9 or (
        supplementary > _MOST_ICD9 and share(r"[A-DF-UW-Z].*|E[1-7].*|V.{6,}") <= _MOST_ICD9
    )


def read_split(path: Path, split: str = "test") -> set[str]:
    """The ids of one split: from a table with a `split` column, or else all the ids in the file."""
    table = Table(path, expect=(*ID_NAMES, "split"), headerless=["id"])
    id_column, split_column = table.column("id", "hadm_id", *ID_NAMES), table.find("split")
    if not split_column:
        return {id.strip() for (id,) in table.select(id_column)}
    splits: dict[str, set[str]] = {}
    for id, name in table.select(id_column, split_column):
        splits.setdefault(_split_name(name), set()).add(id.strip())
    if _split_name(split) not in splits:
        raise InputError(f"{path} has no split named {split}. It has: {some(splits)}.")
    return splits[_split_name(split)]


def _split_name(name: str) -> str:
    name = name.strip().lower()
    return _SPLIT_SYNONYMS.get(name, name)


def _keep(gold: Gold, ids: set[str], others: str) -> None:
    gold.left_out[others] = len(gold.codes.keys() - ids)
    gold.codes = {id: codes for id, codes in gold.codes.items() if id in ids}
    gold.labels = {id: labels for id, labels in gold.labels.items() if id in ids}
    gold.profiles = {id: name for id, name in gold.profiles.items() if id in ids}
