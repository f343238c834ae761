"""Reads a misspelt, broken or run-together word as the lexicon's word. A real word is never changed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from operator import add
from string import ascii_lowercase

from treecoder.text.abbreviations import Token
from treecoder.text.forms import form_of
from treecoder.wordlists import read_rows

_SHORTEST, _LONG, _LONGEST = 6, 11, 30
_ANY_EDIT = 9
"""From this length, any letter may be mistyped. In a shorter word, another consonant usually makes a real name."""
_VOWELS = "aeiouy"
_NO_VOWELS = str.maketrans("", "", _VOWELS)
_PREFIX = re.compile(r"hyper|hypo|brady|tachy|[a-z]{3,}o")
_COMPOUND = re.compile(r"[a-z]{3,}o|anti|contra|extra|hyper|infra|inter|intra|para|peri|post|pre|sub|supra|trans")
_ENDINGS = frozenset(
    {"stomy", "tomy", "lytic", "genic", "graphy", "gram", "plasty", "pexy", "tropic", "trophic", "philic"}
)
_UNHEARD = re.compile(r"(?<![pt])h|([a-z])(?=\1)")


class SpellingCorrector:
    def __init__(self) -> None:
        rows = (*read_rows("lexicon/*.txt"), *read_rows("lexicon/conditions/*.txt"))
        self._lexicon = "\n".join(map("\n".join, rows)).lower().replace("-", " ")
        written = set(re.findall(r"[a-z]{2,}", self._lexicon))
        self._known = written.union(map(form_of, written))
        self._long = {word for word in self._known if len(word) >= _SHORTEST}
        listed = (*read_rows("lexicon/spelling/english.txt"), *read_rows("lexicon/spelling/clinical.txt"))
        self._real = self._known.union(*(line.split() for line, _ in listed))
        self._by_sound: dict[str, set[str]] = defaultdict(set)
        for form in set(map(form_of, written)):
            self._by_sound[_sound(form)].add(form)
        self._correction = lru_cache(maxsize=1 << 14)(self._correct)

    def corrected(self, tokens: list[Token], text: str) -> list[Token]:
        """The tokens, with broken words joined and misspelt ones replaced."""
        written = [text[start:end].lower() for _, start, end in tokens]
        pairs = list(map(add, written, written[1:]))
        joined = {3: list(map(add, pairs, written[2:])), 2: pairs}
        unknown = {form for form, _, _ in tokens}.difference(self._real)
        if self._long.isdisjoint(pairs + joined[3]) and all(len(form) < _SHORTEST - 1 for form in unknown):
            return tokens
        corrected: list[Token] = []
        at = 0
        while at < len(tokens):
            form, start, end = tokens[at]
            for count, wholes in joined.items():
                if at < len(wholes) and wholes[at] in self._long and self._is_broken(tokens[at : at + count], text):
                    corrected.append((form_of(wholes[at]), start, tokens[at + count - 1][2]))
                    break
            else:
                count = 1
                if form in self._real or not _may_be_misspelt(form, text[start:end]):
                    corrected.append(tokens[at])
                else:
                    corrected += ((each, start, end) for each in self._correction(form, written[at]))
            at += count
        return corrected

    def _is_broken(self, pieces: list[Token], text: str) -> bool:
        """Whether they spell one word: "fi brillation" and "pneu-monia" do, "a trial" and "post-operative" do not."""
        stretch = text[pieces[0][1] : pieces[-1][2]]
        if len(stretch) != sum(end - start + 1 for _, start, end in pieces) - 1:
            return False
        forms = [form for form, _, _ in pieces]
        if forms != [form_of(text[start:end]) for _, start, end in pieces]:
            return False  # one of them is a short form
        if "-" in stretch:
            return not self._known.issuperset(forms)
        return not self._real.issuperset(forms) or bool(_PREFIX.fullmatch(forms[0]))

    def _correct(self, form: str, written: str) -> tuple[str, ...]:
        """The one lexicon word that a form can stand for, or the two that it runs together, or else the form itself."""
        for cut in range(3, len(form) - 2):
            first, second = form[:cut], form[cut:]
            if first in self._known and second in self._known and f" {first} {second}" in self._lexicon:
                return form_of(first), second
        slips = {slip for word in {form, written} for slip in self._known.intersection(_edits(word))}
        near = {
            form_of(word) for word in slips if len(word) >= _SHORTEST - 1 and word[:-2] + "is" not in slips - {word}
        }
        # A vowel is the likeliest slip in a long word, but it alone may tell "hyper" from "hypo".
        voiced = {word for word in near if word.translate(_NO_VOWELS) == form.translate(_NO_VOWELS)}
        if len(voiced) == 1 and len(form) >= _LONG and not form.startswith("hyp"):
            return tuple(voiced)
        if self._is_coined(form):
            return (form,)
        alike = self._by_sound.get(_sound(form), set())
        meant = alike if len(alike) == 1 else near if len(form) >= _SHORTEST else ()
        return tuple(meant) if len(meant) == 1 else (form,)

    def _is_coined(self, form: str) -> bool:
        """Whether it is built as clinical words are: "neurolysis" is no misspelling of "necrolysis"."""
        parts = ((form[:cut], form[cut:]) for cut in range(3, len(form) - 3))
        return any(
            _COMPOUND.fullmatch(root)
            and (rest in self._real or rest in _ENDINGS)
            and (root in self._real or f" {root}" in self._lexicon)
            for root, rest in parts
        )


def _may_be_misspelt(form: str, written: str) -> bool:
    """False for short words, shorthand, expansions of short forms, and words that were joined to a prefix."""
    is_word = form.isalpha() and "-" not in written and " " not in written and form[:4] == written[:4].lower()
    return is_word and _SHORTEST + written.isupper() <= len(written) <= _LONGEST


def _sound(form: str) -> str:
    """The form without doubled letters or a silent h, so that "Chron" and "Crohn" are equal."""
    return form[0] + _UNHEARD.sub("", form)[1:]


def _edits(word: str) -> Iterator[str]:
    """Each string one typing slip away.

    The first and last letters stay: "afebrile" is not "febrile", nor "meningitic" "meningitis".
    """
    yield from (word + added for added in ascii_lowercase)
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at : at + 1], word[at + 1 :]
        yield from (before + added + letter + after for added in ascii_lowercase)
        if after:
            yield before + after
            yield before + after[0] + letter + after[1:]
            if len(after) > 2:  # a letter two places out: "athsma"
                yield from (before + after[:2] + letter + after[2:], before + after[1] + letter + after[0] + after[2:])
            others = ascii_lowercase if len(word) >= _ANY_EDIT else _VOWELS if letter in _VOWELS else ""
            yield from (before + other + after for other in others)
