"""Cuts a note into sentences and list items, and gives each its section."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from treecoder.text.scopes import names_relative
from treecoder.wordlists import expand, read_rows

LONGEST_SENTENCE = 1200
"""Longer runs are cut, which keeps the cost of reading linear."""

_LINE = re.compile(r"\S[^\n]*")
_BULLET = re.compile(r"(?:[•·*▪●◦‣>–—]+|#+[.)]?|-+(?!ve\b)|\(?\d{1,2}[.)](?!\d)|[a-z]\)|\[.?\])\s*")
_ITEM_MARK = re.compile(r"#|\(?\d{1,2}[.)](?!\d)")
_LABEL = re.compile(r"[*_=\[ ]*([a-z][a-z/&() -]{0,45}?)[*_=\] ]*(:|$|\s[-–—]\s)[*_]*\s*")
_INLINE_LABEL = re.compile(r"((?:[a-z/&-]+ ){0,4}[a-z/&-]+):")
_SENTENCE_END = re.compile(r"([.!?][\"')\]]*)\s+|\s[•|]\s|\s(?=\d{1,2}[.)] [a-z])")
_ABBREVIATION = re.compile(
    r"(?<![\w/])(?:dr|mr|mrs|vs|st|approx|e\.g|i\.e|y\.o|p\.o|h\.o|pt|poss|prob|incl)\.\s"
    r"|\b[a-z]\.\s+(?:coli|diff|pylori|aureus|influenzae|pneumoniae|faec|aerug|mirab|albic|epiderm)"
)
_ANSWER = re.compile(r"(?:no|yes|denies|none|never) *(?:[.\n]|$)", re.IGNORECASE)
_UNFINISHED = re.compile(
    r"(?:,|\b(?:of|and|or|nor|the|an|with|without|for|to|in|on|by|any|not|denies|denied|has|had|was|is|if|his|her))$"
)
_ABOUT_PATIENT = re.compile(
    r"(?:the )?(?:patient|pt)\b(?!'s|.{0,30}\b(?:family|adopted))|(?:he|she) (?:is|has|present)"
)
# A wrong guess at where these end would change the meaning of what follows, so they end early.
_SHORT_SECTIONS = frozenset(
    {"staff", "family", "allergies", "past", "precautions", "differential", "admitting", "medications", "procedures"}
)
_BARE = frozenset({"hpi", "pmh", "psh", "ros", "cc", "fh", "fhx", "mdm", "a/p", "a&p"})
"""The short forms that are headings even with no colon."""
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
    problem: int
    """The index of the first sentence of its list item, or of the heading of the problem that it discusses."""


class _Line(NamedTuple):
    """A line with its hard-wrapped continuations, less its bullet."""

    start: int
    end: int
    bullet: str
    after_gap: bool


@cache
def _headings() -> dict[str, str]:
    return {heading: name for name, headings in read_rows("text/headings.txt") for heading in expand(headings)}


def _section_named(label: str) -> str | None:
    label = label.replace("(s)", "").replace("(es)", "").replace("&", " and ").replace("/", " and ")
    return _headings().get(" ".join(label.split()))


def _section_like(label: str) -> str | None:
    """A heading that is known by its first or last word, as "Neurologic exam" is."""
    words = label.split()
    return _headings().get(f"{words[0]} *") or _headings().get(f"* {words[-1]}") if len(words) <= 4 else None


@cache
def _spoken_headings() -> dict[str, str]:
    return {heading.removesuffix(" ..."): name for heading, name in _headings().items() if heading.endswith("...")}


def _lines(text: str, lower: str) -> list[_Line]:
    spans = [(match.start(), match.start() + len(match[0].rstrip())) for match in _LINE.finditer(text)]
    width = max((end - start for start, end in spans if end - start <= 132), default=0)
    lines: list[_Line] = []
    previous = (0, 0)
    for start, end in spans:
        gap = text[previous[1] : start]
        after_gap = gap.count("\n") > 1
        bullet = _BULLET.match(lower, start, end)
        if lines and not (after_gap or bullet) and _is_wrapped(text, lower, previous, (start, end), width):
            lines[-1] = lines[-1]._replace(end=end)
        else:
            lines.append(_Line(bullet.end() if bullet else start, end, bullet[0] if bullet else "", after_gap))
        previous = (start, end)
    return lines


def _is_wrapped(text: str, lower: str, above: tuple[int, int], below: tuple[int, int], width: int) -> bool:
    """Whether the line below carries on the line above."""
    label = _LABEL.match(lower, *below)
    if label and (_section_named(label[1]) or (label[2] == ":" and text[below[0]].isupper())):
        return False
    line, following = text[above[0] : above[1]], text[below[0] : below[1]]
    if line.endswith(":") or _section_named(line[:60].lower()):
        return False
    if _UNFINISHED.search(line[-12:].lower()) and not line.lower().endswith((": denies", ": denied")):
        return True
    if following[0].islower() and len(line) >= 24 and not line.islower():
        return True
    was_full = 38 <= len(line) <= 132 and len(line) + len(following.split(None, 1)[0]) >= 0.85 * width
    is_prose = "." in following or len(following) >= 0.75 * width
    return was_full and is_prose and not (following[0].isupper() and following[1:2].islower())


def _sentences(text: str, lower: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for match in _SENTENCE_END.finditer(lower, start, end):
        if _is_sentence_end(text, lower, start, match):
            yield from _capped(text, start, match.start() + len(match[1] or ""))
            start = match.end()
    yield from _capped(text, start, end)


def _is_sentence_end(text: str, lower: str, start: int, match: re.Match[str]) -> bool:
    stop = match.start()
    if text[stop] == ".":
        word = max(start, lower.rfind(" ", max(0, stop - 8), stop) + 1, stop - 8)
        is_item_number = stop - start < 3 and text[start:stop].isdigit()
        return not (is_item_number or _ABBREVIATION.match(lower, word + (text[word] == "(")))
    if text[stop] == "?":
        return stop > start and text[stop - 1] != " " and not _ANSWER.match(text, match.end())
    return bool(match[1]) or not text[stop + 1].isdigit() or _numbers_list(lower, start, stop)


def _numbers_list(lower: str, start: int, space: int) -> bool:
    """Whether the number after this space starts an item, as in `1. asthma 2. gout` and unlike in `stage 2. gout`."""
    number = lower[space + 1 : space + 3].rstrip(".)")
    return lower[space - 1] == ":" or lower.startswith((f"{int(number) - 1}. ", f"{int(number) - 1}) "), start)


def _capped(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > LONGEST_SENTENCE:
        window = (start + LONGEST_SENTENCE // 2, start + LONGEST_SENTENCE)
        cut = next((found + 1 for mark in "\n;, " if (found := text.rfind(mark, *window)) > 0), window[1])
        yield start, cut
        start = cut
    if start < end:
        yield start, end


def _at_headings(text: str, lower: str, start: int, end: int) -> Iterator[tuple[int, int, str | None]]:
    """Cut a sentence before each known heading in it, such as `PMH:`. Gives each piece with the section it opens."""
    section = None
    colon = lower.find(":", start, end)
    while colon >= 0:
        label = _INLINE_LABEL.search(lower, max(start, colon - 45), colon + 1)
        at = label.start() if label else colon
        while at < colon:
            named = _section_named(lower[at:colon])
            stands_out = at == start or (text[at].isupper() and colon - at > 1 and lower[max(0, at - 3) : at] != "no ")
            if named == "test":
                break
            if named and named != "part" and stands_out:
                if at > start:
                    yield start, start + len(text[start:at].rstrip()), section
                start, section = at, named
                break
            at = lower.find(" ", at, colon) + 1 or colon
        colon = lower.find(":", colon + 1, end)
    yield start, end, section


class _Sections:
    """Follows the section from line to line."""

    def __init__(self, text: str, lower: str) -> None:
        self.text, self.lower = text, lower
        self.current = "body"
        self.inline = False
        self.empty = True

    def open(self, section: str, inline: bool) -> None:
        if section == "impression" and self.current != "results":
            section = "assessment"
        self.current, self.inline, self.empty = section, inline, not inline

    def enter_line(self, line: _Line) -> bool:
        """Move to a line. True if it is a heading and nothing else."""
        label = _LABEL.match(self.lower, line.start, line.end)
        named = _section_named(label[1]) if label else None
        alone = bool(label and label.end() == line.end)
        is_concluding = self.current in CONCLUSIONS
        if label and not named and label[2] == ":" and (alone or not is_concluding):
            named = _section_like(label[1])
        if named == "diagnoses" and self.current in ("problems", "past") and self.empty:
            named = "part"  # the heading of a column
        if named == "test":
            named = "part" if is_concluding or self.current in ("exam", "results") else "results"
        if label and named and named != "part" and (label[2] == ":" or len(label[1]) > 3 or label[1] in _BARE):
            if not (line.bullet and is_concluding):
                self.open(named, not alone)
            return alone
        if not (named or self.empty or is_concluding or line.bullet) and self._ends_at(line, label, alone):
            self.open("body", False)
        self.empty = False
        return False

    def _ends_at(self, line: _Line, label: re.Match[str] | None, alone: bool) -> bool:
        if self.current == "family" and names_relative(self.lower, line.start, min(line.end, line.start + 200)):
            return False
        has_colon = bool(label and label[2] == ":")
        if self.current in _SHORT_SECTIONS:
            ends_inline = self.inline and self.current not in ("past", "medications")
            return line.after_gap or ends_inline or (has_colon and (alone or self.current in ("family", "precautions")))
        is_heading = alone and line.after_gap and self.text[line.start : line.end].isupper()
        return (is_heading and self.current != "results") or (self.inline and line.after_gap)

    def enter_sentence(self, start: int, end: int, opens_line: bool) -> None:
        """Dictation can open a section, and prose that turns back to the patient leaves a short one."""
        spoken = (name for words, name in _spoken_headings().items() if self.lower.startswith(words, start))
        if self.current in ("body", "illness", "exam", "results") and (section := next(spoken, None)):
            self.open(section, True)
        elif not opens_line and self.current in ("family", "allergies", "precautions"):
            ends_inline = self.inline and not names_relative(self.lower, start, end)
            if ends_inline or _ABOUT_PATIENT.match(self.lower, start, end):
                self.open("body", False)


def _discusses(line: _Line, heading: _Line, text: str) -> bool:
    """Whether a line is part of the discussion under a problem's heading, and no problem of its own."""
    if _ITEM_MARK.match(line.bullet):
        return False
    if _ITEM_MARK.match(heading.bullet):
        return bool(line.bullet) or not line.after_gap
    is_title = heading.end - heading.start < 60 and not heading.bullet and text[heading.end - 1] != ":"
    return is_title and (bool(line.bullet) or (not line.after_gap and ". " in text[line.start : line.end]))


def read_layout(text: str, lower: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    sections = _Sections(text, lower)
    lead_in, problem = None, 0
    heading: _Line | None = None
    for line in _lines(text, lower):
        is_heading = sections.enter_line(line)
        follows_lead_in = lead_in == len(sentences) - 1
        if is_heading or not (line.bullet or (not line.after_gap and (follows_lead_in or line.end - line.start < 40))):
            lead_in = None
        if is_heading or not (heading and _discusses(line, heading, text)):
            heading, problem = None if is_heading else line, len(sentences)
        opens_line = True
        for span in _sentences(text, lower, line.start, line.end):
            sections.enter_sentence(*span, opens_line)
            for start, end, section in _at_headings(text, lower, *span):
                if section and not (opens_line and start == line.start):
                    sections.open(section, end < line.end or text[end - 1] != ":")
                    lead_in = None
                if section or (not opens_line and _ITEM_MARK.match(lower, start)):
                    problem = len(sentences)
                sentences.append(Sentence(start, end, sections.current, lead_in, opens_line, problem))
                opens_line = False
        if text[line.end - 1] == ":" and not is_heading and sentences:
            lead_in = len(sentences) - 1
    return _settle_impressions(sentences)


def _settle_impressions(sentences: list[Sentence]) -> list[Sentence]:
    """An impression that follows results is the radiologist's if the author concludes later, else the author's."""
    last = max((index for index, sentence in enumerate(sentences) if sentence.section in _CONCLUDING), default=-1)
    return [
        sentence._replace(section="results" if index < last else "assessment")
        if sentence.section == "impression"
        else sentence
        for index, sentence in enumerate(sentences)
    ]
