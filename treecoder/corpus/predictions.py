"""Saved predictions: treecoder's results, a CodiEsp run file, any table of codes, or a JSON object from id to codes."""

import re
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from treecoder.corpus import formats
from treecoder.corpus.codes import CodeTable, codes_in, number_in, place_in
from treecoder.corpus.files import file_encoding
from treecoder.corpus.gold import read_mapping
from treecoder.corpus.layouts import SEQUENCE_NAMES, note_key
from treecoder.corpus.spelling import ICD10, Spelling, is_procedure
from treecoder.errors import InputError
from treecoder.result import PENDING, RESULT_FORMAT


class Prediction(NamedTuple):
    """What scoring needs of one note's result. It holds none of the note's words."""

    codes: list[str]
    """The diagnoses and then the procedures, each in sequence."""
    ranked: list[str]
    """The codes and any runners-up, best score first; in the order given where there are no scores."""
    complete: bool = True
    truncated: bool = False
    usage: dict[str, float] | None = None
    signature: str = ""
    release: str = ""
    search: "TracedNodes | None" = None
    scores: Sequence[float] = ()
    """Those of `ranked`, or none."""
    pending: bool = False
    """Whether it only awaits the answers to request files."""
    sought_procedures: bool = False
    """True if its result says so, even where it found none."""

    def renamed(self, names: Mapping[str, str | None]) -> "Prediction":
        """With other names for some codes, and without those whose name is None. A repeat keeps its first place."""
        if not names:
            return self
        codes, ranked = ([names.get(code, code) for code in each] for each in (self.codes, self.ranked))
        places: dict[str, int] = {}
        for place, code in enumerate(ranked):
            if code:
                places.setdefault(code, place)
        scores = array("f", map(self.scores.__getitem__, places.values())) if self.scores else ()
        return self._replace(codes=list(dict.fromkeys(filter(None, codes))), ranked=list(places), scores=scores)


class TracedNodes(NamedTuple):
    """The nodes that a traced search met, by what became of them."""

    has_leads: bool
    accepted: tuple[str, ...]
    rejected: tuple[str, ...]
    unasked: tuple[str, ...]
    dropped: tuple[str, ...]


def read_predictions(path: Path | str, spelling: Spelling = ICD10) -> dict[str, Prediction]:
    """For ICD-9 or procedure gold, pass its `spelling`."""
    path = Path(path)
    if (mapping := read_mapping(path, spelling)) is not None:
        return {note_key(id): _predicted(codes, {}) for id, codes in mapping.items()}
    source = CodeTable(path, spelling=spelling)
    if formats.is_json(path) and {"id", "codes"} <= set(source.table.columns):
        return _by_id(_lines(path, spelling), path)
    return _from_table(source)


def from_result(line: dict[str, Any], spelling: Spelling = ICD10) -> Prediction:
    """Read a result as JSON has it. Only `codes` is needed, and each may be a plain string."""
    if str(line.get("release")).startswith("icd9"):
        spelling = spelling._replace(system="icd9")
    first = spelling.of("diagnoses") if "procedures" in line else spelling
    kinds = (("codes", "runners_up", first), ("procedures", "procedure_runners_up", spelling.of("procedures")))
    codes, scores, is_scored = [], dict[str, float](), True
    for field, runners_up, own in kinds:
        items = line.get(field) or []
        codes += codes_in(items, own)
        is_scored &= isinstance(items, list) and all(isinstance(i, dict) and i.get("score") is not None for i in items)
        for item in items + (line.get(runners_up) or []) if is_scored else ():
            for code in codes_in(item, own):
                scores.setdefault(code, float(item["score"]))
    usage = {name: float(value) for name, value in (line.get("usage") or {}).items() if isinstance(value, int | float)}
    if line.get("seconds") is not None:
        usage["seconds"] = float(line["seconds"])
    return _predicted(codes, scores if is_scored else {})._replace(
        complete=line.get("complete") is not False,
        truncated=bool(line.get("truncated")),
        usage=usage or None,
        signature=sys.intern(line.get("signature") or ""),
        release=sys.intern(line.get("release") or ""),
        search=_search(line) if line.get("trace") else None,
        pending=line.get("complete") is False and PENDING in (line.get("counts") or ()),
        sought_procedures=bool(line.get("procedure_release")),
    )


def _search(line: dict[str, Any]) -> TracedNodes:
    trace = line["trace"]
    last = {v["code"]: v["accepted"] for step in trace.get("steps", []) for v in step["verdicts"] if v.get("code")}
    return TracedNodes(
        has_leads=trace.get("leads") is not None,
        accepted=_shared(code for code, accepted in last.items() if accepted),
        rejected=_shared(code for code, accepted in last.items() if not accepted),
        unasked=_shared(trace.get("unasked", [])),
        dropped=_shared(item["code"] for item in line.get("dropped") or []),
    )


def _shared(codes: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(sys.intern, codes))


def _predicted(codes: Iterable[str], scores: Mapping[str, float]) -> Prediction:
    given = list(dict.fromkeys(codes))
    in_sequence = sorted(given, key=is_procedure)
    if not scores:
        return Prediction(in_sequence, in_sequence if given == in_sequence else given)
    ranked = sorted(scores, key=lambda code: -scores[code])
    return Prediction(in_sequence, ranked, scores=array("f", map(scores.__getitem__, ranked)))


def _lines(path: Path, spelling: Spelling) -> Iterator[tuple[str, Prediction]]:
    for number, line in formats.json_values(path, file_encoding(path)):
        try:
            id, prediction = formats.plain(line["id"]).strip(), from_result(line, spelling)
            if not id or ("codes" not in line and prediction.complete):
                raise KeyError
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{path}, line {number}: not a JSON object with an id and a list of codes.") from None
        if line.get("format", RESULT_FORMAT) != RESULT_FORMAT:
            raise InputError(f"{path}, line {number}: a result format that this version cannot read. Upgrade it.")
        yield id, prediction


def _by_id(lines: Iterable[tuple[str, Prediction]], path: Path) -> dict[str, Prediction]:
    predictions: dict[str, Prediction] = {}
    for id, prediction in lines:
        if id in predictions and predictions[id].complete:  # a failure followed by its retry is no duplicate
            raise InputError(f"{path} has more than one result for id {id}.")
        predictions[id] = prediction
    return predictions


def _from_table(source: CodeTable) -> dict[str, Prediction]:
    scored: dict[str, dict[str, float]] = {}
    notes: dict[str, dict[str, Any]] = {}
    places: dict[str, dict[str, float]] = {}
    order = source.table.find(*SEQUENCE_NAMES)
    columns = map(source.table.find, ("complete", "truncated", "signature"))
    for id, codes, (score, place, complete, truncated, signature) in source.rows(source.score_column, order, *columns):
        id = re.sub(r"^'(?=[-=+@])", "", id)  # the mark that keeps a spreadsheet from running a cell
        if id not in scored:
            scored[id] = {}
            finished, cut = str(complete).lower() != "false", str(truncated).lower() == "true"
            notes[id] = {"complete": finished, "truncated": cut, "signature": sys.intern(str(signature or ""))}
        for code in codes:
            scored[id].setdefault(code, number_in(score) or 0)
            if order:
                places.setdefault(id, {}).setdefault(code, place_in(place))
    in_sequence = {id: sorted(numbers, key=numbers.__getitem__) for id, numbers in places.items()}
    return {
        id: _predicted(in_sequence.get(id) or scores, scores if source.score_column else {})._replace(**notes[id])
        for id, scores in scored.items()
    }
