"""Fits the lexicon to one release: a phrase follows its code if that has been split or moved."""

from collections.abc import Callable, Iterator

from treecoder.ontology import Node, Ontology
from treecoder.ontology.code_tables import look_up
from treecoder.ontology.lineage import successors
from treecoder.wordlists import expand, read_rows

Concepts = Callable[[str], frozenset[str]]


def conditions(ontology: Ontology, concepts: Concepts) -> Iterator[tuple[str, Node | None]]:
    """Each phrase of the lexicon with its node, or with None for a phrase that is listed as no condition."""
    newer = [
        (phrase, node)
        for code, listed in read_rows("lexicon/new-conditions.txt")
        if (node := ontology.get(code))
        for phrase in expand(listed)
    ]
    replaced = {concepts(phrase) for phrase, _ in newer}
    for code, listed in read_rows("lexicon/conditions/*.txt"):
        entry = current(code, ontology) or ontology.nearest(code)
        if not entry and code != "-":
            continue
        for phrase in expand(listed):
            if concepts(phrase) not in replaced:
                yield phrase, entry and _named_below(entry, phrase, concepts)
    yield from newer


def site_codes(listed: str, ontology: Ontology) -> list[str]:
    """A site's code for each behaviour of tumour."""
    primary, secondary, *others = listed.split()
    own = ontology.first_billable(*look_up("secondary-sites", primary))
    return [primary, own.code if own else secondary, *others]


def current(code: str, ontology: Ontology) -> Node | None:
    """The code's node, or else the one that took its place."""
    return next(iter(successors(code, ontology)), None)


def _named_below(heading: Node, phrase: str, concepts: Concepts) -> Node:
    """The one code below the heading that the phrase names, as "Brugada" names I49.81. Otherwise the heading."""
    if heading.default.stem is heading.stem:
        return heading
    given = concepts(heading.title) | concepts("syndrome disease")
    added = concepts(phrase) - given
    stems = {leaf.stem for leaf in heading.leaves()} if added else ()
    named = [stem for stem in stems if any(concepts(name) - given == added for name in (stem.title, *stem.terms))]
    return named[0] if len(named) == 1 else heading
