"""Cuts text into tokens, with each short form written out. Nearby words settle one that has several meanings."""

import re
from functools import lru_cache
from typing import NamedTuple

from treecoder.text.forms import CONNECTORS, TOKEN, form_of, forms_of
from treecoder.wordlists import read_rows

# Among words in capitals, these are short forms only where a diagnosis would stand: "HAS AIDS", not "HEARING AIDS".
_NOUNS = "aids cap cons dish dress ed gist lad mac mash mat pad pea peg pip pop pots rad sad sob"
_GRAMMAR = "add all am gave he hit it me net odd re ten us"
_OTHER_WORDS = frozenset({*CONNECTORS, *_GRAMMAR.split()})
_EVERYDAY = _OTHER_WORDS.union(_NOUNS.split())
_LEAD_INS = "has had have of with for and or to no denies known severe mild moderate advanced chronic acute possible"
_BEFORE_DIAGNOSIS = frozenset(_LEAD_INS.split())
_DEFINITION = re.compile(r"\(([A-Z]{2,6})s?\)")
_NOT_SHORT = re.compile(r"(?<=\d )MET[sS]|(?<=\d)MET[sS]")  # "10 METs" is a workload
_INITIALS = {"L": "left", "R": "right"}
_SIDE_INITIAL = re.compile(r"(?<![\d/])(?<!\d )[LR](?=[.)]? [A-Za-z]{3}|\))")  # "L knee", but not "2 L oxygen"
_ASIDE = re.compile(r"\([a-z]+\)")
_PERSON = re.compile(r"\b(?:Dr|Mrs?|Ms|Miss|Prof)\.? ([A-Z])")  # Dr. Burns has no burns
_CUE_REACH = 200
"""In characters."""
_SAME_START = 6


class Meaning(NamedTuple):
    expansion: str
    cues: list[str]
    """Words that select this meaning when they are near. The default meaning has none."""


Token = tuple[str, int, int]
"""A form, with its start and end."""


def read_short_forms() -> dict[str, list[Meaning]]:
    short_forms = {}
    for short, listed in read_rows("lexicon/abbreviations.txt"):
        meanings = [meaning.strip(" ]").partition("[") for meaning in listed.split("|")]
        short_forms[" ".join(TOKEN.findall(short))] = [
            Meaning(expansion.strip(" -"), [cue.strip().lower() for cue in cues.split(",") if cue.strip()])
            for expansion, _, cues in meanings
        ]
    return short_forms


@lru_cache(maxsize=4)
def definitions(text: str) -> dict[str, str]:
    """The short forms that a note spells out by their initials, as in "mitral insufficiency (MI)"."""
    defined: dict[str, str] = {}
    for found in _DEFINITION.finditer(text):
        before = re.split(r"[^\w\s'’-]", text[max(0, found.start() - _CUE_REACH) : found.start()])[-1]
        words = re.findall(r"[\w'’]+", before.lower())
        named = [at for at, word in enumerate(words) if word not in CONNECTORS][-len(found[1]) :]
        if "".join(words[at][0] for at in named) == found[1].lower():
            defined.setdefault(found[1], " ".join(words[named[0] :]))
    return defined


def _is_everyday(found: list[re.Match[str]], at: int) -> bool:
    """Whether a token in capitals is an ordinary word among others in capitals, rather than a short form."""
    word = found[at][0].lower()
    if word not in _EVERYDAY and word.removesuffix("s") not in _EVERYDAY:
        return False
    before, after = (found[to][0] if 0 <= to < len(found) else "" for to in (at - 1, at + 1))
    if word in _OTHER_WORDS:
        return before.isupper() or after.isupper()
    return before.isupper() and before.lower() not in _BEFORE_DIAGNOSIS and before != "HIV"


class Expander:
    def __init__(self) -> None:
        self._known = read_short_forms()
        self._phrase_starts = {key.split()[0] for key in self._known if " " in key}
        self._plain = lru_cache(maxsize=1 << 16)(self._plain_form)

    def _plain_form(self, written: str) -> str | None:
        """The form of a token, or None if it may begin a short form. Most cannot, so this is the fast path."""
        spellings = {written, written.lower(), written.removesuffix("s"), written.removesuffix("s").lower()}
        is_short = any(each in self._known or each in self._phrase_starts or each in _INITIALS for each in spellings)
        return None if is_short else form_of(written)

    def tokens(self, text: str, start: int, end: int, defined: dict[str, str]) -> list[Token]:
        """The tokens between two offsets.

        Each word of an expansion has the short form's span. `defined` holds the note's own `definitions`.
        """
        # Brackets around one word do not break a phrase: "systolic (congestive) heart failure".
        skipped = {at for aside in _ASIDE.finditer(text, start, end) for at in (aside.start(), aside.end() - 1)}
        skipped.update(name.start(1) for name in _PERSON.finditer(text, start, end))
        found = list(TOKEN.finditer(text, start, end))
        found = [token for token in found if token.start() not in skipped] if skipped else found
        tokens: list[Token] = []
        at = 0
        while at < len(found):
            first = found[at]
            if defined and first[0] in defined:
                tokens += ((form, *first.span()) for form in forms_of(self._as_defined(first[0], defined)).split())
                at += 1
                continue
            if plain := self._plain(first[0]):
                tokens.append((plain, *first.span()))
                at += 1
                continue
            length, meanings = self._short_form(found, at)
            mistaken = length == 1 and _is_everyday(found, at)
            at += length
            span = first.start(), found[at - 1].end()
            expansion = self._meant(meanings, text, span) if meanings and not mistaken else None
            if first[0] in _INITIALS and _SIDE_INITIAL.match(text, first.start()):
                expansion = _INITIALS[first[0]]
            if expansion == "" or _NOT_SHORT.match(text, first.start()):
                tokens.append((first[0].upper(), *span))  # kept in capitals, so that no synonym matches it
            elif expansion:
                tokens += ((form, *span) for form in forms_of(expansion).split())
            else:
                tokens.append((form_of(first[0]), *span))
        return tokens

    def _as_defined(self, short: str, defined: dict[str, str]) -> str:
        """The note's own definition, or the lexicon's wording if one of its meanings starts the same way."""
        listed = (meaning.expansion for meaning in self._known.get(short) or self._known.get(short.lower()) or [])
        return next(
            (each for each in listed if each[:_SAME_START].lower() == defined[short][:_SAME_START]), defined[short]
        )

    def _short_form(self, found: list[re.Match[str]], at: int) -> tuple[int, list[Meaning] | None]:
        """How many tokens the short form at this token takes, and its meanings, if it is one."""
        written = found[at][0]
        may_go_on = written in self._phrase_starts or written.lower() in self._phrase_starts
        for length in (3, 2, 1) if may_go_on else (1,):
            key = " ".join(token[0] for token in found[at : at + length]) if length > 1 else written
            meanings = self._known.get(key) or self._known.get(key.lower())
            if not meanings and key.endswith("s") and key[:-1].isupper() and len(key) > 2:
                meanings = self._known.get(key[:-1]) or self._known.get(key[:-1].lower())
            if meanings:
                return min(length, len(found) - at), meanings
        return 1, None

    @staticmethod
    def _meant(meanings: list[Meaning], text: str, span: tuple[int, int]) -> str | None:
        """The meaning with the nearest cue, or else the default.

        None if there is neither, and empty for "no condition".
        """
        default = next((meaning.expansion for meaning in meanings if not meaning.cues), None)
        if len(meanings) == 1 and default:
            return default
        offset = max(0, span[0] - _CUE_REACH)
        nearby = text[offset : span[1] + _CUE_REACH].lower()
        cued = [
            (abs(offset + found.start() - span[0]), meaning.expansion)
            for meaning in meanings
            for cue in meaning.cues
            if cue in nearby
            for found in re.finditer(rf"(?<![a-z]){re.escape(cue)}" + ("(?![a-z])" if len(cue) < 4 else ""), nearby)
        ]
        return min(cued)[1] if cued else default
