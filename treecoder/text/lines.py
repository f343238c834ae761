"""Puts a note's line breaks where its author meant them: none at a hard wrap, and one before each heading and item."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, chain, pairwise, takewhile

from treecoder.text.headings import first_words, section_like, section_named
from treecoder.text.scopes import names_relative
from treecoder.wordlists import expand, read_rows

BULLET = re.compile(r"(?:[•·*▪●◦‣>–—]+|#+\d{0,2}[.)]?|-+(?!ve\b)|\(?\d{1,2}[.)](?!\d)|[a-z]\)) ?")
ANSWER = r"(?:yes|no|y|n|n/a|denies|denied|none|never|neg|negative|pos|positive|present|absent|unknown|not assessed)"

_WORD = re.compile(r"(\S+)")
_MARK = re.compile(r"[-*>]$|-(?!ve\b)[A-Za-z]{2}")
_NUMBER = re.compile(r"\(?(\d{1,2})[.)]")
_FIELD = re.compile(rf"[\w /'-]{{1,40}}(?:[:?]| -) {ANSWER}(?![\w/])", re.IGNORECASE)
_ANSWERED = re.compile(rf"(?:[:?]| -|[☐☒]) {ANSWER} $", re.IGNORECASE)
_FORM = re.compile(r"[☐☒]|[:?-] (?:[Yy][Ee][Ss]|[Nn][Oo]|[YNyn]|[Dd]enies|[Nn]eg)\b")
_CHOICE = re.compile(rf"[☐☒] ?{ANSWER}(?: ?[☐☒]|$|\n|[.,;]| (?-i:[A-Z]))", re.IGNORECASE)
_VERDICT = re.compile(rf". (?:{ANSWER}(?:$|[\n.,;]| (?-i:[A-Z]))|ruled out|resolved|unlikely|excluded)", re.IGNORECASE)
_LABEL_WORD = re.compile(r"[a-z(][a-z/&()-]*:?|[/&]")
_BOLD = re.compile(r"\*(?<!\S\*)\*?[A-Z][^*\n]{1,120}\*\*?(?= [^a-z])")
_LONGEST_LABEL, _LONGEST_CLAUSE = 6, 20
_NARROWEST, _WIDEST = 24, 132
_SCALES = ("type", "stage", "grade", "class")
_STOPS = (".", "!", ":", ".)", '."')


@cache
def words_that_are(name: str) -> frozenset[str]:
    """One list of words from breaks.txt."""
    return frozenset(expand(dict(read_rows("text/breaks.txt"))[name]))


class _Words:
    """A note's words, and the white space before each. The methods take a word's index, and edit only `gaps`."""

    def __init__(self, text: str) -> None:
        pieces = _WORD.split(text)
        self.text = text
        self.gaps, self.words = pieces[::2], pieces[1::2]
        self.starts = list(accumulate(map(len, pieces)))[:-1:2]
        self.lower = [word.strip("*") for word in text.lower().split()] if "*" in text else text.lower().split()
        self.is_shouted = text.isupper()
        self.wraps: set[int] = set()
        """The words that followed a hard wrap, which `unwrap` has removed."""

    def is_unfinished(self, at: int) -> bool:
        """Whether the word before this one needs another after it."""
        before = self.lower[at - 1]
        if before in words_that_are("unfinished"):
            is_letter = self.words[at - 1] == "A" and not self.is_shouted
            return at > 0 and not is_letter and not (before in ("no", "denies", "denied") and self._follows_answer(at))
        return at > 0 and before.endswith(",")

    def _follows_answer(self, at: int) -> bool:
        """Whether this word opens a new field of a form, after an answer such as "Diabetes: no"."""
        if not _ANSWERED.search(f" {' '.join(self.words[max(0, at - 2) : at])} "):
            return False
        return bool("\n" in self.gaps[at] or _FIELD.match(self.text, self.starts[at]) or self.words[at].istitle())

    def is_led(self, at: int) -> bool:
        """Whether the word before this one leads into it, so that no line can start here."""
        return self.is_unfinished(at) or (at > 0 and self.lower[at - 1].split("-")[-1] in words_that_are("leading"))

    def follows_stop(self, at: int) -> bool:
        return at == 0 or "\n" in self.gaps[at] or self.words[at - 1].endswith(_STOPS)

    def cut(self, at: int) -> None:
        """Start a line at this word, unless it follows its own bullet."""
        is_bulleted = at and (at == 1 or "\n" in self.gaps[at - 1]) and BULLET.fullmatch(self.words[at - 1])
        if self.gaps[at] == " " and not is_bulleted:
            self.gaps[at] = "\n"

    def unwrap(self) -> None:
        """Remove hard wraps.

        A line was wrapped if it stops within a phrase, or is so full that the next word would not have fitted.
        """
        firsts = [at for at, gap in enumerate(self.gaps[:-1]) if gap != " " or at == 0]
        lengths, sure = {}, set()
        for first, at in pairwise(firsts):
            line = self.text[self.starts[first] : self.starts[at] - 1]
            if self.gaps[at] == "\n" and not line.endswith(":"):
                lengths[at] = len(line)
                runs_on = self.words[at][0].islower() and len(line) >= _NARROWEST and not line.islower()
                runs_on |= self.is_shouted and len(line) > 2 * _NARROWEST and line[-1].isalpha() and "," in line
                runs_on |= self.lower[at - 1] in _SCALES and self.words[at][0] in "12345IV"
                is_phrase = self.is_unfinished(at) or (runs_on and not section_named(line.lower()))
                if is_phrase and not BULLET.fullmatch(self.words[at]):
                    sure.add(at)
        full = sorted(lengths[at] for at in sure if _NARROWEST <= lengths[at] <= _WIDEST)
        width = full[len(full) * 2 // 3] if full else 0
        is_wrapped = len(full) > sum(length > width + _NARROWEST for length in lengths.values())
        for first, at in pairwise(firsts):
            is_full = at in lengths and lengths[at] + 1 + len(self.words[at]) >= width
            is_remainder = at in lengths and first in self.wraps and self.words[at][0].islower()  # wrapped twice
            if at in sure or (is_wrapped and (is_full or is_remainder)):
                self.gaps[at] = " "
                self.wraps.add(at)

    def cut_at_labels(self) -> None:
        for last, word in enumerate(self.lower):
            if word.endswith(":") and (first := self._label_start(last)) is not None:
                self.cut(first)

    def _label_start(self, last: int) -> int | None:
        """The first word of the label that ends with this word and its colon, if there is one."""
        firsts = []
        for at in range(last, max(-1, last - _LONGEST_LABEL - 1), -1):
            if not _LABEL_WORD.fullmatch(self.lower[at]) or (at < last and self.lower[at].endswith(":")):
                break
            firsts.append(at)
            if self.follows_stop(at):
                break
        labels = {at: " ".join(self.lower[at : last + 1])[:-1] for at in reversed(firsts) if not self.is_unfinished(at)}
        stands_out = {at: label for at, label in labels.items() if self.words[at][0].isupper() or self.follows_stop(at)}
        for at, label in stands_out.items():
            named, opens = section_named(label), self.follows_stop(at)
            if named and (opens or (len(label) > 1 and named not in ("part", "test"))):
                return at
            if (
                opens
                and section_like(label)
                and (at == 0 or self.words[at - 1][-1] != ":")
                and self.words[at][0].isupper()
            ):
                return at
        for at, label in stands_out.items():
            is_capitals = " ".join(self.words[at : last + 1]).isupper() and not self.is_shouted and len(label) > 3
            if self.words[at][0].isupper() and (self.follows_stop(at) or is_capitals):
                return at
        return None

    def cut_at_headings(self, is_flat: bool) -> None:
        """Give its own line to each heading that has no colon.

        Such a heading has capitals, and no sentence runs on from it.
        """
        free, known = 0, first_words()
        for at in [at for at, word in enumerate(self.lower) if word in known or "/" in word or "&" in word]:
            may_open = self.words[at][0].isupper() and (is_flat or at in self.wraps or self.follows_stop(at))
            if may_open and at >= free and not self.is_led(at) and (end := self._heading_end(at)):
                self.cut(at)
                self.cut(end)
                free = end

    def _heading_end(self, at: int) -> int | None:
        """The word after the heading without a colon that starts here, if one does."""
        reach = at + 1
        while reach < min(len(self.words), at + _LONGEST_LABEL + 1) and self.gaps[reach] == " ":
            reach += 1
        for end in range(reach, at, -1):
            label = " ".join(self.lower[at:end])
            if (named := section_named(label.removesuffix(":"), label.endswith(":"))) and named != "test":
                break
        else:
            return None
        if label.endswith(":") or end == len(self.words):
            return None
        following, is_capitals = self.words[end], " ".join(self.words[at:end]).isupper()
        if self.lower[end] in words_that_are("named") or (following in "-–—" and len(label) <= 3):
            return None
        if "\n" in self.gaps[end]:
            return end if self.follows_stop(at) or (is_capitals and not self.words[at - 1].isupper()) else None
        if self.is_shouted:
            goes_on = self.lower[end] in words_that_are("unfinished")
            return end if self.follows_stop(at) and not goes_on and named in ("assessment", "family") else None
        if is_capitals and len(label) > 3:
            return None if following[0].islower() or self._goes_on_in_capitals(end) else end
        is_field = label in ("fh", "cc") and following[0].isdigit()
        opens = following[0].isupper() or BULLET.fullmatch(following) or (following[0].isdigit() and not is_field)
        stands_out = self.follows_stop(at) or not self.words[at - 1].istitle() or end - at > 1
        return end if opens and stands_out and named not in ("part", "staff", "instructions") else None

    def _goes_on_in_capitals(self, at: int) -> bool:
        """Whether the capitals here continue a longer label, rather than being another heading or an abbreviation."""
        run = list(takewhile(str.isupper, self.words[at : at + _LONGEST_LABEL]))
        if not run or section_named(self.lower[at].removesuffix(":")):
            return False
        is_joined = self.lower[at] in words_that_are("unfinished") and run[0] != "A"
        return is_joined or (any(word.endswith(":") for word in run) and len(run[0]) > 6)

    def cut_at_emphasis(self) -> None:
        """Give its own line to each phrase in Markdown's bold that no sentence runs through."""
        for bold in _BOLD.finditer(self.text):
            first = bisect_left(self.starts, bold.start())
            if not self.is_unfinished(first):
                self.cut(first)
                self.cut(bisect_left(self.starts, bold.end()))

    def cut_at_items(self, is_flat: bool) -> None:
        """Start a line at each bullet and each item's number."""
        odd = [(at, word) for at, word in enumerate(self.words[:-1]) if not word[0].isalpha()]
        marks = Counter(word[0] for _, word in odd if _MARK.match(word))
        number = 0
        for at, word in odd:
            if numbered := _NUMBER.fullmatch(word):
                counted = int(numbered[1])
                is_first = counted == 1 and self.words[at + 1][0].isupper() and "2." in self.words[at : at + 25]
                if (
                    self.follows_stop(at) and ("\n" in self.gaps[at] or counted == 1 or self.words[at - 1][-1] != ":")
                ) or ((is_first or (number and counted == number + 1)) and not self.is_led(at)):
                    self.cut(at)
                    number = counted
            elif word[0] in "-–—*>":
                is_plain = self.follows_stop(at) and BULLET.match(word) and not word[1:2].isdigit()
                is_repeated = _MARK.match(word) and ((is_flat and marks[word[0]] > 2) or at in self.wraps)
                if is_plain or (is_repeated and not self._is_dash(at)):
                    self.cut(at)
            elif word[0] in "•·▪●◦‣|" or (word[0] == "#" and not (word[1:] or self.words[at + 1])[0].isdigit()):
                self.cut(at)

    def _is_dash(self, at: int) -> bool:
        """Whether this mark is a dash and no bullet: in a range, before an answer, or after a relative."""
        before = self.lower[at - 1]
        is_range = self.words[at + 1][0].isdigit() and (before[-1:].isdigit() or self.words[at] == ">")
        return is_range or bool(_VERDICT.match(self.text, self.starts[at])) or names_relative(before, 0, len(before))

    def cut_at_fields(self) -> None:
        """Start a line at each field of a form. A box belongs to the item after it, unless the line ends with a box."""
        trails = False
        for at in range(len(self.words) - 1, 0, -1):
            if self.gaps[at + 1] != " " or at + 1 == len(self.words):
                trails = self.words[at] in "☐☒"
            if self.words[at][0] in "☐☒":
                if not _CHOICE.match(self.text, self.starts[at]):
                    self.cut(at + trails)
            elif self._follows_answer(at) and (self.words[at - 2] in "☐☒" or _FIELD.match(self.text, self.starts[at])):
                self.cut(at)

    def cut_at_capitals(self, places: Iterable[int]) -> None:
        """Start a line at each of these words whose capital suggests that a line ended without a full stop."""
        for at in places:
            word, before = self.words[at], self.words[at - 1]
            if (
                not word[0].isupper()
                or len(word) == 1
                or self.is_shouted
                or self.follows_stop(at)
                or self.is_unfinished(at)
            ):
                continue
            if word.istitle() and self.lower[at] in words_that_are("opening"):
                is_title_case = before.istitle() and "".join(self.words[at + 1 : at + 2]).istitle()
                if before[-1] not in "-–—?(;☐☒" and not is_title_case:
                    self.cut(at)
            elif self._may_end_line(at - 1) and not self._is_name(at):
                self.cut(at)

    def _may_end_line(self, at: int) -> bool:
        word = self.words[at]
        is_staged = at > 0 and self.lower[at - 1] in _SCALES
        is_whole = (word[-1].isalnum() or word[-1] in ")%") and not (is_staged or self.is_led(at + 1))
        return is_whole and (not word.istitle() or self._is_hash_heading(at))

    def _is_name(self, at: int) -> bool:
        """Whether this word would have its capital in the middle of a line too."""
        word, following = self.words[at], "".join(self.lower[at + 1 : at + 2]).rstrip(".,;")
        is_eponym = following in words_that_are("named") or word.rstrip(".,").endswith(("'s", "’s"))
        if is_eponym or self.lower[at] in (*_SCALES, "dr."):
            return True
        if not word[1].islower():  # an abbreviation
            return not (self.words[at - 1].islower() and (word.endswith(":") or self._heads_list(at, 2)))
        return self._is_in_prose(at) and not self._heads_list(at, _LONGEST_LABEL)

    def _is_hash_heading(self, at: int) -> bool:
        """Whether this word is a problem's whole heading, as in "# Anemia Iron was given"."""
        rest = self.words[at + 2 : at + 5]
        is_sentence = len(rest) == 3 and all(word.islower() for word in rest) and rest[0] not in ("with", "type", "due")
        return at > 0 and self.words[at - 1] in ("#", "#)") and is_sentence and not self.is_led(at + 1)

    def _heads_list(self, at: int, most: int) -> bool:
        """Whether a line ends within this many words, with no full stop, and a bulleted one follows."""
        for end in range(at + 1, min(at + most + 1, len(self.words))):
            if self.follows_stop(end):
                return self.words[end][0] in "-•*>" and self.words[end - 1][-1] != "."
        return False

    def _is_in_prose(self, at: int) -> bool:
        """Whether an earlier word of this sentence, such as "she" or "was", makes it prose."""
        for earlier in range(at - 1, max(-1, at - _LONGEST_CLAUSE), -1):
            if self.lower[earlier] in words_that_are("prose"):
                return True
            if self.follows_stop(earlier):
                break
        return False


def restore_lines(text: str) -> str:
    """The same text at the same offsets: only spaces and line breaks change places."""
    words = _Words(text)
    words.unwrap()
    # In a flattened note that was then wrapped, a few wraps pass for true breaks.
    breaks = words.gaps[1:-1].count("\n") - (text.count(":\n") if words.wraps else 0)
    is_flat = "\n\n" not in text.strip() and 3 * breaks <= len(words.wraps)
    words.cut_at_emphasis()
    words.cut_at_headings(is_flat)
    if _FORM.search(text):
        words.cut_at_fields()
    words.cut_at_items(is_flat)
    words.cut_at_labels()
    words.cut_at_capitals(range(1, len(words.words)) if is_flat else sorted(words.wraps))
    return "".join(chain.from_iterable(zip(words.gaps, [*words.words, ""], strict=True)))
