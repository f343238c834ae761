"""Finds each place where a note names a procedure, or a root operation together with a body part.

A category is a root operation on a body part: the first four characters of a code.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from treecoder.candidates.procedures.terms import Name, Source, Term, Terms
from treecoder.ontology.pcs import OPERATION, PART, Procedure, ProcedureTree
from treecoder.text import Document, Mention
from treecoder.text.forms import Connector
from treecoder.text.words import Word

_WIDEST_GAP = 7
"""The most other words within a procedure's name."""
_REACH = 14
"""The most words between an operation and its body part."""
# These limits keep the work linear in the note's length.
_MOST_LISTED = 30  # titles, and diagnoses
_MOST_CONTEXT = 40  # terms taken from those
_MOST_REPEATS = 3  # uses of one term in a sentence
_MOST_LEADS = 50  # for one category
_LONGEST_TITLE = 60
_NARRATIVE = re.compile(r"\b(?:was|were|is|are|patient|we|i)\b")
_DIAGNOSES = ("diagnoses", "admitting")
_UNTOLD = frozenset({"family", "social", "allergies", "review", "precautions", "staff", "instructions", "consent"})
"""Sections that never tell what was done."""


@dataclass(eq=False)
class Hit:
    """Where the words of one term stand in a sentence."""

    document: Document
    sentence: int
    term: Term
    positions: frozenset[int]
    first: int
    last: int
    is_inside: bool = False
    """Whether a longer term of its own kind, said just as closely, holds its words."""

    @property
    def gap(self) -> int:
        return self.last - self.first + 1 - len(self.positions)

    @property
    def words(self) -> list[Word]:
        return self.document.words[self.sentence]

    @cached_property
    def wording(self) -> str:
        return " ".join(sorted(self.term.concepts))

    @cached_property
    def connector(self) -> Connector:
        return loosest(self.words, self.first, self.last)

    @cached_property
    def is_literal(self) -> bool:
        return all(self.words[at].form in self.term.forms for at in self.positions)

    @cached_property
    def mention(self) -> Mention:
        return Mention(self.document, self.words[self.first].start, self.words[self.last].end)


class Lead(NamedTuple):
    """One piece of evidence for a category: a procedure's name, or a root operation and a body part."""

    action: Hit
    """The name, or the root operation."""
    site: Hit | None = None
    """The body part, unless the action's name implies it."""
    name: Name | None = None
    code: str = ""
    """The code among `name.codes` that gave this lead. It may be for the other side of the body."""

    @property
    def is_near(self) -> bool:
        """Whether all its words are in one sentence."""
        return not self.site or self.site.sentence == self.action.sentence

    @property
    def distance(self) -> int:
        """In words, from the operation to the body part."""
        if not self.site:
            return 0
        apart = max(self.site.first - self.action.last, self.action.first - self.site.last, 0)
        return apart if self.is_near else _REACH + 1

    @property
    def mention(self) -> Mention:
        own = self.action.mention
        if not (self.site and self.is_near):
            return own
        return Mention(own.document, min(own.start, self.site.mention.start), max(own.end, self.site.mention.end))


def loosest(words: list[Word], first: int, last: int) -> Connector:
    """The loosest connector between two words."""
    return max((word.connector for word in words[first + 1 : last + 1]), default=Connector.NONE)


class Reading:
    """One note's hits and leads."""

    def __init__(self, document: Document, tree: ProcedureTree, terms: Terms) -> None:
        self.document, self._tree, self._terms = document, tree, terms
        sentences = document.sentences
        self.hits = [[] if each.section in _UNTOLD else self._find(at) for at, each in enumerate(sentences)]
        self.titles = frozenset(islice(filter(self._is_title, range(len(sentences))), _MOST_LISTED))
        """The sentences that list what was done."""
        self.diagnoses = frozenset(
            islice((at for at, each in enumerate(sentences) if each.section in _DIAGNOSES), _MOST_LISTED)
        )
        self.values = [{value: hit for hit in hits for value in hit.term.values} for hits in self.hits]
        """For each sentence, the hit for each character's value that it says, such as an approach or a body part."""
        self.counts = Counter(value for values in self.values for value in values)
        self.leads: dict[Procedure, list[Lead]] = defaultdict(list)
        """Each category's leads, the strongest first."""
        context = [hit for at in sorted(self.titles | self.diagnoses) for hit in self.hits[at]]
        context = list({hit.wording: hit for hit in context if hit.term.values}.values())[:_MOST_CONTEXT]
        for at, hits in enumerate(self.hits):
            far = context if at in self.titles else self.hits[at - 1] if at else []
            for category, lead in self._leads(
                hits, list({hit.wording: hit for hit in far if hit.sentence != at}.values())
            ):
                self.leads[category].append(lead)
                if len(self.leads[category]) > 2 * _MOST_LEADS:
                    self._keep_strongest(category)
        for category in self.leads:
            self._keep_strongest(category)

    def _keep_strongest(self, category: Procedure) -> None:
        self.leads[category] = sorted(self.leads[category], key=self.strength, reverse=True)[:_MOST_LEADS]

    def strength(self, lead: Lead) -> float:
        """A rough score that orders one category's leads. Most features come from the strongest."""
        action, site = lead.action, lead.site
        return (
            3 * (action.sentence in self.titles)
            + (2.5 if lead.name and lead.name.source == Source.LEXICON else 1.5 if lead.name else 0)
            + 0.3 * len(action.positions)
            - 0.3 * action.gap
            - 0.15 * lead.distance
            - 1.5 * (action.is_inside + bool(site and site.is_inside))
        )

    def _is_title(self, at: int) -> bool:
        start, end, section = self.document.sentences[at][:3]
        is_placed = section == "procedures" or (at < 2 and section == "body")
        is_short = len(self.document.words[at]) <= _LONGEST_TITLE
        return is_placed and is_short and not _NARRATIVE.search(self.document.lower, start, end)

    def _find(self, sentence: int) -> list[Hit]:
        where = defaultdict(list)
        for position, word in enumerate(self.document.words[sentence]):
            where[word.concept].append(position)
        hits = []
        for concept, anchors in where.items():
            for term in self._terms.by_concept.get(concept, ()):
                if all(other in where for other in term.concepts):
                    for anchor in anchors[:_MOST_REPEATS]:
                        near = frozenset(min(where[each], key=lambda at: abs(at - anchor)) for each in term.concepts)
                        hits.append(Hit(self.document, sentence, term, near, min(near), max(near)))
        hits = [hit for hit in hits if hit.gap <= (_WIDEST_GAP if hit.term.names else 2)]
        longer = [hit for hit in hits if len(hit.positions) > 1]
        for hit in hits:
            hit.is_inside = any(
                hit.positions < other.positions
                and other.gap <= hit.gap + 1
                and (other.term.names or not hit.term.names)
                for other in longer
            )
        return hits

    def _leads(self, hits: list[Hit], far: list[Hit]) -> Iterator[tuple[Procedure, Lead]]:
        """The leads in one sentence's `hits`. A body part may also come from `far`, hits in other sentences."""
        sites = [hit for hit in hits if hit.term.values]
        for action in hits:
            operations = dict.fromkeys(value for value in action.term.values if value in self._terms.categories)
            for name in action.term.names:
                for code in name.codes:
                    if not (named := self._tree.get(code[: PART + 1]) or self._tree.get(code[:PART])):
                        continue
                    operations[named.values[OPERATION]] = None
                    if len(named.code) > PART:
                        for category in named.twins.values() or [named]:
                            yield category, Lead(action, None, name, code)
            if not operations:
                continue
            distances = sorted((-Lead(action, site).distance, at) for at, site in enumerate(sites))
            nearest = {sites[at].wording: sites[at] for distance, at in distances if -distance <= _REACH}
            for site in (*nearest.values(), *far):
                for operation in operations:
                    by_part = self._terms.categories[operation]
                    for code in (code for part in site.term.values for code in by_part.get(part, ())):
                        yield self._tree[code], Lead(action, site)
