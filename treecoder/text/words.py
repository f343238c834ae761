"""Turns text into concepts, so that "renal calculi", "kidney stone" and "nephrolithiasis" all read the same."""

import re
from bisect import bisect_left
from functools import cache, cached_property, lru_cache
from operator import itemgetter

import msgspec

from treecoder.text.abbreviations import Expander, Token, definitions
from treecoder.text.forms import CONNECTORS, NEGATIONS, Connector, forms_of, stem
from treecoder.text.spelling import SpellingCorrector
from treecoder.wordlists import expand, read_rows


class Word(msgspec.Struct, frozen=True, gc=False):
    """One word of a text, at three levels of normalisation. A compound or a short form gives several, with one span."""

    concept: str
    """The stem of `sense`. Terms are matched on this."""
    sense: str
    """The word after synonyms and before stemming, which tells "depressed" from "depression"."""
    form: str
    """The word as written, less case, plural and British spelling."""
    start: int
    end: int
    connector: Connector
    """What joins it to the word before. Joining words are not `Word`s themselves."""


NEGATION = "no"
SIDES = {stem(side): side for side in ("left", "right", "bilateral")}
LEFT_AND_RIGHT = frozenset({"left", "right"})

_TWO_WORD_CONNECTORS = {
    ("secondary", "to"): Connector.BECAUSE,
    ("caused", "by"): Connector.BECAUSE,
    ("induced", "by"): Connector.BECAUSE,
    ("related", "to"): Connector.BECAUSE,
    ("attributed", "to"): Connector.BECAUSE,
    ("well", "as"): Connector.AND,
    ("associated", "with"): Connector.WITH,
    ("complicated", "by"): Connector.WITH,
}
_CONNECTOR_STARTS = {first for first, _ in _TWO_WORD_CONNECTORS}
# After these words a number or letter is part of the name: "stage 4", "hepatitis B".
_NUMBERED = frozenset({"type", "stage", "grade", "class"})
_LETTERED = frozenset({"hepatitis", "vitamin", "influenza", "flu", "hemophilia", "group", "factor", "protein"})
_UNSAID_SCALE = {"disease": "stage", "diabetes": "type", "mellitus": "type", "neoplasia": "grade"}  # "CKD 3", "DM 2"
_LABELLED = {*_NUMBERED, *_LETTERED, *_UNSAID_SCALE}
_AMOUNT = re.compile(r"[-/.)]\d| ?(?:year|yr|month|week|day|time|mg|cm|mm|%|to )")
_LABEL = re.compile(r"(\d{1,2}|i{1,3}|iv|vi{0,3}|ix|xi{0,3}|one|two|three|four|five)([a-d]?)|[a-e]")
_NUMERALS = {
    name: str(value)
    for names in ("i ii iii iv v vi vii viii ix x xi xii xiii", "one two three four five")
    for value, name in enumerate(names.split(), 1)
}
_LONGEST_WORD = 40
SPINAL_LEVELS = [f"{part}{at + 1}" for part, count in (("c", 7), ("t", 12), ("l", 5), ("s", 1)) for at in range(count)]
_REGIONS = {
    **{"cc": "cervical", "ct": "cervicothoracic", "tt": "thoracic"},
    **{"tl": "thoracolumbar", "ll": "lumbar", "ls": "lumbosacral"},
}
# "T3/T4" are hormones, "C3/C4" are complement, and "T1/T2" are an MRI's weightings.
_SPINAL_RANGE = re.compile(r"\b(?![tT][13]/|[cC]3/[cC])([ctlCTL])(\d\d?) ?[-/] ?([ctlsCTLS]?)(\d\d?)\b")
_BROKEN = frozenset({"fracture", "fractured", "broken"})
_RIBS = re.compile(r"(?i)\bribs\b|\brib (?:fractures|fxs)\b")


def _with_spinal_regions(tokens: list[Token], text: str) -> list[Token]:
    """Read "L4-5" as "lumbar L4 L5", since the tree codes a disc by its region."""
    for found in _SPINAL_RANGE.finditer(text, tokens[0][1], tokens[-1][2]) if tokens else ():
        upper, lower = (found[1] + found[2]).lower(), ((found[3] or found[1]) + found[4]).lower()
        if upper in SPINAL_LEVELS and lower in SPINAL_LEVELS[SPINAL_LEVELS.index(upper) + 1 :]:
            first, last = (bisect_left(tokens, end, key=itemgetter(1)) for end in found.span())
            region = _REGIONS.get(upper[0] + lower[0], "spine")
            tokens[first:last] = [(form, *found.span()) for form in (region, upper, lower)]
    return tokens


def _with_multiple(tokens: list[Token], text: str) -> list[Token]:
    """Add "multiple" where a plural picks the code, as it does for fractured ribs."""
    if _BROKEN.isdisjoint(map(itemgetter(0), tokens)):
        return tokens
    counted: list[Token] = []
    for form, start, end in tokens:
        if form == "rib" and _RIBS.match(text, start):
            counted.append(("multiple", start, end))
        counted.append((form, start, end))
    return counted


def _label(named: str, form: str, following: str) -> str | None:
    """One name for "stage IV" and "stage 4", if `form` is such a label after the word `named`."""
    label = _LABEL.fullmatch(form)
    if not label or (named in _UNSAID_SCALE and (not label[1] or _AMOUNT.match(following))):
        return None
    scale = named if named in _NUMBERED else _UNSAID_SCALE.get(named, "")
    return scale + (_NUMERALS.get(label[1], label[1]) + label[2] if label[1] else form)


class Normaliser:
    """Reads text as `Word`s. Terms and notes go through the same steps, so their concepts can be compared."""

    def __init__(self) -> None:
        synonyms, parts = read_rows("lexicon/synonyms.txt"), dict(read_rows("lexicon/word-parts.txt"))
        self._synonyms = {forms_of(word): forms_of(head) for head, listed in synonyms for word in expand(listed)}
        self._root_meanings = {part[:-1]: forms_of(meaning) for part, meaning in parts.items() if part.endswith("-")}
        self._endings = {part[1:]: forms_of(meaning) for part, meaning in parts.items() if part.startswith("-")}
        self._phrase_starts = {key.split()[0] for key in self._synonyms if " " in key}
        self._expander = Expander()
        self._senses = lru_cache(maxsize=1 << 16)(self._senses_of)
        self.broader = lru_cache(maxsize=1 << 14)(self._broader)

    def words(self, text: str, start: int = 0, end: int | None = None) -> list[Word]:
        """A note's words, with spelling corrected and the note's own short forms written out."""
        tokens = self._expander.tokens(text, start, len(text) if end is None else end, defined=definitions(text))
        return self._read(_with_multiple(self._spelling.corrected(tokens, text), text), text)

    def term_words(self, text: str) -> list[Word]:
        """The words of a title or a listed phrase, whose spelling is trusted."""
        return self._read(self._expander.tokens(text, 0, len(text), defined={}), text)

    @cached_property
    def _spelling(self) -> SpellingCorrector:
        return SpellingCorrector()

    def _read(self, tokens: list[Token], text: str) -> list[Word]:
        tokens = _with_spinal_regions(tokens, text)
        words: list[Word] = []
        connector, at = Connector.NONE, 0
        while at < len(tokens):
            form, first, last = tokens[at]
            previous = tokens[at - 1][0] if at else ""
            at += 1
            if previous in _LABELLED and (name := _label(previous, form, text[last : last + 8])):
                if previous in _NUMBERED and words:
                    first, connector = words[-1].start, words.pop().connector
                words.append(Word(f"#{name}", name, name, first, last, connector))
            elif (
                form in _CONNECTOR_STARTS
                and at < len(tokens)
                and (pair := _TWO_WORD_CONNECTORS.get((form, tokens[at][0])))
            ):
                connector = max(connector, pair)
                continue
            elif form in CONNECTORS:
                connector = Connector.WITH if (previous, form) == (",", "with") else max(connector, CONNECTORS[form])
                continue
            else:
                for length in (3, 2) if form in self._phrase_starts else ():
                    following = tokens[at - 1 : at - 1 + length]
                    phrase = " ".join(token[0] for token in following)
                    if phrase in self._synonyms:
                        form, last, at = phrase, following[-1][2], at + len(following) - 1
                        break
                if form in LEFT_AND_RIGHT and words and words[-1].form in LEFT_AND_RIGHT and connector == Connector.AND:
                    connector = Connector.NONE  # "left and right" is one qualifier, not a list
                for concept, sense in self._senses(form):
                    words.append(Word(concept, sense, form, first, last, connector))
                    connector = Connector.NONE
            connector = Connector.NONE
        return words

    @cached_property
    def _wholes(self) -> dict[str, list[frozenset[str]]]:
        """For each body part in broader.txt, the concepts of each site that it lies in."""
        wholes: dict[str, list[frozenset[str]]] = {}
        for whole, listed in read_rows("lexicon/broader.txt"):
            for part in expand(listed):
                wholes.setdefault(self.term_words(part)[-1].concept, []).append(self.concepts(whole))
        return wholes

    def _broader(self, concept: str) -> dict[str, int]:
        """The concepts of the sites that this one lies in, each with how many steps up it is."""
        found: dict[str, int] = {}
        for whole in self._wholes.get(concept, ()):
            for each in whole:
                found |= {above: steps + 1 for above, steps in self.broader(each).items()} | {each: 1}
        return found

    def concepts(self, text: str) -> frozenset[str]:
        return frozenset(word.concept for word in self.term_words(text))

    def _senses_of(self, form: str) -> tuple[tuple[str, str], ...]:
        """The concept and the sense of each word that a form stands for."""
        if form in NEGATIONS:
            return ((NEGATION, NEGATION),)
        senses = self._synonyms.get(form, form).split()
        return tuple((stem(part), part) for sense in senses for part in self._parts(sense))

    def _parts(self, form: str) -> list[str]:
        """What a compound says ("hepatosplenomegaly": liver, spleen, enlargement), or else the word itself."""
        for ending, meaning in self._endings.items():
            if form.endswith(ending) and len(form) < _LONGEST_WORD and (roots := self._roots(form[: -len(ending)])):
                return f"{roots} {meaning}".split()
        return [form]

    def _roots(self, letters: str) -> str | None:
        """The meanings of the roots that make up these letters, or None if some are no root."""
        for length in range(len(letters), 1, -1):
            if meaning := self._root_meanings.get(letters[:length]):
                rest = letters[length:]
                if rest in ("", "o"):
                    return meaning
                if others := self._roots(rest.removeprefix("o")) or self._roots(rest):
                    return f"{meaning} {others}"
        return None


normaliser = cache(Normaliser)
