"""Tells whether a note is in English. The language identifier is slow to load, so word lists settle most notes."""

import re
from functools import cache
from typing import TYPE_CHECKING

from treecoder.text.forms import form_of
from treecoder.wordlists import read_rows

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_PIECES, _PIECE = 4, 400
"""The note is sampled in this many pieces, of this many characters."""
_WORD = re.compile(r"(?<!\w)[^\W\d_]+(?!\w)|[^\0-\u2dff]+")  # scripts without spaces run into their digits
_LOANS = re.compile(r"\b(?:de (?:novo|quervain|l[ao]s? \w+)|van de[nr]|en[- ](?:y|bloc|route)|au lait|et al)\b", re.I)
_CAPITALISED = r"\b[A-ZÀ-ÞĀ-ſ][^\W\dA-Z_]{1,30}\b"
_PARTICLE = r"(?:d[aeiou]s?|del|della|l[aeo]s?|v[ao]n|de[nr]|[ae]l|bin|[ye])"
_NAME = re.compile(rf"{_CAPITALISED}(?:(?: {_PARTICLE}){{0,2}}[ -]{_CAPITALISED})+")
_LANGUAGES = (
    "en ar bg ca cs da de el es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl pt ro ru sk sl sv th tr uk vi zh"
)
_PLAINLY_ENGLISH = 0.1
"""A note is English if common English words make up this share of it."""
_DOUBTFUL = 0.3
"""The identifier is asked only if at least this share of the words are not known as English."""
_COMMON_WORD = 12
"""The log-odds that each common word adds to the identifier's, which are weak on a very short note."""
_FOREIGN = 15
"""The log odds against English from which a note is refused."""


def is_english(text: str) -> bool:
    """False only on evidence of another language, so shorthand, names and bare lists pass."""
    words = _words(text)
    english, other, denials = _common_words()
    if sum(word in english for word in words) - sum(word in other for word in words) >= _PLAINLY_ENGLISH * len(words):
        return True
    if sum(word in other or _dictionary().isdisjoint((word, form_of(word))) for word in words) < _DOUBTFUL * len(words):
        return True
    odds: dict[str, float] = dict(_identifier().rank(" ".join(words)))
    margin = -odds.pop("en") + max(odds.values())
    found = set(words)
    foreign = sum(1 if len(word) > 2 else 1 / 3 for word in found & other) + len(found & denials)
    return margin + _COMMON_WORD * (foreign - len(found & english)) < _FOREIGN


def _words(text: str) -> list[str]:
    """A sample of the note's words, in lower case, without names and shorthand such as LE, DES, Na or qd."""
    step = max(_PIECE, len(text) // _PIECES + 1)
    pieces = [text[start : start + _PIECE] for start in range(0, len(text), step)]
    sample = ("" if step == _PIECE else "\n").join(pieces)
    english, other, _ = _common_words()
    sample = _NAME.sub(lambda name: name[0] if _only_looks_like_a_name(name) else " ", sample)
    words = _WORD.findall(_LOANS.sub(" ", sample))
    is_shouted = sample.isupper() and sum(len(word) > 3 for word in words) > len(words) / 2
    kept = (word.lower() for word in words if is_shouted or word[1:] == word[1:].lower())
    return [word for word in kept if len(word) > 3 or word in english or word in other or not word.isascii()]


def _only_looks_like_a_name(capitalised: re.Match[str]) -> bool:
    """Whether capitalised words are foreign text, such as "Kein Diabetes", rather than a name.

    "Inga Svensson, 45" is a name although "inga" is a Swedish denial, because punctuation sets it off.
    """
    words = {word for word in capitalised[0].lower().split() if not re.fullmatch(_PARTICLE, word)}
    common = words & _common_words()[1]
    is_set_off = capitalised.string.startswith((",", ":", " (", " -"), capitalised.end())
    return bool(common) and not (is_set_off and len(common) == 1 and _dictionary().isdisjoint(words - common))


@cache
def _common_words() -> tuple[set[str], set[str], set[str]]:
    """Common English words, other languages' common words, and the denials among the latter.

    Denials count twice, since a missed one does the most harm.
    """
    english, other, denials = (set(words.split()) for _, words in read_rows("text/languages.txt"))
    return english, other | denials, denials


@cache
def _dictionary() -> set[str]:
    rows = (
        row
        for name in ("spelling/english", "spelling/clinical", "abbreviations", "substances")
        for row in read_rows(f"lexicon/{name}.txt")
    )
    return set(" ".join(map(" ".join, rows)).lower().replace(";", " ").split())


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LANGUAGES.split())
    return identifier
