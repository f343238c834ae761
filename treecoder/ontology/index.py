"""Reads a release's alphabetic index and its neoplasm, drug and external-cause tables as flat phrases."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treecoder.ontology.sources import parse_xml
from treecoder.ontology.tabular import element_text

# How a note words each column of the table of drugs and chemicals.
_DRUG_COLUMNS = {
    "2": ("poisoning", "overdose"),
    "3": ("intentional poisoning", "intentional overdose"),
    "4": ("assault poisoning",),
    "6": ("adverse effect", "side effect"),
    "7": ("underdosing",),
}
_MOST_WORDINGS = 8
_MOST_BORROWED = 40


class Line(NamedTuple):
    phrase: str
    optional: str
    """The non-essential modifiers, in brackets, of this entry and those above it."""
    codes: list[str]
    """Its code and any manifestation code; for a neoplasm site, the code for each behaviour."""
    borrowed: bool = False
    """Whether it was reached through a cross-reference."""


class Index(NamedTuple):
    lines: list[Line]
    sites: list[Line]


def read_index(parts: Mapping[str, Path]) -> Index:
    index = Index([], [])
    for part, path in parts.items():
        main_terms = parse_xml(path.read_bytes(), path.name).findall("letter/mainTerm")
        if part == "neoplasm":
            for site in (site for main in main_terms for site in main.iterfind("term")):
                for levels, optional, term in _descend(site):
                    if cells := [_code(cell) for cell in term.iterfind("cell")]:
                        index.sites.extend(_lines(levels, optional, (cells + [""] * 6)[:6]))
        elif part == "drug":
            index.lines.extend(_drug_lines(main_terms))
        else:
            index.lines.extend(_index_lines(main_terms))
    return index


def _index_lines(main_terms: list[Element]) -> Iterator[Line]:
    by_name = {name.lower(): main for main in reversed(main_terms) for name in _names(main)}
    for main in main_terms:
        for levels, optional, term in _descend(main):
            if codes := _codes(term):
                yield from _lines(levels, optional, codes)
            elif (target := _follow(element_text(term.find("see")), by_name)) is not None:
                # "Ache, see Pain" borrows the target's subterms too, unless they would swamp the index.
                subterms = list(islice(_descend(target), _MOST_BORROWED + 1))
                for deeper, more, found in subterms[:1] if len(subterms) > _MOST_BORROWED else subterms:
                    if codes := _codes(found):
                        yield from _lines(levels + deeper[1:], f"{optional} {more}", codes, borrowed=True)


def _drug_lines(main_terms: list[Element]) -> Iterator[Line]:
    for main in main_terms:
        for levels, optional, term in _descend(main):
            for cell in term.iterfind("cell"):
                if (wordings := _DRUG_COLUMNS.get(cell.get("col", ""))) and (code := _code(cell)):
                    yield from _lines([list(wordings), *levels], optional, [code])


def _descend(term: Element) -> Iterator[tuple[list[list[str]], str, Element]]:
    """Each term at or below this one, with the names at each level on the way and their modifiers."""
    names, optional = _names(term), " ".join(map(element_text, term.iterfind("title/nemod")))
    yield [names], optional, term
    for child in term.iterfind("term"):
        for levels, more, found in _descend(child):
            yield [names, *levels], f"{optional} {more}", found


def _names(term: Element) -> list[str]:
    """The spellings that a title lists: "Abscess, abscessed"."""
    title = term.find("title")
    essential = "" if title is None else " ".join([title.text or "", *(child.tail or "" for child in title)])
    names = [" ".join(name.split()) for name in essential.split(",")]
    if any(" " in name for name in names[:-1]):  # commas in a phrase, and no list of spellings
        return [" ".join(names)]
    return [name for name in names if name] or [""]


def _follow(reference: str, by_name: dict[str, Element]) -> Element | None:
    """The entry that a reference such as "see Pain, abdominal" points to."""
    main, *steps = (step.strip().lower() for step in reference.split(","))
    term = by_name.get(main)
    for step in steps:
        if term is None or step.startswith("by "):
            break
        if step not in map(str.lower, _names(term)):
            term = next((child for child in term.iterfind("term") if step in map(str.lower, _names(child))), None)
    return term


def _codes(term: Element) -> list[str]:
    return [code for tag in ("code", "manif", "subcat", "seecat") if (code := _code(term.find(tag)))]


def _code(element: Element | None) -> str:
    return element_text(element).strip("-. ")


def _lines(levels: list[list[str]], optional: str, codes: list[str], borrowed: bool = False) -> Iterator[Line]:
    """A line for each way to pick one spelling at each level, up to a limit."""
    return (Line(", ".join(chosen), optional, codes, borrowed) for chosen in islice(product(*levels), _MOST_WORDINGS))
