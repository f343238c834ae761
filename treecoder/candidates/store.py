"""Compiles a release's terms on first use, and finds them again on every later start."""

import gc
import hashlib
from functools import cache, partial
from pathlib import Path

import msgspec

from treecoder.candidates.embedding import write_vectors
from treecoder.candidates.terms import Source, Term, TermTable, write_terms
from treecoder.errors import SettingsError
from treecoder.ontology import Ontology
from treecoder.ontology.compiled import compile_once, stamp
from treecoder.ontology.releases import INDEX_PARTS, TABULAR, part_of
from treecoder.storage import home
from treecoder.wordlists import digest

_RECIPE = (
    *(f"text/{name}.py" for name in ("forms", "abbreviations", "spelling", "words")),
    *(f"ontology/{name}.py" for name in ("tree", "titles", "index", "lineage", "amendments")),
    *(f"candidates/{name}.py" for name in ("terms", "drugs", "gather", "revisions", "store")),
    *(f"ontology/tables/{name}.txt" for name in ("defaults", "groups", "secondary-sites")),
    "ontology/changes/*.txt",
    *(f"lexicon/{folder}*.txt" for folder in ("", "conditions/", "drugs/", "spelling/")),
)
"""The code and lists that terms are made with. Editing any of them changes the folder's name, so none is stale."""


def load_terms(ontology: Ontology, index: str | None) -> TermTable:
    folder, index_parts = locate_terms(ontology, index)
    if compile_once(folder, partial(_write_terms, ontology, index_parts), f"Compiling release {ontology.release}"):
        _open.cache_clear()
    return _open(folder)


def vectors_of(table: TermTable) -> Path:
    """The folder of the terms' embeddings, which few settings need. Making it downloads the encoder.

    That is slow, so the folder is named after the embedded texts, and outlasts any upgrade that leaves those alone.
    """
    texts = (table.folder / "texts.msgpack").read_bytes()
    key = f"{digest('candidates/embedding.py')}-{hashlib.sha256(texts).hexdigest()[:16]}"
    folder = table.folder.with_name(f"vectors-{key}")

    def write(draft: Path) -> None:
        write_vectors(draft, msgspec.msgpack.decode(texts))

    compile_once(folder, write, "Embedding the terms, for partial matches")
    return folder


def locate_terms(ontology: Ontology, index: str | None) -> tuple[Path, dict[str, Path]]:
    """The folder for the compiled terms, and the files of the alphabetic index.

    `index` names the release whose index adds terms. The default is none, since on real notes the index lowered F1.
    """
    found = {part: part_of(index, part) for part in INDEX_PARTS} if index and index != "none" else {}
    parts = {part: path for part, path in found.items() if path}
    if found and not parts:
        raise SettingsError(f"Release {index} has no alphabetic index. Add the CDC's zip with `treecoder release add`.")
    sources = [path for path in (part_of(ontology.release, TABULAR), *parts.values()) if path]
    key = hashlib.sha256(f"{digest(*_RECIPE)} {[stamp(path) for path in sources]}".encode()).hexdigest()[:16]
    return home("compiled") / f"terms-{ontology.release}-{key}", parts


def _worth_embedding(term: Term) -> bool:
    """Whether a term is a short, first-choice name. Long titles differ in details that an embedding does not see."""
    plain = not (term.rank or term.narrowed or term.cause)
    return plain and bool(term.node) and term.source < Source.INDEX and len(term.concepts) <= 5


_open = cache(TermTable)


def _write_terms(ontology: Ontology, index_parts: dict[str, Path], folder: Path) -> None:
    from treecoder.candidates.gather import Gatherer
    from treecoder.candidates.second_process import second_half
    from treecoder.ontology.index import read_index

    thresholds = gc.get_threshold()
    gc.set_threshold(0)  # gathering makes a million objects and no garbage; collecting would take a third of the time
    try:
        with second_half(ontology.release) as wait:
            terms = Gatherer(ontology).terms(read_index(index_parts), wait)
        write_terms(folder, [term for term, _ in terms])
        texts = {id: text for id, (term, text) in enumerate(terms) if _worth_embedding(term)}
        (folder / "texts.msgpack").write_bytes(msgspec.msgpack.encode(texts))
    finally:
        gc.set_threshold(*thresholds)
