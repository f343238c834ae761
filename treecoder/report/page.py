"""Writes the page: its fixed files, an index of the notes, and a block of JSON for each, parsed when it is shown."""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from treecoder.corpus import Note
from treecoder.corpus.notes import some
from treecoder.corpus.reading import encodable
from treecoder.errors import InputError
from treecoder.ontology import BUNDLED, Node, Ontology, icd9, load_ontology
from treecoder.report.results import SavedResult, system_of
from treecoder.result import Code, Result
from treecoder.runs.journal import digest
from treecoder.storage import check_replaceable, replacing

LARGEST_PAGE = 400_000_000

_START = '<!doctype html>\n<html lang="en" data-generator="treecoder">'
_PROCEDURE = "procedure:"
"""Keeps a procedure's node apart from a diagnosis's: B03 is in both trees."""
_SCRIPTS = ("dom.js", "review.js", "tree.js", "page.js")


def write_report(
    path: Path | str,
    results: Iterable[Result],
    texts: Mapping[str, str | Note],
    gold: Mapping[str, Sequence[str]] | None = None,
    without_result: Collection[str] | None = None,
) -> None:
    """Write `page_html` to a private file, which replaces nothing but an earlier report."""
    check_replaceable(Path(path), _START.encode(), "a report")
    with replacing(Path(path)) as file:
        for part in _parts(list(results), texts, gold or {}, without_result):
            file.write(part)
            if file.tell() > LARGEST_PAGE:
                raise InputError(f"The page would pass {LARGEST_PAGE // 10**6} MB. Choose notes with --first or --ids.")


def page_html(
    results: Iterable[Result],
    notes: Mapping[str, str | Note],
    gold: Mapping[str, Sequence[str]] | None = None,
    without_result: Collection[str] | None = None,
) -> bytes:
    """The page, in UTF-8. `notes` and `gold` go by the results' ids. An encounter is a `Note` with its documents.

    The page names the notes `without_result`: by default, the others in `notes`.
    """
    return b"".join(_parts(list(results), notes, gold or {}, without_result))


def _parts(
    results: list[Result],
    given: Mapping[str, str | Note],
    gold: Mapping[str, Sequence[str]],
    without_result: Collection[str] | None,
) -> Iterator[bytes]:
    texts = {id: note if isinstance(note, str) else note.text for id, note in given.items()}
    _check(results, texts, gold)
    if without_result is None:
        without_result = sorted(texts.keys() - {result.id for result in results})
    default = icd9.DIAGNOSES if system_of(results) == "icd9" else BUNDLED
    ontologies = [load_ontology(release) for release in sorted({result.release or default for result in results})]
    notes = [_note(result, texts.get(str(result.id), "")) for result in results]
    listed = [_listing(result, gold.get(str(result.id))) for result in results]
    named = {code["code"] for note in notes for part in ("codes", "dropped", "runnersUp") for code in note[part]}
    named.update(verdict["code"] for note in notes for verdict in note["rejected"])
    named.update(code for listing in listed for code in listing["gold"] or ())
    procedures = {code.code for result in results for code in _procedures(result)}
    releases = sorted({result.procedure_release for result in results} - {""})
    branches = [branch for ontology in ontologies for branch in _tree(named, ontology)]
    branches += (branch for release in releases for branch in _tree(procedures, load_ontology(release), _PROCEDURE))
    index = {
        "key": sha256(json.dumps(listed).encode()).hexdigest(),
        "system": ", ".join(dict.fromkeys(ontology.system for ontology in ontologies)),
        "release": ", ".join(ontology.release for ontology in ontologies),
        "withoutResult": {"count": len(without_result), "ids": some(without_result)},
        "notes": listed,
        "tree": list({branch[0]: branch for branch in branches}.values()),
        "billable": _billable(*ontologies),
    }
    head, tail = _frame()
    yield head.encode() + _block("index", index)
    yield from (_block(f"note-{number}", note) for number, note in enumerate(notes))
    yield tail.encode()


def _check(results: list[Result], texts: Mapping[str, str], gold: Mapping[str, object]) -> None:
    ids = {result.id for result in results}
    if not results:
        raise InputError("There are no results to report.")
    if None in ids or len(ids) < len(results):
        raise InputError("Each result in a report needs an id of its own.")
    if gold and ids.isdisjoint(gold):
        raise InputError("None of the results has an id that is in the gold.")
    if absent := [str(result.id) for result in results if result.complete and not texts.get(str(result.id))]:
        raise InputError(f"The notes hold no text for {some(absent)}. Give the notes that were coded.")
    if changed := [str(result.id) for result in results if not _fits(result, texts.get(str(result.id), ""))]:
        raise InputError(f"These notes differ from those that were coded: {some(changed)}. Give the same notes.")


def _fits(result: Result, text: str) -> bool:
    saved = result.note_digest if isinstance(result, SavedResult) and result.complete else None
    if saved and not saved.startswith(digest(text)):
        return False
    text = encodable(text)
    codes = (*result.codes, *result.dropped, *result.runners_up, *_procedures(result))
    spans = (span for code in codes for span in code.evidence)
    return all(0 <= span.start <= span.end <= len(text) and text[span.start : span.end] == span.text for span in spans)


def _procedures(result: Result) -> list[Code]:
    return [*result.procedures, *result.dropped_procedures, *result.procedure_runners_up]


def _listing(result: Result, gold: Sequence[str] | None) -> dict[str, Any]:
    codes = [code.code for code in result.codes]
    return {"id": result.id, "complete": result.complete, "codes": codes, "gold": gold and list(gold)}


def _note(result: Result, text: str) -> dict[str, Any]:
    return {
        **result.model_dump(include={"error", "truncated", "notice", "principal", "signature"}),
        "text": encodable(text),
        "codes": [_code(code) for code in result.codes],
        "dropped": [_code(code) for code in result.dropped],
        "runnersUp": [_code(code) for code in result.runners_up],
        "procedures": [
            _code(code)
            | {"node": _PROCEDURE + code.code, "group": "procedure" if code in result.procedures else "undone"}
            for code in _procedures(result)
        ],
        "rejected": _rejected(result),
    }


def _code(code: Code) -> dict[str, Any]:
    return {**code.model_dump(exclude={"evidence", "path"}), "spans": [(e.start, e.end) for e in code.evidence]}


def _rejected(result: Result) -> list[dict[str, Any]]:
    """Each node that the judge turned down and never accepted, with its best verdict on each stretch of the note."""
    is_translated = result.release.startswith(icd9.PREFIX)  # its trace is of another tree
    steps = result.trace.steps if result.trace and not is_translated else []
    accepted = {verdict.code for step in steps for verdict in step.verdicts if verdict.accepted}
    refusals = sorted(
        ((step, verdict) for step in steps for verdict in step.verdicts if verdict.code not in accepted),
        key=lambda pair: pair[1].probability,
    )
    best = {(verdict.code, step.about and (step.about.start, step.about.end)): verdict for step, verdict in refusals}
    return [
        {"code": code, "about": about, "score": round(verdict.probability, 3), "reason": verdict.reason}
        for (code, about), verdict in best.items()
        if code
    ]


def _tree(codes: Iterable[str], ontology: Ontology, prefix: str = "") -> list[tuple[str, str, str]]:
    """The code, parent and title of each node on the way to these codes, and of each of its siblings."""
    on_paths = {step for node in filter(None, map(ontology.get, codes)) for step in node.path}
    forks: set[Node] = {node.parent for node in on_paths if node.parent}
    branches = sorted(((child, fork) for fork in forks for child in fork.children), key=lambda pair: pair[0].index)
    return [
        (prefix + child.code, prefix + fork.code if fork.parent else prefix, child.title) for child, fork in branches
    ]


@cache
def _billable(*ontologies: Ontology) -> dict[str, str]:
    """The endings of each category's codes, so that a mistyped code never gets into the gold."""
    endings = defaultdict(list)
    for code in dict.fromkeys(node.code for ontology in ontologies for node in ontology.root.leaves()):
        category, _, ending = code.partition(".")
        endings[category].append(ending)
    return {category: ",".join(found) for category, found in endings.items()}


def _block(id: str, value: Any) -> bytes:
    """With no `<` left in it, no text can end the element."""
    data = json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")
    return f'<script type="application/json" id="{id}">{data}</script>\n'.encode()


@cache
def _frame() -> tuple[str, str]:
    """What comes before and after the data. The policy lets the page's own script and style run, and nothing load."""
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; form-action 'none'"
    head = f'<meta charset="utf-8">\n<meta http-equiv="Content-Security-Policy" content="{policy}">'
    return f"{_START}\n{head}\n<style>{style}</style>\n{_asset('page.html')}", f"<script>{script}</script>\n</html>\n"


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
