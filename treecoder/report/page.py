"""Writes the page: its fixed files, the trees, an index of the notes, and a block of JSON for each note."""

import json
from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from treecoder.corpus import Note
from treecoder.corpus.notes import some
from treecoder.errors import InputError
from treecoder.ontology import BUNDLED, icd9, load_ontology
from treecoder.report.notes import DIAGNOSES, PROCEDURES, CodedNote, kind_of
from treecoder.report.results import has_procedures, system_of
from treecoder.report.trees import packed
from treecoder.result import Result
from treecoder.storage import check_replaceable, replacing

LARGEST_PAGE = 400_000_000

_START = '<!doctype html>\n<html lang="en" data-generator="treecoder">'
_SCRIPTS = "dom search trees review files list items text path queries cards codes finder page"
"""They are joined in this order, and share one scope."""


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
    texts = {id: Note(id, note) if isinstance(note, str) else note for id, note in given.items()}
    notes = [CodedNote(result, texts.get(str(result.id), Note("", ""))) for result in results]
    _check(notes, gold)
    if without_result is None:
        without_result = sorted(texts.keys() - {result.id for result in results})
    releases = _releases(results)
    ontologies = {name: load_ontology(name) for name in sorted({n for each in releases for n in each.values()} - {""})}
    by_kind = _by_kind(gold)
    listed = [
        note.listing(own, by_kind.get(str(note.result.id), {})) for note, own in zip(notes, releases, strict=True)
    ]
    index = {
        "key": sha256(json.dumps(listed).encode()).hexdigest()[:16],
        "releases": [
            {"system": "ICD-9-CM procedures" if name == icd9.PROCEDURES else ontology.system, "release": name}
            for name, ontology in ontologies.items()
        ],
        "withoutResult": {"count": len(without_result), "ids": some(without_result)},
        "notes": listed,
    }
    head, tail = _frame()
    yield head.encode() + _block("index", index)
    yield from (_block(f"tree-{name}", packed(ontology)) for name, ontology in ontologies.items())
    yield from (_block(f"note-{number}", note.contents()) for number, note in enumerate(notes))
    yield tail.encode()


def _check(notes: list[CodedNote], gold: Mapping[str, object]) -> None:
    ids = {each.result.id for each in notes}
    if not notes:
        raise InputError("There are no results to report.")
    if None in ids or len(ids) < len(notes):
        raise InputError("Each result in a report needs an id of its own.")
    if gold and ids.isdisjoint(gold):
        raise InputError("None of the results has an id that is in the gold.")
    if absent := [str(each.result.id) for each in notes if each.result.complete and not each.note.text]:
        raise InputError(f"The notes hold no text for {some(absent)}. Give the notes that were coded.")
    if changed := [str(each.result.id) for each in notes if not each.fits()]:
        raise InputError(f"These notes differ from those that were coded: {some(changed)}. Give the same notes.")


def _releases(results: list[Result]) -> list[dict[str, str]]:
    """For each result, the kinds of code to review, with their releases. PLM-ICD's procedures have none."""
    default = icd9.DIAGNOSES if system_of(results) == "icd9" else BUNDLED
    newest = max(result.procedure_release for result in results)
    releases = [{DIAGNOSES: result.release or default} for result in results]
    for result, own in zip(results, releases, strict=True):
        if has_procedures(result) or (newest and not result.complete):
            own[PROCEDURES] = result.procedure_release or newest
    return releases


def _by_kind(gold: Mapping[str, Sequence[str]]) -> dict[str, dict[str, list[str]]]:
    """Gold that holds no procedure at all says nothing of procedures, and likewise of diagnoses."""
    kinds = {kind_of(code) for codes in gold.values() for code in codes} or {DIAGNOSES}
    return {
        id: {kind: [code for code in dict.fromkeys(codes) if kind_of(code) == kind] for kind in kinds}
        for id, codes in gold.items()
    }


def _block(id: str, value: Any) -> bytes:
    """With no `<` left in it, no text can end the element."""
    data = json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")
    return f'<script type="application/json" id="{id}">{data}</script>\n'.encode()


@cache
def _frame() -> tuple[str, str]:
    """What comes before and after the data. The policy lets the page's own script and style run, and nothing load."""
    style, script = _asset("page.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; form-action 'none'"
    head = f'<meta charset="utf-8">\n<meta http-equiv="Content-Security-Policy" content="{policy}">'
    tail = f'<script type="module">{script}</script>\n</html>\n'
    return f"{_START}\n{head}\n<style>{style}</style>\n{_asset('page.html')}", tail


def _asset(name: str) -> str:
    return (Path(__file__).with_name("assets") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
