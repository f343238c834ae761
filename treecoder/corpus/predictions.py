"""Saved predictions: treecoder's results, a CodiEsp run file, any table of codes, or a JSON object from id to codes."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from treecoder.corpus import formats
from treecoder.corpus.codes import CodeTable, codes_in, number_in, place_in
from treecoder.corpus.files import file_encoding
from treecoder.corpus.gold import read_mapping
from treecoder.corpus.layouts import SEQUENCE_NAMES, note_key
from treecoder.errors import InputError
from treecoder.result import RESULT_FORMAT


class Prediction(NamedTuple):
    """What scoring needs of one note's result. It holds none of the note's words."""

    codes: list[str]
    """In sequence, the principal diagnosis first."""
    ranked: list[str]
    """The codes and any runners-up, best score first; in the order given where there are no scores."""
    complete: bool = True
    truncated: bool = False
    usage: dict[str, float] | None = None
    signature: str = ""
    release: str = ""
    search: "TracedNodes | None" = None


class TracedNodes(NamedTuple):
    """The nodes that a traced search met, by what became of them."""

    has_leads: bool
    accepted: tuple[str, ...]
    rejected: tuple[str, ...]
    unasked: tuple[str, ...]
    dropped: tuple[str, ...]


def read_predictions(path: Path | str) -> dict[str, Prediction]:
    path = Path(path)
    if (mapping := read_mapping(path)) is not None:
        return {note_key(id): _listed(codes) for id, codes in mapping.items()}
    source = CodeTable(path)
    if formats.is_json(path) and {"id", "codes"} <= set(source.table.columns):
        return _by_id(_lines(path), path)
    return _from_table(source)


def from_result(line: dict[str, Any]) -> Prediction:
    """Read a result as JSON has it. Only `codes` is needed, and each may be a plain string."""
    items = line.get("codes") or []
    codes = list(dict.fromkeys(codes_in(items)))
    ranked = codes
    if isinstance(items, list) and all(isinstance(item, dict) and item.get("score") is not None for item in items):
        scored = sorted(items + (line.get("runners_up") or []), key=lambda item: -float(item["score"]))
        ranked = list(dict.fromkeys(codes_in(scored)))
    usage = {name: float(value) for name, value in (line.get("usage") or {}).items() if isinstance(value, int | float)}
    if line.get("seconds") is not None:
        usage["seconds"] = float(line["seconds"])
    return Prediction(
        codes,
        ranked,
        complete=line.get("complete") is not False,
        truncated=bool(line.get("truncated")),
        usage=usage or None,
        signature=sys.intern(line.get("signature") or ""),
        release=sys.intern(line.get("release") or ""),
        search=_search(line) if line.get("trace") else None,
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


def _listed(codes: list[str]) -> Prediction:
    codes = list(dict.fromkeys(codes))
    return Prediction(codes, codes)


def _lines(path: Path) -> Iterator[tuple[str, Prediction]]:
    for number, line in formats.json_values(path, file_encoding(path)):
        try:
            id, prediction = formats.plain(line["id"]).strip(), from_result(line)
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
    notes: dict[str, Prediction] = {}
    places: dict[str, dict[str, float]] = {}
    order = source.table.find(*SEQUENCE_NAMES)
    columns = map(source.table.find, ("complete", "truncated", "signature"))
    for id, codes, (score, place, complete, truncated, signature) in source.rows(source.score_column, order, *columns):
        id = re.sub(r"^'(?=[-=+@])", "", id)  # the mark that keeps a spreadsheet from running a cell
        if id not in scored:
            scored[id] = {}
            finished, cut = str(complete).lower() != "false", str(truncated).lower() == "true"
            notes[id] = Prediction([], [], finished, cut, signature=sys.intern(str(signature or "")))
        for code in codes:
            scored[id].setdefault(code, number_in(score) or 0)
            if order:
                places.setdefault(id, {}).setdefault(code, place_in(place))
    in_sequence = {id: sorted(numbers, key=numbers.__getitem__) for id, numbers in places.items()}
    return {
        id: notes[id]._replace(
            codes=in_sequence.get(id) or list(scores), ranked=sorted(scores, key=lambda code: -scores[code])
        )
        for id, scores in scored.items()
    }
