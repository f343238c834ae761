"""How well an ICD-9-CM title fits what a note says of one code."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from treecoder.ontology import Node, titles
from treecoder.ontology.pcs import Procedure
from treecoder.result import Evidence
from treecoder.text import Document, Mention, Patient
from treecoder.text.words import NEGATION, normaliser
from treecoder.wordlists import read_rows

_SILENT = re.compile(
    r"\btype II or unspecified type|\bclosed\b(?! reduction)|\bexcept\b.*|\bwith or without\b.*|\bepisode of care\b"
    r"|\bor not applicable|\bcondition or complication|\bnot due to\b.*|\bnonspecific\b",
    re.IGNORECASE,
)
"""The parts of ICD-9-CM's titles that a note need not say: defaults, and phrases that no note has."""
_VAGUE = "disease disorder condition complication site part type specified other unspecified not mention procedure"
_NEAR = 6
"""How many words on each side of the evidence count as around it."""
_MOST_MENTIONS = 8
_CITED, _AROUND, _IMPLIED, _UNSAID = 1.0, 0.7, 0.4, -0.9
"""The score for a title's concept that is in the evidence, around it, in the ICD-10 title, or nowhere."""
_ELSEWHERE = 0.5
"""An unsaid concept costs this much less if the note has it somewhere else."""
_CATCH_ALL = re.compile(r"^(?:Other|Unspecified)\b|, (?:unspecified|not elsewhere classified)$")
_HEADING = 0.4
"""The cost of unsaid concepts is multiplied by this for a catch-all title, whose words only name a group."""
_OTHER, _UNSPECIFIED, _WRONG = -0.4, 0.2, -5.0
"""Added for an "other" title, for an "unspecified" one, and for one that the patient or the procedure rules out."""
_ADULT = 18


class Fit(NamedTuple):
    score: float
    said: frozenset[str]
    """The title's concepts that the evidence, or the words around it, give."""
    implied: frozenset[str]
    """The title's concepts that the ICD-10 title or the patient gives."""
    unsaid: frozenset[str]


class Wording:
    """What is known of a code: its evidence, the words around that, its ICD-10 title and the patient."""

    def __init__(self, note: "NoteWords", sources: Sequence[Node], mentions: Sequence[Mention]) -> None:
        self._note, self._sources, self.mentions = note, sources, tuple(mentions)

    def __add__(self, other: "Wording") -> "Wording":
        return Wording(self._note, [*self._sources, *other._sources], self.mentions + other.mentions)

    @cached_property
    def cited(self) -> frozenset[str]:
        return self._note.concepts(self.mentions[:_MOST_MENTIONS], 0)

    @cached_property
    def around(self) -> frozenset[str]:
        return self.cited | self._note.concepts(self.mentions[:_MOST_MENTIONS], _NEAR)

    @cached_property
    def _implied(self) -> frozenset[str]:
        own = (concepts(f"{titles.affirmed(source.title)} {_restated(source)[0]}") for source in self._sources)
        return concepts(" ".join(_facts(self._note.document.patient))).union(*own)

    @cached_property
    def _ruled_out(self) -> frozenset[str]:
        return concepts(" ".join(_restated(source)[1] for source in self._sources)) - self._implied

    def says(self, phrase: str) -> bool:
        return phrase in _facts(self._note.document.patient) or normaliser().concepts(phrase) <= self.around

    def fit(self, node: Node) -> Fit:
        """The fit of the title's best reading.

        An "other" title loses a tie, since it needs a condition that no title names.
        """
        is_other = titles.is_residual(node.title) and not any(titles.is_residual(each.title) for each in self._sources)
        lean = _OTHER * is_other + _UNSPECIFIED * ("nspecified" in node.title)
        lean += _WRONG * _is_for_others(node, self._note.document.patient)
        unsaid_cost = _UNSAID * (_HEADING if _CATCH_ALL.search(node.title) else 1)
        best = max((self._fit(needed, unsaid_cost) for needed in _readings(node)), key=lambda fit: fit.score)
        return best._replace(score=best.score + lean)

    def _fit(self, needed: frozenset[str], unsaid_cost: float) -> Fit:
        said, rest = needed & self.around, needed - self.around
        unsaid = rest - self._implied
        score = _CITED * len(said & self.cited) + _AROUND * len(said - self.cited) + _IMPLIED * len(rest - unsaid)
        # The two systems often word one thing differently, so each further unsaid concept costs less.
        score += unsaid_cost * math.sqrt(len(unsaid) - _ELSEWHERE * len(unsaid & self._note.vocabulary))
        score += _WRONG * bool(needed & self._ruled_out)
        return Fit(score, said, needed & self._implied, unsaid)

    def says_more(self, node: Node, than: Node) -> bool:
        """Whether `node` is a more detailed choice than `than`.

        The note must support its whole title, which must keep what the other's has and add something that the ICD-10
        title lacks.
        """
        if titles.is_residual(node.title) and not titles.is_residual(than.title):
            return False
        fit, other = self.fit(node), self.fit(than)
        whole = fit.said | fit.implied
        is_kept = other.said | other.implied <= whole and fit.score > other.score
        is_same_thing = fit.said & self.cited and (len(whole) > 1 or self.cited <= whole)
        return bool(not fit.unsaid and is_kept and is_same_thing and fit.said - other.said - fit.implied)


class NoteWords:
    """A note's words, and which of them are some code's evidence."""

    def __init__(self, document: Document, evidence: Iterable[Evidence]) -> None:
        self.document = document
        self._words = [word for sentence in document.words for word in sentence]
        self._starts = [word.start for word in self._words]
        self._taken = {at for mention in self._mentions(evidence) for at in self._places(mention)}
        self.vocabulary = frozenset(word.concept for word in self._words)

    def concepts(self, mentions: Sequence[Mention], reach: int) -> frozenset[str]:
        """The concepts of the mentions and of up to `reach` words on each side.

        Words that are denied, or are another code's evidence, are left out.
        """
        found = set()
        for mention in mentions:
            own, sentence = self._places(mention), mention.sentence
            for at in range(max(0, own.start - reach), min(len(self._words), own.stop + reach)):
                word = self._words[at]
                is_free = sentence.start <= word.start < sentence.end and at not in self._taken
                if at in own or (is_free and Mention(self.document, word.start, word.end).status != "negated"):
                    found.add(word.concept)
        return frozenset(found)

    def wording(self, node: Node, evidence: Iterable[Evidence] = ()) -> Wording:
        return Wording(self, [node], self._mentions(evidence) or [self._about(node)])

    def _mentions(self, evidence: Iterable[Evidence]) -> list[Mention]:
        return [Mention(self.document, *self.document.span_of(span)) for span in evidence]

    def _about(self, node: Node) -> Mention:
        """For a code that came without evidence, the sentence that has most of its title."""
        wanted, document = concepts(node.title), self.document
        shared = [len(wanted.intersection(word.concept for word in words)) for words in document.words]
        return Mention(document, *document.sentences[shared.index(max(shared))][:2])

    def _places(self, mention: Mention) -> range:
        return range(bisect_left(self._starts, mention.start), bisect_left(self._starts, mention.end))


@lru_cache(maxsize=1 << 12)
def concepts(text: str) -> frozenset[str]:
    return normaliser().concepts(text) - normaliser().concepts(_VAGUE) - {NEGATION}


@lru_cache(maxsize=1 << 12)
def _readings(node: Node) -> tuple[frozenset[str], ...]:
    return tuple(map(concepts, titles.wordings(_SILENT.sub(" ", node.title))))


@cache
def _values() -> dict[str, str]:
    return dict(read_rows("translation/values.txt"))


def _restated(source: Node) -> tuple[str, str]:
    """A procedure's characters in the words of ICD-9-CM: those that they give, and those that they rule out."""
    labels = source.labels if isinstance(source, Procedure) else ()
    rows = [_values().get(label, "").partition(" but not ") for label in labels]
    return " ".join(row[0] for row in rows), " ".join(row[2] for row in rows)


def _facts(patient: Patient) -> list[str]:
    ages = [] if patient.age is None else ["adult" if patient.age >= _ADULT else "child"]
    return [*filter(None, [patient.sex]), *ages, *["newborn"] * patient.is_newborn]


def _is_for_others(node: Node, patient: Patient) -> bool:
    """Whether the code is for the other sex, or for another age."""
    if patient.sex and _sex(node) not in (None, patient.sex):
        return True
    return patient.age is not None and patient.age >= 1 and bool(re.search(r"(?i)\b(?:newborn|neonat)", node.title))


def _sex(node: Node) -> str | None:
    category = node.code.partition(".")[0]
    ranges = {"male": ("600-608", "185-187", "60-64"), "female": ("614-679", "179-184", "65-75")}
    for sex, own in ranges.items():
        if re.search(rf"(?i)\b{sex}\b", node.title):
            return sex
        if any(len(a) == len(category) and a <= category <= b for a, b in (each.split("-") for each in own)):
            return sex
    return None
