"""Makes one release's tabular list from an earlier one's, by a table in `changes/`."""

from bisect import bisect
from xml.etree.ElementTree import Element, SubElement

from treecoder.ontology.tabular import element_text
from treecoder.wordlists import read_rows


def amend(tabular: Element, release: str) -> None:
    """Apply the release's table of changes to the XML, in place."""
    codes = {_name(diag): diag for diag in tabular.iter("diag")}
    parents = {child: parent for parent in tabular.iter() for child in parent if child.tag in ("diag", "section")}
    for name, text in read_rows(f"ontology/changes/{release}.txt"):
        code, _, loses = name.partition(" ")
        if loses:
            for terms in codes[code].iterfind("inclusionTerm"):
                terms[:] = [term for term in terms if element_text(term) not in text.split("; ")]
        elif text == "-":
            parents[codes[code]].remove(codes[code])
        elif code in codes:
            next(codes[code].iter("desc")).text = text
        else:
            parent = codes[code[:-1].rstrip(".")] if "." in code else _block_for(code, codes, parents)
            codes[code] = _insert(parent, code, text)


def _block_for(category: str, codes: dict[str, Element], parents: dict[Element, Element]) -> Element:
    """The block for a new category: that of the category before it, or a new one if that is a block by itself."""
    block = parents[codes[max(code for code in codes if len(code) == 3 and code < category)]]
    return block if "-" in block.attrib["id"] else SubElement(parents[block], "section", id=category)


def _insert(parent: Element, code: str, title: str) -> Element:
    diag = Element("diag")
    SubElement(diag, "name").text = code
    SubElement(diag, "desc").text = title
    siblings = parent.findall("diag")
    later = siblings[bisect(siblings, code, key=_name) :]
    parent.insert(list(parent).index(later[0]) if later else len(parent), diag)
    return diag


def _name(diag: Element) -> str:
    return element_text(diag.find("name"))
