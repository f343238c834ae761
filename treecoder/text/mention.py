"""A span that names a condition, with what the note asserts of it. Nothing outside this package reads cue words."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

from treecoder.result import Status
from treecoder.text.document import Document
from treecoder.text.headings import INDICATIONS
from treecoder.text.layout import CONCLUSIONS, Sentence
from treecoder.wordlists import read_rows

_SECTION_CUES = {
    "family": "family",
    "past": "history",
    "allergies": "allergy",
    "precautions": "hypothetical",
    "differential": "differential",
}
SECTION_RANKS = {"diagnoses": 0, "assessment": 1, "course": 2, "plan": 2, "complaint": 3, "past": 5, "problems": 5}
_OTHER_RANK = 4
_STATES = frozenset({"mi", "ms", "ca", "md", "ar", "pa", "ga"})
_UNSAID = ("negated", "excluded", "hypothetical", "topic", "planned")
_PATTERNED = ("companion", "excluded", "planned", "topic", "uncertain")
"""Kinds of cue that contexts.txt gives too, where no fixed phrase would do."""
_INTRODUCTION = re.compile(r".*(?::|\b(?:old|male|female|boy|girl|man|woman|child|infant)\.?)")
_NEAR, _LONGEST_LEAD_IN = 60, 80


class Assertion(NamedTuple):
    polarity: Literal["affirmed", "negated"]
    certainty: Literal["certain", "uncertain", "hypothetical"]
    experiencer: Literal["patient", "relative", "other"]
    time: Literal["current", "recent", "resolved", "past"]

    @property
    def status(self) -> Status:
        if self.polarity == "negated":
            return "negated"
        if self.experiencer != "patient":
            return "family"
        return "uncertain" if self.certainty != "certain" else "present" if self.time == "current" else "historical"


@cache
def _assertion(cues: frozenset[str]) -> Assertion:
    doubted = cues & {"differential", "probable", "uncertain"}
    past = cues & {"past", "history"}
    return Assertion(
        "negated" if cues & {"negated", "excluded"} else "affirmed",
        "hypothetical" if "hypothetical" in cues else "uncertain" if doubted else "certain",
        "relative"
        if "relative" in cues
        else "other"
        if "companion" in cues
        else "relative"
        if "family" in cues
        else "patient",
        "past" if past else "resolved" if "resolved" in cues else "recent" if "recent" in cues else "current",
    )


@cache
def _contexts() -> dict[str, list[tuple[str, re.Pattern[str]]]]:
    contexts: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
    for head, pattern in read_rows("text/contexts*.txt"):
        name, _, window = head.partition(" @")
        contexts.setdefault(name, []).append((window, re.compile(pattern)))
    return contexts


@dataclass(frozen=True)
class Mention:
    """Each of its properties is worked out when it is first asked for."""

    document: Document = field(repr=False)
    start: int
    end: int
    sides: frozenset[str] = field(default=frozenset(), compare=False)
    """Those of left, right and bilateral that its own phrase gives it."""

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def words(self) -> str:
        """In lower case."""
        return self.document.lower[self.start : self.end]

    @property
    def phrase(self) -> str:
        """Its words, with room for an adjective before them."""
        return self.document.lower[max(self.sentence.start, self.start - len("chronic ")) : self.end]

    @cached_property
    def sentence_index(self) -> int:
        return self.document.sentence_at(self.start)

    @cached_property
    def sentence(self) -> Sentence:
        return self.document.sentences[self.sentence_index]

    @property
    def section(self) -> str:
        """`body`, or a name from headings.txt."""
        return self.sentence.section

    @cached_property
    def concepts(self) -> frozenset[str]:
        """All that its sentence says."""
        return frozenset(word.concept for word in self.document.words[self.sentence_index])

    @property
    def rank(self) -> int:
        """The authority of its section; lower is better."""
        return SECTION_RANKS.get(self.sentence.section, _OTHER_RANK)

    @cached_property
    def cues(self) -> frozenset[str]:
        """Each kind of cue from cues.txt that reaches it. One inside the span is part of the condition's name."""
        document, sentence = self.document, self.sentence
        cues = {scope.kind for scope in document.scopes(self.sentence_index) if scope.covers(self.start, self.end)}
        if sentence.lead_in is not None:
            lead_in_end = document.sentences[sentence.lead_in].end
            cues.update(scope.kind for scope in document.scopes(sentence.lead_in) if scope.end == lead_in_end)
        if sentence.section in _SECTION_CUES:
            cues.add(_SECTION_CUES[sentence.section])
        if cues and (self.says("actual") or (self.says("evaluated") and self.says("symptom"))):
            cues -= {"excluded", "hypothetical", "topic", "probable", "uncertain"}
        if "past" in cues and "history" not in cues and self.says("new") and self.says("dates another"):
            cues.remove("past")
        cues.update(filter(self.says, _PATTERNED))
        if document.is_study and self._is_hedged_by_radiologist:
            cues.add("uncertain")
        if "planned" in cues and self.says("considered") and self.says("ends its item"):
            cues.add("uncertain")
        if self.says("habit") and self.says("given up"):
            cues.add("past")
        if "negated" in cues and self.says("granted"):
            cues.remove("negated")
        if "revised" in cues and self.says("revised"):
            cues.add("excluded")
        if "topic" in cues or self._is_place:
            cues.add("hypothetical")
        if "uncertain" in cues or "probable" in cues:
            # In a list of diagnoses, a normal test does not take a suspicion back.
            if self.says("retracted") or (sentence.section != "diagnoses" and self.says("not borne out")):
                cues.add("excluded")
            elif self.says("confirmed"):
                cues -= {"uncertain", "probable"}
        return frozenset(cues)

    @property
    def _is_hedged_by_radiologist(self) -> bool:
        is_reading = self.sentence_index > 0 and self.section not in INDICATIONS
        return bool(self.says("asked about") or (is_reading and self.says("one of two readings")))

    @property
    def _is_place(self) -> bool:
        return self.text[:1].isupper() and bool(self.says("place") or (self.words in _STATES and self.says("state")))

    @property
    def assertion(self) -> Assertion:
        return _assertion(self.cues)

    @property
    def status(self) -> Status:
        return _assertion(self.cues).status

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end

    def says(self, context: str) -> re.Match[str] | None:
        """Where the words around it fit a pattern of this name in contexts.txt."""
        for window, pattern in _contexts()[context]:
            text = self.document.text if window == "written" else self.document.lower
            found = (pattern.match if window == "next" else pattern.search)(text, *self._window(window))
            if found and (window != "affirmed" or self._is_affirmed(*found.span())):
                return found
        return None

    def _is_affirmed(self, start: int, end: int) -> bool:
        scopes = self.document.scopes(self.sentence_index)
        return not any(scope.kind in _UNSAID and scope.covers(start, end) for scope in scopes)

    def _window(self, name: str) -> tuple[int, int]:
        opening, close = self.sentence.start, max(self.sentence.end, self.end)
        if name in ("problem", "later", "outcome"):
            following = self.document.sentences[self.sentence_index : self.sentence_index + 2][-1]
            close = following.end if following.problem == self.sentence.problem else close
        match name:
            case "phrase":
                return self.end - len(self.phrase), self.end
            case "near" | "affirmed":
                return max(opening, self.start - _NEAR), min(close, self.end + _NEAR)
            case "before" | "written":
                return max(opening, self.start - _LONGEST_LEAD_IN), self.start
            case "next" | "after" | "later":
                return self.end, close
            case "tumor" | "outcome":
                named = list(_contexts()["tumor"][0][1].finditer(self.document.lower, opening, close))
                own = self.words + "".join(m[0] for m in named if m.start() < self.end and m.end() > self.start)
                others = [each for each in named if each[0] not in own]
                opening = max([opening, *(each.end() for each in others if each.end() <= self.start)])
                close = min([close, *(each.start() for each in others if each.start() >= self.end)])
        return opening, close

    @property
    def is_indication(self) -> bool:
        """Whether it stands where a brief imaging report says why it was asked for."""
        return self.document.is_study and (self.section in INDICATIONS or self.section == "body")

    @property
    def opens_indication(self) -> bool:
        """Whether nothing but the patient's age and sex is told before its sentence."""
        earlier = (each for each in self.document.sentences[: self.sentence_index] if each.section == self.section)
        return all(_INTRODUCTION.fullmatch(self.document.lower, each.start, each.end) for each in earlier)

    @property
    def is_finding(self) -> bool:
        """Whether an examination or a test tells of it, outside the provider's conclusions."""
        section = self.section
        return section in ("exam", "results", "review") or ("finding" in self.cues and section not in CONCLUSIONS)

    @cached_property
    def is_listed(self) -> bool:
        """Whether it stands as an item of a problem list, and not in the discussion of one."""
        opening = self.sentence.start
        if self.start - opening > _LONGEST_LEAD_IN or (
            not self.sentence.opens_line and self.says("subject of a clause")
        ):
            return False
        lead_in = self.document.lower[opening : self.start]
        [(_, heading)], [(_, prose)] = _contexts()["list heading"], _contexts()["prose"]
        return not prose.search(lead_in, found.end() if (found := heading.match(lead_in)) else 0)

    @property
    def heads_problem(self) -> bool:
        return self.sentence.opens_line and self.is_listed

    @property
    def is_assessed(self) -> bool:
        return self.section in CONCLUSIONS and self.is_listed

    @property
    def is_addressed(self) -> bool:
        """Whether a discussion takes it up as a problem ("for her gout", "gout is stable")."""
        return "history" not in self.cues and bool(self.says("taken up"))

    @property
    def is_labelled_principal(self) -> bool:
        """Whether "principal diagnosis" or the like stands just before its sentence, or in it."""
        [(_, label)] = _contexts()["labelled principal"]
        labels = label.finditer(self.document.lower, max(0, self.sentence.start - _NEAR), self.end)
        return any(found.end() >= self.sentence.start for found in labels)

    @property
    def is_background(self) -> bool:
        """As gout is in "a man with gout presents with a cough"."""
        return bool(self.says("before the arrival") and self.says("introduced"))
