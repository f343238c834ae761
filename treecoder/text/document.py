"""One note: normalised, cut into sentences, and searched for cues, each only once."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from treecoder.result import Evidence
from treecoder.text.gestation import Gestation, read_gestation
from treecoder.text.headings import Kind, is_brief_study, read_kind
from treecoder.text.layout import Sentence, read_layout
from treecoder.text.lines import restore_lines
from treecoder.text.normalise import Normalised
from treecoder.text.patient import Patient, read_patient
from treecoder.text.scopes import Scope, find_scopes
from treecoder.text.words import Word, normaliser

_LISTS = ("past", "problems", "diagnoses")


class Document:
    """Offsets count in `text`, until `evidence` takes them back to `source`, the note as it was given."""

    def __init__(self, source: str, given: Patient | None = None) -> None:
        """What is `given` of the patient overrides what the note says."""
        self.source = source
        self.given = given or Patient()
        self._normalised = Normalised(source)
        self.text = restore_lines(self._normalised.text)
        self.lower = self.text.lower().replace("\n", " ")
        """At the same offsets, and on one line."""
        self._scopes: dict[int, list[Scope]] = {}

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Each sentence or list item, in order. No mention crosses from one into the next."""
        return read_layout(self.text, self.lower) or [Sentence(0, 0, "body", None, True, 0)]

    @cached_property
    def words(self) -> list[list[Word]]:
        """The words of each sentence, with short forms written out and synonyms reduced."""
        return [normaliser().words(self.text, sentence.start, sentence.end) for sentence in self.sentences]

    @cached_property
    def sections(self) -> frozenset[str]:
        return frozenset(sentence.section for sentence in self.sentences)

    @cached_property
    def kind(self) -> Kind:
        return read_kind({sentence.heading for sentence in self.sentences}, self.lower)

    @cached_property
    def is_study(self) -> bool:
        """Whether it is a brief imaging report."""
        return is_brief_study(self.sections, {sentence.heading for sentence in self.sentences}, self.lower)

    @cached_property
    def patient(self) -> Patient:
        return self.given.over(read_patient(self.lower))

    @cached_property
    def gestation(self) -> Gestation:
        return read_gestation(self.lower)

    def sentence_at(self, offset: int) -> int:
        """The index of the sentence that holds this character, or else of the one before it."""
        return max(0, bisect_right(self._starts, offset) - 1)

    def scopes(self, index: int) -> list[Scope]:
        """The cues in one sentence, each with its reach."""
        if index not in self._scopes:
            start, end, section = self.sentences[index][:3]
            self._scopes[index] = find_scopes(self.lower, start, end, section in _LISTS)
        return self._scopes[index]

    def evidence(self, start: int, end: int) -> Evidence:
        start, end = self._normalised.source_span(start, end)
        return Evidence(start=start, end=end, text=self.source[start:end])

    def excerpt(self, start: int, end: int) -> str:
        """A stretch of the note as it was given, to show to a model."""
        return self.source if (start, end) == (0, len(self.text)) else self.evidence(start, end).text

    def span_of(self, evidence: Evidence) -> tuple[int, int]:
        """The inverse of `evidence`."""
        offsets, source = range(len(self.text)), self._normalised.source_span
        start, end = (bisect_left(offsets, at, key=lambda i: source(i, i)[0]) for at in (evidence.start, evidence.end))
        return start, end

    @cached_property
    def _starts(self) -> list[int]:
        return [sentence.start for sentence in self.sentences]
