"""The documents of one encounter: each read by itself, and all of them as one text."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, takewhile
from typing import Literal, cast

from treecoder.result import Evidence
from treecoder.text.document import Document
from treecoder.text.headings import Kind
from treecoder.text.layout import Sentence
from treecoder.text.mention import Mention
from treecoder.text.patient import Patient, read_patient
from treecoder.wordlists import expand, read_rows

Role = Literal["summary", "addendum", "provider", "study", "staff"]
"""A discharge summary; an addendum; another note by a provider; a test's report; a note by a nurse or therapist."""

_GAP = "\n\n"
_LONGEST_TITLE = 60
_ADMISSION = re.compile(
    r"\b(?:admi(?:t|ssion)|emergency|e[dr]\b|h ?(?:&|and) ?p\b|history (?:&|and) phys)", re.IGNORECASE
)
_PRESCRIBER = re.compile(r" (?:practitioner|midwife|anesthetist|physician|attending|surgeon|md) ")
"""These make a note a provider's, even from a nursing or wound service."""


@cache
def _roles() -> list[tuple[Role, list[str]]]:
    return [(cast(Role, role), [f" {each} " for each in expand(names)]) for role, names in read_rows("text/roles.txt")]


def _role_named(name: str) -> Role | None:
    words = f" {' '.join(re.findall('[a-z]+', re.sub('(?<=[a-z])(?=[A-Z][a-z])', ' ', name).lower()))} "
    roles = (role for role, phrases in _roles() if any(phrase in words for phrase in phrases))
    return next((role for role in roles if role != "staff" or not _PRESCRIBER.search(words)), None)


class Part(Document):
    """One document of an encounter."""

    def __init__(self, source: str, given: Patient, id: str, name: str, day: int | None) -> None:
        """`name` is its type as the record gives it, and `day` counts from 1."""
        super().__init__(source, given)
        self.id, self.name, self.day = id, name, day

    @cached_property
    def role(self) -> Role:
        """By its type, or else by its title, its id or its headings."""
        title = re.split(r"[:.\n]", self.source.strip(), maxsplit=1)[0]
        is_title = len(title) <= _LONGEST_TITLE and (title.isupper() or title.istitle() or len(title.split()) <= 3)
        if named := _role_named(self.name) or (is_title and _role_named(title)) or _role_named(self.id):
            return named
        if self.kind == "discharge":
            return "summary"
        return "study" if self.kind in ("radiology", "pathology") and "plan" not in self.sections else "provider"

    @property
    def is_by_provider(self) -> bool:
        return self.role not in ("study", "staff")

    def evidence(self, start: int, end: int) -> Evidence:
        return super().evidence(start, end).model_copy(update={"document": self.id})


class Encounter(Document):
    """Its `text` is that of its parts, earliest first. Evidence counts within the part that it names."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.given = parts[0].given
        self.text = _GAP.join(part.text for part in parts)
        self.lower = (" " * len(_GAP)).join(part.lower for part in parts)
        self._scopes = {}
        self._offsets = [0, *accumulate(len(part.text) + len(_GAP) for part in parts[:-1])]
        self._offset_of = {part.id: offset for part, offset in zip(parts, self._offsets, strict=True)}
        self._by_id = {part.id: part for part in parts}
        for part in parts:  # a progress note seldom repeats the age
            part.given = self.patient
        self.source = self.excerpt(0, len(self.text))

    @cached_property
    def final(self) -> set[Part]:
        """The parts that have the last word: the discharge summary, or else the last provider's note, and addenda."""
        providers = [part for part in self.parts if part.role == "provider"]
        main = [part for part in self.parts if part.role == "summary"] or providers[-1:] or [*self.parts]
        later = self.parts[self.parts.index(main[0]) :]
        return {*main, *(part for part in later if part.role == "addendum")}

    @cached_property
    def on_arrival(self) -> set[Part]:
        """The parts that tell how the patient came in: the first day's, or the first one if they have no dates."""
        opening = takewhile(lambda part: part.kind != "operative" and part.role != "summary", self.parts)
        first_day = 1 if any(part.day != 1 for part in self.parts) else 0  # one date on all may be the stay's own
        return {
            part for part in opening if part is self.parts[0] or part.day == first_day or _ADMISSION.search(part.name)
        }

    @cached_property
    def authority(self) -> dict[Part, tuple[int, int]]:
        """Higher for a final part, and then for a later one."""
        return {part: (part in self.final, place) for place, part in enumerate(self.parts)}

    @cached_property
    def sentences(self) -> list[Sentence]:
        sentences: list[Sentence] = []
        for part, offset in zip(self.parts, self._offsets, strict=True):
            before = len(sentences)
            sentences += (
                each._replace(
                    start=each.start + offset,
                    end=each.end + offset,
                    lead_in=None if each.lead_in is None else each.lead_in + before,
                    problem=each.problem + before,
                )
                for each in part.sentences
            )
        return sentences

    @cached_property
    def kind(self) -> Kind:
        return next(part.kind for part in self.parts if part in self.final)

    @cached_property
    def is_study(self) -> bool:
        return all(part.is_study for part in self.parts)

    @cached_property
    def patient(self) -> Patient:
        patient = self.given
        for part in self.parts:
            patient = patient.over(read_patient(part.lower))
        return patient

    def part_at(self, offset: int) -> Part:
        return self.parts[bisect_right(self._offsets, offset) - 1]

    def placed(self, mention: Mention) -> Mention:
        """A mention in one of the parts, as a mention in the whole."""
        offset = self._offset_of[cast(Part, mention.document).id]
        return Mention(self, mention.start + offset, mention.end + offset, mention.sides)

    def evidence(self, start: int, end: int) -> Evidence:
        part, start, end = next(self._pieces(start, end))
        return part.evidence(start, end)

    def span_of(self, evidence: Evidence) -> tuple[int, int]:
        id = str(evidence.document)
        start, end = self._by_id[id].span_of(evidence)
        return start + self._offset_of[id], end + self._offset_of[id]

    def excerpt(self, start: int, end: int) -> str:
        """Each part comes under a line that gives its type and day, since the later or more final one prevails."""
        if len(self.parts) == 1:
            return self.parts[0].excerpt(start, end)
        return _GAP.join(f"{_header(part)}\n{part.excerpt(*span)}" for part, *span in self._pieces(start, end))

    def _pieces(self, start: int, end: int) -> Iterator[tuple[Part, int, int]]:
        """The parts that a stretch touches, each with its share of it."""
        first, last = (bisect_right(self._offsets, at) - 1 for at in (start, max(start, end - 1)))
        for part, offset in zip(self.parts[first : last + 1], self._offsets[first : last + 1], strict=True):
            size = len(part.text)
            yield part, min(max(start - offset, 0), size), min(end - offset, size)


def _header(part: Part) -> str:
    told = (part.name[:_LONGEST_TITLE] or "Document", f"day {part.day}" if part.day else "")
    return f"=== {', '.join(filter(None, told))} ==="
