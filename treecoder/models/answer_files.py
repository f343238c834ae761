"""Takes answers in the Batch output format, from OpenAI or `vllm run-batch`, into the cache."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from treecoder.errors import AnswerError, InputError, ModelError
from treecoder.models.cache import Cache, StoredAnswer
from treecoder.models.replies import Completion, check_schema, error_fields, failure
from treecoder.models.request_files import RequestFolder
from treecoder.models.shapes import Json
from treecoder.terminal import printable, say

Outcome = Literal["stored", "failed", "not run", "not waiting", "unreadable"]

_NOT_RUN = ("batch_expired", "batch_cancelled")
_REASONS_SHOWN = 5


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _AnswerLine(BaseModel):
    custom_id: str
    response: _Response | None
    error: Any = None

    def answer(self, request: Json) -> StoredAnswer:
        if self.error or self.response is None or self.response.status_code != 200:
            status = self.response.status_code if self.response else 400
            raise failure(status, self.error or (self.response and self.response.body))
        prompt = "\n".join(message["content"] for message in request["messages"])
        answer = Completion.parse(self.response.body).answer(prompt)
        check_schema(answer, request["response_format"]["json_schema"]["schema"])
        return answer


def load_answers(path: Path, files: Iterable[Path]) -> Counter[Outcome]:
    """Store the valid answers to a folder's requests, and count a failed attempt for each of the others."""
    folder = RequestFolder(path)
    with folder.locked():
        return take_answers(folder, (line for file in files for line in _lines(file)))


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="replace") as lines:
        if not any(map(_parse, lines)):
            raise InputError(f"{path} is not in the Batch output format: no line has a `custom_id` and a `response`.")
        lines.seek(0)
        yield from lines


def _parse(line: str) -> _AnswerLine | None:
    try:
        return _AnswerLine.model_validate_json(line)
    except ValidationError:
        return None


def take_answers(folder: RequestFolder, lines: Iterable[str]) -> Counter[Outcome]:
    """Store the answers among the lines, and remove their requests from the folder, which must be locked."""
    cache = Cache()
    counts: Counter[Outcome] = Counter()
    stored: set[str] = set()
    failed: dict[str, AnswerError] = {}
    fatal = None
    for line in map(_parse, filter(str.strip, lines)):
        if line is None:
            counts["unreadable"] += 1
        elif line.custom_id not in folder.waiting or line.custom_id in stored:
            counts["not waiting"] += 1
        elif error_fields(line.error).get("code") in _NOT_RUN:
            counts["not run"] += 1
        else:
            try:
                cache.keep(line.custom_id, line.answer(folder.body(line.custom_id)))
                stored.add(line.custom_id)
                failed.pop(line.custom_id, None)
            except AnswerError as error:
                failed[line.custom_id] = error
            except ModelError as error:  # such as a wrong key: the request is not at fault, so it stays
                fatal = error
    for key, reason in failed.items():
        folder.manifest.record(key, reason)
    folder.remove(stored | failed.keys())
    for why, count in Counter(map(str, failed.values())).most_common(_REASONS_SHOWN):
        say(f"{count:,} failed: {printable(why)}")
    if fatal:
        raise fatal
    counts["stored"], counts["failed"] = len(stored), len(failed)
    return counts
