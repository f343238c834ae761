"""A quick test of whether a note is in English."""

import re
from collections import Counter
from functools import cache

from treecoder.wordlists import read_rows

_SAMPLE = 4000
_WORD = re.compile(r"[^\W\d_]+")
_LOANS = re.compile(r"\b(?:de (?:novo|quervain)|en[- ](?:y|bloc|route)|au lait)\b", re.I)
_LAST_LATIN_LETTER = "\u024f"
_FOREIGN_ENDING = re.compile(r"(?:ción|ção|ções|zione|zioni|ität|ungen|ung|ónic[oa]|ión)$")


@cache
def _common_words() -> dict[str, frozenset[str]]:
    return {name: frozenset(words.split()) for name, words in read_rows("text/languages.txt")}


def is_english(text: str) -> bool:
    """False only on evidence of another language, so shorthand and bare lists pass."""
    sample = _LOANS.sub("", text[:_SAMPLE])
    words = _WORD.findall(sample)
    if not sample.isascii():
        foreign_letters = sum(len(word) for word in words if min(word) > _LAST_LATIN_LETTER and len(word) > 1)
        if foreign_letters > 0.3 * sum(map(len, words)):
            return False
    # In mixed-case text a short word in capitals is shorthand: LE, DES, MIT, EST.
    shouting = sample.isupper()
    counts = Counter(
        word.lower() for word in words if len(word) > 3 or not word.isupper() or (shouting and len(words) > 5)
    )
    common = _common_words()
    english = sum(counts[word] for word in counts.keys() & common["english"])
    foreign = [word for word in counts if word in common["other"] or (len(word) > 5 and _FOREIGN_ENDING.search(word))]
    accented = any(not word.isascii() and word.islower() for word in words)
    return len(foreign) + accented < 2 or sum(counts[word] for word in foreign) <= english
