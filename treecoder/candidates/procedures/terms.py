"""The words for procedures and for their characters' values, from the tables, CMS's keys and index, and the lexicon."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from treecoder.ontology.added_tables import added_table
from treecoder.ontology.compiled import compiled_value, stamp
from treecoder.ontology.pcs import (
    DEFINITIONS,
    INDEX,
    OPERATION,
    PART,
    PREFIX,
    TABLES,
    ProcedureTree,
    key_terms,
    value_of,
)
from treecoder.storage import home
from treecoder.text.words import normaliser
from treecoder.wordlists import digest, expand, read_rows

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_RECIPE = (
    *(f"text/{name}.py" for name in ("forms", "abbreviations", "spelling", "words")),
    "ontology/pcs.py",
    "candidates/procedures/terms.py",
    "lexicon/*.txt",
    "lexicon/procedures/*.txt",
)
_ASIDE = re.compile(r"\(.*?\)|[®™]")
_SIDE = re.compile(r"\b(?:Left|Right|Bilateral)\b")


class Source(IntEnum):
    LABEL = 0
    LEXICON = 1
    CMS = 2


class Name(msgspec.Struct, frozen=True, array_like=True):
    """One procedure that a term names."""

    codes: tuple[str, ...]
    """The codes that it may be, the likeliest first. Those from CMS's index are mostly incomplete."""
    source: Source


class Term(msgspec.Struct, array_like=True):
    concepts: tuple[str, ...]
    """The rarest comes first."""
    forms: set[str] = set()
    """Its words as they are written, in any of its wordings."""
    names: list[Name] = []
    """The procedures that it names."""
    values: dict[str, Source] = {}
    """The characters' values that it stands for (see `value_of`), each with the source that says so."""


class Terms(msgspec.Struct):
    fingerprint: str
    by_concept: dict[str, list[Term]]
    """Each term under its rarest concept."""
    categories: dict[str, dict[str, list[str]]]
    """The codes of the categories, by the value of their root operation and then of their body part."""


def load_terms(tree: ProcedureTree) -> Terms:
    year = tree.release.removeprefix(PREFIX)
    sources = {part: path for part in (TABLES, INDEX, DEFINITIONS) if (path := added_table(part, year))}
    key = hashlib.sha256(f"{digest(*_RECIPE)} {[stamp(path) for path in sources.values()]}".encode()).hexdigest()[:16]

    return _load(tree, tuple(sources.items()), key, home("compiled"))


@cache
def _load(tree: ProcedureTree, sources: tuple[tuple[str, Path], ...], key: str, compiled: Path) -> Terms:
    make = partial(_compile, tree, dict(sources), key)
    path = compiled / f"terms-{tree.release}-{key}" / "terms.msgpack"
    return compiled_value(path, Terms, make, f"Compiling release {tree.release}")


def _compile(tree: ProcedureTree, sources: dict[str, Path], fingerprint: str) -> Terms:
    from treecoder.ontology.sources import parse_xml

    categories: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for table in (table for section in tree.root.children for system in section.children for table in system.children):
        for category in table.children:
            categories[category.values[OPERATION]][category.values[PART]].append(category.code)
    terms: dict[frozenset[str], Term] = {}

    def term(phrase: str) -> Term:
        words = normaliser().words(phrase)
        concepts = frozenset(word.concept for word in words)
        found = terms.setdefault(concepts, Term(tuple(concepts)))
        found.forms.update(word.form for word in words)
        return found

    for label in sorted(tree.labels):
        term(_SIDE.sub("", _ASIDE.sub("", label)).removesuffix(" Approach")).values[value_of(label)] = Source.LABEL
    for label, phrases in read_rows("lexicon/procedures/values-*.txt"):
        for phrase in expand(phrases):
            term(phrase).values.setdefault(value_of(label), Source.LEXICON)
    for listed, phrases in read_rows("lexicon/procedures/named-*.txt"):
        name = Name(tuple(listed.split()), Source.LEXICON)
        for found in map(term, expand(phrases)):
            if name not in found.names:
                found.names.append(name)
    roots = {part: parse_xml(path.read_bytes(), str(path)) for part, path in sources.items() if part != TABLES}
    for (_, _, label), phrases_of_key in key_terms(roots[DEFINITIONS]) if DEFINITIONS in roots else ():
        for phrase in phrases_of_key:
            term(_SIDE.sub("", _ASIDE.sub("", phrase))).values.setdefault(value_of(label), Source.CMS)
    for main in roots[INDEX].iter("mainTerm") if INDEX in roots else ():
        if value_of(main.findtext("title", "")) not in categories:  # a root operation's entry only repeats the tables
            for phrase, codes in _entries(main, ""):
                term(phrase).names.append(Name(codes, Source.CMS))

    terms.pop(frozenset(), None)
    counts = Counter(concept for concepts in terms for concept in concepts)
    by_concept = defaultdict(list)
    for found in terms.values():
        found.concepts = tuple(sorted(found.concepts, key=lambda concept: (counts[concept], concept)))
        by_concept[found.concepts[0]].append(found)
    return Terms(fingerprint, by_concept, categories)


def _entries(entry: "Element", above: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each wording in the index with its codes. Sub-entries without a title are alternatives for the one above."""
    phrase = f"{above} {_ASIDE.sub('', entry.findtext('title', ''))}"
    below = entry.findall("term")
    own = [each for each in (*entry, *(each for each in below if each.find("title") is None)) if each.tag != "title"]
    listed = (found for each in own if each.find("title") is None for found in each.iter())
    if codes := tuple(
        dict.fromkeys(each.text for each in listed if each.tag in ("code", "codes", "tab") and each.text)
    ):
        yield phrase, codes
    for each in below:
        if each.find("title") is not None:
            yield from _entries(each, phrase)
