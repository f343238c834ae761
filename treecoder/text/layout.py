"""Cuts a note into sentences and list items, and gives each its section and its problem."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from treecoder.text.headings import section_like, section_named, spoken_headings
from treecoder.text.lines import ANSWER, BULLET, words_that_are
from treecoder.text.scopes import names_relative

LONGEST_SENTENCE = 1200
"""Longer runs are cut, which keeps the cost of reading linear."""

_LINE = re.compile(r"\S[^\n]*")
_LABEL = re.compile(r"[*_=\[ ]*([a-z][a-z/&() -]{0,55}?)[*_=\] ]*(:|$|\s[-–—]\s)[*_]*\s*")
_SENTENCE_END = re.compile(r"([.!?][\"')\]]*) ")
_ABBREVIATION = re.compile(
    r"(?<![\w/])(?:dr|mr|mrs|vs|st|approx|e\.g|i\.e|y\.o|p\.o|h\.o|pt|poss|prob|incl)\.\s"
    r"|\b[a-z]\.\s+(?:coli|diff|pylori|aureus|influenzae|pneumoniae|faec|aerug|mirab|albic|epiderm)"
)
_ANSWER = re.compile(rf"{ANSWER} *(?:[.\n]|$)", re.IGNORECASE)
_ABOUT_PATIENT = re.compile(
    r"(?:the )?(?:patient|pt)\b(?!'s|.{0,30}\b(?:family|adopted))|(?:he|she) (?:is|has|present)"
)
_NAME = re.compile(r"(?!\w+ed\b(?! [a-z]+(?:[.,:]|$)))([\w/]+)((?:(?! - )[^,:;]){0,70})(?:[,:;]| - |$)")
_NOT_IN_NAME = re.compile(r"\b(?:is|was|are|were|has|had|have|will|he|she|we|i|you|\d+ ?(?:mg|mcg)|daily|bid|prn)\b")
_VITALS = re.compile(r"(?:bp|t|temp|hr|wt|vs):? \d\d")
_TURNS_TO = re.compile(
    r"(?:regarding|as (?:for|to|far as)|(?:in|with) (?:regards?|respect|terms) (?:to|of)|for (?:his|her|the|your)"
    r"|problem #? ?\d|number (?:one|two|three|four|five|\d)|in addition|additionally|separately|finally|lastly"
    r"|(?:he|she|the patient) (?:was |has |is )?also|(?:on )?(?:hospital day|postoperative day|hd|pod) ?#?\d+)\b"
)
"""Openings with which prose turns to a new problem."""
_STEP = re.compile(
    r"\b(?:prepped|draped|on the (?:operating|operative|or) (?:room )?table|incision was (?:then )?(?:made|carried)"
    r"|anesthesia was (?:induced|obtained|achieved|administered)|scope was (?:\w+ )?(?:inserted|introduced|passed))\b"
)
"""Phrases that show that the account of a procedure has begun."""
_BEFORE_STEPS = frozenset({"body", "procedures", "consent", "technique", "specimens", "complications"})
_SAME = re.compile(r"(?:the )?same\b(?![- ]day)|as above|unchanged")
# A wrong guess at where these end would change the meaning of what follows, so they end early.
_SHORT_SECTIONS = frozenset(
    {"staff", "family", "allergies", "past", "precautions", "differential", "admitting", "medications", "procedures"}
)
_CONCLUDING = frozenset({"assessment", "course", "diagnoses"})
CONCLUSIONS = _CONCLUDING | {"plan"}
"""The sections where the provider says what the encounter was about."""


class Sentence(NamedTuple):
    start: int
    end: int
    section: str
    lead_in: int | None
    """The index of the sentence, ending in a colon, that opens the list this one is in."""
    opens_line: bool
    """Whether it starts a line in any layout: as a heading, the first sentence under one, a list item or a problem's
    name.
    """
    problem: int
    """The index of the sentence that opens its problem: the first of its list item, or the problem's name."""
    heading: str = ""
    """The label that opened its section, in lower case."""


class _Line(NamedTuple):
    """A line, without its bullet."""

    start: int
    end: int
    bullet: str
    after_gap: bool
    """Whether a blank line comes before it."""


def _lines(text: str, lower: str) -> Iterator[_Line]:
    previous = 0
    for match in _LINE.finditer(text):
        start, end = match.start(), match.start() + len(match[0].rstrip())
        bullet = "" if text.startswith("**", start) else found[0] if (found := BULLET.match(lower, start, end)) else ""
        yield _Line(start + len(bullet), end, bullet, text.count("\n", previous, start) > 1)
        previous = end


def _sentences(text: str, lower: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for match in _SENTENCE_END.finditer(lower, start, end):
        if _is_sentence_end(text, lower, start, match):
            yield from _capped(text, start, match.end(1))
            start = match.end()
    yield from _capped(text, start, end)


def _is_sentence_end(text: str, lower: str, start: int, match: re.Match[str]) -> bool:
    stop = match.start()
    if text[stop] == ".":
        word = max(start, lower.rfind(" ", max(0, stop - 8), stop) + 1, stop - 8)
        is_item_number = stop - start < 3 and text[start:stop].isdigit()
        return not (is_item_number or _ABBREVIATION.match(lower, word + (text[word] == "(")))
    return text[stop] == "!" or (stop > start and text[stop - 1] != " " and not _ANSWER.match(text, match.end()))


def _capped(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The span, cut at a semicolon, comma or space wherever it exceeds `LONGEST_SENTENCE`."""
    while end - start > LONGEST_SENTENCE:
        window = (start + LONGEST_SENTENCE // 2, start + LONGEST_SENTENCE)
        cut = next((found + 1 for mark in ";, " if (found := text.rfind(mark, *window)) > 0), window[1])
        yield start, cut
        start = cut
    if start < end:
        yield start, end


def _is_name(lower: str, start: int, end: int) -> bool:
    """Whether a sentence opens with a bare name, as "Gout, stable." does and "Continue colchicine." does not."""
    name = _NAME.match(lower, start, end)
    return bool(name and name[1] not in words_that_are("telling") and not _NOT_IN_NAME.search(name[2]))


class _Sections:
    """Follows the section from line to line."""

    def __init__(self, text: str, lower: str) -> None:
        self.text, self.lower = text, lower
        self.current, self.heading = "body", ""
        self.is_inline = False
        """Whether the section's text began on its heading's line."""
        self.is_empty = True
        """Whether the section has had nothing but its heading."""
        self.has_sentence = False

    def open(self, section: str, heading: str, inline: bool) -> None:
        if section == "impression" and self.current != "results":
            section = "assessment"
        self.current, self.heading, self.is_inline, self.is_empty = section, heading, inline, not inline
        self.has_sentence = False

    def enter_line(self, line: _Line) -> int:
        """Move to a line. Gives where its heading ends, or its start if it has none."""
        label = _LABEL.match(self.lower, line.start, line.end)
        has_colon = bool(label and label[2] == ":")
        named = known = section_named(label[1], has_colon) if label else None
        alone = bool(label and label.end() == line.end)
        is_concluding = self.current in CONCLUSIONS
        if label and not named and has_colon and (not is_concluding or self.text[slice(*label.span())].isupper()):
            named = section_like(label[1])
        if named == "diagnoses" and self.current in ("problems", "past") and self.is_empty:
            named = "part"  # the heading of a column
        if is_test := named == "test":
            named = "part" if is_concluding or self.current in ("exam", "results") else "results"
        if label and named and named != "part" and not (line.bullet[:2] not in ("", "##") and is_concluding):
            self.open(named, label[1], not alone)
            return label.end() if alone or (known and not is_test) else line.start
        if not (named or self.is_empty or is_concluding or line.bullet) and self._ends_at(line, label, alone):
            self.open("body", "", False)
        self.is_empty = False
        return line.start

    def _ends_at(self, line: _Line, label: re.Match[str] | None, alone: bool) -> bool:
        """Whether the section ends before this line, although no known heading opens another."""
        if self.current == "family" and names_relative(self.lower, line.start, min(line.end, line.start + 200)):
            return False
        has_colon = bool(label and label[2] == ":")
        is_capitals = bool(label and len(label[1]) > 5 and self.text[slice(*label.span())].isupper())
        if self.current in _SHORT_SECTIONS:
            ends_inline = self.is_inline and self.current not in ("past", "medications", "family")
            ends_at_label = has_colon and (alone or is_capitals or self.current in ("family", "precautions"))
            return line.after_gap or ends_inline or ends_at_label
        if self.current in ("exam", "review", "results"):  # these have parts of their own
            return is_capitals and alone and line.after_gap and self.current != "results"
        return is_capitals and (has_colon or (alone and line.after_gap))

    def enter_sentence(self, start: int, end: int, is_first: bool) -> None:
        """Move to a sentence. Dictation can open a section here, and prose about the patient ends a short one."""
        if self.current in _BEFORE_STEPS and _STEP.search(self.lower, start, end):
            self.open("narrative", self.heading, True)
        elif self.current in ("body", "illness", "exam", "results", "narrative"):
            for words, section in spoken_headings().items():
                if self.lower.startswith(words, start):
                    self.open(section, words, True)
        elif self.current in ("medications", "past", "family", "social") and _VITALS.match(self.lower, start, end):
            self.open("exam", "", True)
        elif self.current == "complaint" and self.has_sentence and not _is_name(self.lower, start, end):
            self.open("illness", self.heading, True)
        elif not is_first and self.current in ("family", "allergies", "precautions"):
            is_item = self.current == "family" and end - start < 40 and _is_name(self.lower, start, end)
            ends_inline = self.is_inline and not is_item and not names_relative(self.lower, start, end)
            if ends_inline or _ABOUT_PATIENT.match(self.lower, start, end):
                self.open("body", "", False)
        self.has_sentence = True


class _Problems:
    """Follows the problem from sentence to sentence. It relies on bullets and wording, which survive flattening."""

    def __init__(self, lower: str) -> None:
        self.lower = lower
        self.current = 0
        self.opened_by = "heading"
        """What opened the current problem: a heading, number, bullet, name or prose."""

    def enter(self, index: int, start: int, end: int, line: _Line | None, section: str) -> bool:
        """Move to a sentence, and give its `opens_line`. `line` is given for the first sentence of a line."""
        lower, bullet = self.lower, line.bullet if line else ""
        follows_stop = lower[max(0, start - 3) : start].rstrip().endswith((".", "!", "?", ".)"))
        in_list = section in CONCLUSIONS or section in ("past", "problems", "complaint", "admitting", "impression")
        is_name = (in_list or line is not None) and _is_name(lower, start, end)
        follows_name = self.opened_by == "name" and self.current == index - 1
        opener = None
        if bullet.strip("(.) #").isdigit() or bullet.startswith("#"):
            opener = "number"
        elif bullet:
            opener = None if self.opened_by in ("number", "name") else "bullet"
        elif self.opened_by == "heading":
            opener = "name" if is_name and lower[end - 1] != ":" else "prose"
        elif self.opened_by == "number" or (follows_name and lower[end - 1] == "." and not follows_stop):
            opener = None
        elif _TURNS_TO.match(lower, start) and self.opened_by != "name":
            opener = "prose"
        elif is_name and (in_list or (line and not follows_stop)):
            opener = "name" if lower[end - 1] != ":" else "prose"
        opens_line = bool(bullet or self.opened_by == "heading" or opener == "name" or (line and not follows_stop))
        if opener:
            self.current, self.opened_by = index, opener
        return opens_line


def read_layout(text: str, lower: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    sections, problems = _Sections(text, lower), _Problems(lower)
    lead_in = None
    for line in _lines(text, lower):
        body = sections.enter_line(line)
        if body > line.start:
            end = line.start + len(text[line.start : body].rstrip())
            sentences.append(Sentence(line.start, end, sections.current, None, True, len(sentences), sections.heading))
            lead_in, problems.opened_by = None, "heading"
        elif not line.bullet and (line.after_gap or (lead_in != len(sentences) - 1 and line.end - line.start >= 40)):
            lead_in = None
        for start, end in _sentences(text, lower, body, line.end):
            sections.enter_sentence(start, end, start == body)
            section = sections.current
            opens_line = problems.enter(len(sentences), start, end, line if start == body else None, section)
            sentences.append(Sentence(start, end, section, lead_in, opens_line, problems.current, sections.heading))
        if text[line.end - 1] == ":" and body < line.end:
            lead_in = len(sentences) - 1
    return _settle_admitting(_settle_impressions(sentences), lower)


def _settle_admitting(sentences: list[Sentence], lower: str) -> list[Sentence]:
    """Make the admitting or preoperative diagnoses final, if the final ones are the "same" or an operation has none."""
    is_same = any(each.section == "diagnoses" and _SAME.match(lower, each.start) for each in sentences)
    is_concluded = any(each.section in _CONCLUDING for each in sentences)
    has_steps = any(each.section == "narrative" for each in sentences)
    if not is_same and (is_concluded or not has_steps):
        return sentences
    return [each._replace(section="diagnoses") if each.section == "admitting" else each for each in sentences]


def _settle_impressions(sentences: list[Sentence]) -> list[Sentence]:
    """Settle each Impression that follows results.

    It belongs to the results if the author concludes later, and is the assessment otherwise.
    """
    last = max((index for index, sentence in enumerate(sentences) if sentence.section in _CONCLUDING), default=-1)
    return [
        sentence._replace(section="results" if index < last else "assessment")
        if sentence.section == "impression"
        else sentence
        for index, sentence in enumerate(sentences)
    ]
