"""The results that go into a report."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import ValidationError

from treecoder.corpus import formats
from treecoder.corpus.files import file_encoding
from treecoder.corpus.notes import some
from treecoder.corpus.spelling import CodeSystem, is_icd9
from treecoder.errors import InputError
from treecoder.ontology import icd9
from treecoder.result import RESULT_FORMAT, Result

MOST_NOTES = 10_000


class SavedResult(Result):
    note_digest: str | None = None
    """Of the text that was coded, as `treecoder code -o` records it."""


def read_results(path: Path | str, ids: Collection[str] = (), first: int | None = None) -> list[Result]:
    """Those with these ids, or the first so many, or all. A failed note's later result replaces it."""
    path = Path(path)
    if not formats.is_json(path) and (journal := Path(f"{path}.jsonl")).is_file():
        path = journal  # a run to a table keeps its whole results there
    if not formats.is_json(path):
        raise InputError(f"{path} is not JSON Lines. A report needs the results of `treecoder code -o NAME.jsonl`.")
    results: dict[str, Result] = {}
    for number, line in formats.json_values(path, file_encoding(path)):
        place = f"{path}, line {number}"
        if not (isinstance(line, dict) and "codes" in line and isinstance(id := line.get("id"), str)):
            raise InputError(f"{place}: not a result of `treecoder code`.")
        if id in results and results[id].complete:
            raise InputError(f"{path} has more than one result for id {id}.")
        if id in results or ((not ids or id in ids) and len(results) != first):
            results[id] = _result(line, place)
        if len(results) > MOST_NOTES:
            raise InputError(f"A report holds at most {MOST_NOTES:,} notes. Choose some with --first or --ids.")
    if absent := [id for id in ids if id not in results]:
        raise InputError(f"{path} has no result for {some(absent)}.")
    return list(results.values())


def _result(line: dict[str, object], place: str) -> Result:
    if line.get("format", RESULT_FORMAT) != RESULT_FORMAT:
        raise InputError(f"{place}: a result format that this version cannot read. Upgrade it.")
    try:
        return SavedResult.model_validate(line)
    except ValidationError:  # its message would quote the line
        raise InputError(f"{place}: not a result of `treecoder code`.") from None


def has_procedures(result: Result) -> bool:
    """Whether its procedures were coded, even if it has none."""
    return bool(result.procedure_release or result.procedures)


def system_of(results: Sequence[Result]) -> CodeSystem:
    """PLM-ICD's results name no release, so their codes tell."""
    codes = Counter(
        code.code for result in results if not result.release for code in (*result.codes, *result.procedures)
    )
    is_named = any(result.release.startswith(icd9.PREFIX) for result in results)
    return "icd9" if is_named or is_icd9(codes, most=0.5) else "icd10"
