"""Single words: where they start and end, their plain spelling and stem, and which of them only join others."""

import re
import threading
import unicodedata
from enum import IntEnum
from functools import lru_cache

from Stemmer import Stemmer


class Connector(IntEnum):
    """What stands between a word and the one before it, from the closest tie to the loosest."""

    NONE = 0
    OF = 1
    TO = 2
    WITH = 3
    CAUSES = 4
    """The word before it is a cause: "steroid-induced"."""
    BECAUSE = 5
    """The word after it is a cause: "due to steroids"."""
    AND = 6
    COMMA = 7
    BREAK = 8


CONNECTORS = {
    word: connector
    for connector, words in {
        Connector.NONE: "the a an his her their its some any sided - '",
        Connector.OF: "of in on at into onto over within involving affecting along around under level region area",
        Connector.TO: "to",
        Connector.WITH: "with by from for during complicating accompanied "
        "is are was were be been being has had have as that which",
        Connector.CAUSES: "induced related associated causing caused",
        Connector.BECAUSE: "due",
        Connector.AND: "and or / & + nor plus",
        Connector.COMMA: ", ( ) [ ] : – — --",
        Connector.BREAK: "; ? ! • but however although though while whereas except versus vs",
    }.items()
    for word in words.split()
}
NEGATIONS = frozenset({"no", "not", "without", "denies", "denied", "never", "neither"})
_ORDINALS = {"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth", "5th": "fifth", "6th": "sixth"}
TOKEN = re.compile(
    r"(?:\b(?:non[- ]|(?:anti|pre|intra|extra|peri|sub|hyper|hypo|retro|para|[a-z]{3,12}[^\Waeiou]o)-)(?=[a-z]{3}))?"
    r"(?:[a-z]/(?:[a-z]\b(?:/[a-z]\b)?|(?=\s))|\d+\.\d+|[^\W_](?:[^\W_]|[\u0300-\u036f])*)"
    r"(?:['’]s\b)?|(?<=\s)--?(?=\s)|[,()\[\]:;?!/&+•–—]",
    re.IGNORECASE,
)
_BRITISH = re.compile(r"[ao](?=e[a-rt-z]|es\w)|(?<=\w\wo)u(?=r(?:s|al)?$)")
_PLURAL = re.compile(r"(?<=\w\w[^sui])s$|(?<=\w\w\w)ies$")
_NOT_PLURAL = frozenset(
    {"mets", "aids", "sars", "pots", "shingles", "hives", "piles", "yaws", "blues", "lues", "diabetes"}
)
_GREEK_ENDING = re.compile(r"(?<=\w{4})(?:ia|a|i)$|(?<=[eo]m)at$|(?<=plas)t$")
# Stemming would confuse these with their roots: mucositis with mucosa, rheumatism with rheumatic.
_OWN_WORDS = ("itis", "ism", "philia")

_stemmers = threading.local()


@lru_cache(maxsize=1 << 16)
def form_of(token: str) -> str:
    """A token in lower case, without accents, hyphens, possessive, plural or British spelling."""
    word = token.lower().removesuffix("'s").removesuffix("’s")
    if not word.isascii() and word[0].isalnum():
        word = "".join(char for char in unicodedata.normalize("NFKD", word) if not unicodedata.combining(char))
    if word in CONNECTORS or word in NEGATIONS or word in _NOT_PLURAL:
        return word
    word = _BRITISH.sub("", word.replace("-", "").replace(" ", "")) if len(word) > 4 else word
    singular = _PLURAL.sub(lambda found: "y" if found[0] == "ies" else "", word)
    return _ORDINALS.get(word, word if singular in CONNECTORS else singular)


@lru_cache(maxsize=1 << 16)
def stem(form: str) -> str:
    """The concept that a form shares with its derivations, such as "stenosis" with "stenotic"."""
    if form.endswith(_OWN_WORDS):
        return form
    if not hasattr(_stemmers, "english"):  # a Stemmer must not be shared between threads
        _stemmers.english = Stemmer("english", 0)
    stemmed: str = _stemmers.english.stemWord(re.sub(r"otic$", "osis", form))
    return _GREEK_ENDING.sub("", stemmed)


def forms_of(phrase: str) -> str:
    return " ".join(map(form_of, TOKEN.findall(phrase)))
