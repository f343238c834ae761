"""How much of a code's wording a note has, whether or not the coder found the code."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache

from treecoder.candidates.terms import TermTable
from treecoder.ontology import Node
from treecoder.ontology.specificity import without_denials
from treecoder.result import Evidence
from treecoder.text import Document
from treecoder.text.words import normaliser

_FILLER = "unspecified, uncomplicated, other, specified, site, side, part, not elsewhere classified"


@lru_cache(maxsize=4096)
def titled(node: Node) -> frozenset[str]:
    """The concepts that a code's title asserts."""
    return normaliser().concepts(without_denials(node.stem.title)) - normaliser().concepts(_FILLER)


class Wording:
    """A share runs from 0 to 1, and weighs each concept by its rarity."""

    def __init__(self, document: Document, terms: TermTable) -> None:
        self._document, self._terms = document, terms

    def share(self, concepts: Iterable[str], said: Collection[str]) -> float:
        weights = [(self._terms.weight(concept), concept in said) for concept in sorted(concepts)]
        total = sum(weight for weight, _ in weights)
        return sum(weight for weight, is_said in weights if is_said) / total if total else 1

    def anywhere(self, concepts: Iterable[str]) -> float:
        return self.share(concepts, self._sentences_with)

    def rarest_unsaid(self, concepts: Iterable[str], said: Collection[str] | None = None) -> float:
        """The weight of the rarest concept that is not `said`, or by default is nowhere in the note. About 0 to 1."""
        said = self._sentences_with if said is None else said
        return max((self._terms.weight(concept) for concept in concepts if concept not in said), default=0) / 10

    def in_one_sentence(self, concepts: Collection[str]) -> float:
        said = defaultdict(set)
        for concept in concepts:
            for sentence in self._sentences_with.get(concept, ()):
                said[sentence].add(concept)
        return max((self.share(concepts, each) for each in set(map(frozenset, said.values()))), default=0)

    def around(self, evidence: Iterable[Evidence]) -> set[str]:
        """The concepts of the sentences that hold this evidence."""
        document = self._document
        sentences = {document.sentence_at(document.span_of(span)[0]) for span in evidence}
        return {word.concept for sentence in sentences for word in document.words[sentence]}

    def names(self, node: Node) -> list[Collection[str]]:
        """A node's title, and the terms that enter the tree at that very node."""
        below = self._terms.below(node)
        end = self._terms.below(node.children[0]).start if node.children else below.stop
        return [titled(node), *(self._terms.term(id).concepts for id in range(below.start, end))]

    @cached_property
    def _sentences_with(self) -> dict[str, set[int]]:
        found = defaultdict(set)
        for index, words in enumerate(self._document.words):
            for word in words:
                found[word.concept].add(index)
        return dict(found)
