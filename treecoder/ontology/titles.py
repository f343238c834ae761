"""How ICD-10-CM words its titles: what each asserts, leaves open, or offers as a choice."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, product
from typing import Literal, cast

Side = Literal["left", "right", "bilateral"]

_NONESSENTIAL = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_GENERIC = (
    r"(?:site|part|type|side|laterality|organism|cause|etiology|origin|severity|stage|degree|level|trimester|form|"
    r"duration|nature|agent|portion|location|morphology|place|chronicity|episode of care)s?"
)
_WITHOUT = r"\bwithout (?:foreign body|.*?(?=,| with | in remission|$))"
# The parts of a title that a note need not say: "unspecified", "without ...", "NEC" and the like.
_UNSAID = re.compile(
    rf"\bwith(?: or |/)without\b[^,]*|{_WITHOUT}"
    r"|\bnot elsewhere classified|\bnot otherwise specified"
    r"|\b(?:unspecified|not specified|not stated) (?:as|whether|if)\b[^,]*|,? not (?:intractable|having|in)\b[^,]*"
    rf"|\b(?:unspecified|any|other)(?: specified)? {_GENERIC}\b(?= of| or|,|$)"
    rf"|\b{_GENERIC} (?:unspecified|not specified)"
    r"|\b(?:other and |or )?unspecified\b(?: or\b)?|\bNOS\b|\bNEC\b|\buncomplicated\b"
    r"|\b(?:and )?other(?: specified)?\b|\bspecified\b|\bcertain\b|\bencounter for\b"
    # The guidelines' own defaults: an accident, a displaced fracture, a complete amputation, a native artery.
    r"|\bdisplaced\b|\bcomplete(?= traumatic)"
    r"|,? accidental\b|\bnontraumatic(?=.* hemorrhage)|\bof native coronary artery",
    re.IGNORECASE,
)
_DENIED = re.compile(rf"{_WITHOUT}|\bnot\b.*?(?=,| with |$)", re.IGNORECASE)
_REMARK = re.compile(r"\b(?:[Cc]onditions? (?:in|listed|classifi)|classifiable|categor|this code|codes?\b|such as)|:$")
_LEFT_OPEN = re.compile(r"(?<=.)\bunspecified(?: (?!(?:with|in|whether|as)\b)[^ ,]+)+|\bstage 1 through.*")
_RESIDUAL = re.compile(r"\bother\b(?! and unspecified)|\bspecified\b.*\bNEC\b", re.IGNORECASE)
_PAIRED_SITES = r"(?:ankle|tibia|radius|pelvis|pelvic region|hand)(?: and|,)"
_CLAUSE = re.compile(
    rf"(\b(?:of|in|with|due to|by|to|on|at|for|following|during|complicating)\b|,(?= (?:left |right )?{_PAIRED_SITES}))"
)
_EITHER = re.compile(r",? (?:and/or|and|or) ")
_JOINTLY = re.compile(r"\b(?:combined|both|mixed|overlapping|hypertensive|foot and mouth)\b", re.IGNORECASE)
_MOST_WORDINGS = 12
_MANIFESTATION = re.compile(r"(?:diseases?|conditions?|disorders?) classified elsewhere")
# Where a note does not give dominance, the right side is dominant and the left is not (guideline I.C.6.a).
_SIDE = re.compile(r"\b(right)(?: dominant)?\b|\b(left)(?: non-?dominant)?\b|\b(bilateral)\b", re.IGNORECASE)
_DEFAULT = re.compile(r"unspecified|\bNOS\b|uncomplicated|without|\bnot\b", re.IGNORECASE)
_CONVENTIONAL = re.compile(r"^Unspecified|, unspecified$")
_WITH = re.compile(r"(?<!whether) with (?!or without|unspecified (?:morph|sever))")
_WORD = re.compile(r"\b(?!(?:of|the|and|or|in|with|to|due|by|on|at|for|as|an?|s)\b)(\w{1,6}?)(?:s\b|\b|(?<=\w{6})\w+)")
_SIDE_NOUNS = re.compile(r"\b(?:unspecified|side|eyes?|ears?|laterality|unilateral|affecting)\b", re.IGNORECASE)
_LIST_OF_ABSENCES = re.compile(r"(?<=without )(?!.* with ).*")


def is_manifestation(title: str) -> bool:
    """Whether it is the title of a code "in diseases classified elsewhere"."""
    return "elsewhere" in title and bool(_MANIFESTATION.search(title))


def side(title: str) -> Side | None:
    named = _SIDE.search(title)
    return cast(Side, named[named.lastindex or 0].lower()) if named else None


def sideless(title: str) -> frozenset[str]:
    """The words of a title other than its side, which are the same for its twin on the other side."""
    return _words(_SIDE_NOUNS.sub(" ", _SIDE.sub(" ", title)))


def _assumptions(parent: str, siblings: Sequence[str], title: str) -> frozenset[str]:
    """What a title asserts beyond its parent's, and beyond what all its siblings say too."""
    added = _words(committed(title)) - _words(parent)
    return added and added - frozenset.intersection(*(_words(affirmed(each)) for each in siblings))


def plainest(parent: str, children: Sequence[tuple[str, str]]) -> int:
    """The position of the child that assumes the least. `parent` is a title, and each child a code and a title."""
    # Among 7th characters it is the first: active treatment of a closed injury, or "unspecified".
    if children[0][0][7:] in ("A", "0") and children[0][1].startswith(parent):
        return 0
    siblings = [title for _, title in children]
    # A side or a complication is never assumed (guidelines I.A.15 and I.B.13).
    claims = [(len(_SIDE.findall(title)), len(_WITH.findall(title))) for title in siblings]
    plain = [position for position, claim in enumerate(claims) if claim == min(claims)]
    code, title = children[plain[-1]]
    if len(plain) == 1 or (code[-1] == "9" and _CONVENTIONAL.search(title) and not is_residual(title)):
        return plain[-1]

    def assumptions(position: int) -> tuple[int, ...]:
        code, title = children[position]
        assumed = 2 * len(_assumptions(parent, siblings, title)) - len(_DEFAULT.findall(title))
        return assumed, is_residual(title), code[-1] != "9"

    return min(plain, key=assumptions)


@lru_cache(maxsize=4096)
def _words(title: str) -> frozenset[str]:
    """A title's words, cut to six letters so that a noun and its adjective are equal."""
    return frozenset(_WORD.findall(title.lower().replace("ies", "y")))


def is_residual(title: str) -> bool:
    """Whether it is an "other" code, which needs a condition that is named and listed nowhere else."""
    return bool(_RESIDUAL.search(affirmed(title)))


def affirmed(title: str) -> str:
    """The title without what it denies ("without ...", "not ..."). Words in brackets stay."""
    return _DENIED.sub(" ", title) if "ithout" in title or "ot " in title else title


def is_name(text: str) -> bool:
    """Whether an inclusion term names a condition, rather than being a remark or a cross-reference."""
    return not _REMARK.search(text)


@lru_cache(maxsize=1024)
def essential(title: str) -> str:
    """What a note must say to earn the title."""
    return " ".join(_UNSAID.sub(" ", _NONESSENTIAL.sub(" ", title)).split())


def committed(title: str) -> str:
    """What a coder asserts by assigning the title: its essential words, less all that it calls unspecified."""
    return essential(_LEFT_OPEN.sub(" ", _LIST_OF_ABSENCES.sub("", title)))


def wordings(title: str) -> list[str]:
    """The title's essential words, then each narrower reading of its "and" or "or".

    "Embolism and thrombosis" means either one.
    """
    whole = essential(title)
    if not _EITHER.search(whole) or _JOINTLY.search(whole):
        return [whole]
    clauses = [_readings(clause.strip(), leading=not at) for at, clause in enumerate(_CLAUSE.split(whole))]
    narrower = (" ".join(chosen) for chosen in islice(product(*clauses), _MOST_WORDINGS))
    # A reading that loses most of the title has lost its subject.
    least = max(2, _length(whole) / 2)
    return list(dict.fromkeys([whole, *(reading for reading in narrower if _length(reading) >= least)]))


def _length(wording: str) -> int:
    return len(re.findall(r"[\w'-]+", _EITHER.sub(" ", _CLAUSE.sub(" ", wording))))


def _readings(clause: str, leading: bool) -> list[str]:
    """Each alternative in one clause of a title. `leading` is true of the first clause, which names the condition."""
    *before, last = _EITHER.split(clause)
    if not before:
        return [clause]
    name, comma, rest = clause.partition(",")
    if leading and "," in before[0] and (" " in name or len(last.split()) < 3):  # "Flail joint, ankle and foot"
        return [f"{name}, {reading}" for reading in _readings(rest.strip(), leading=False)]
    last, comma, tail = last.partition(",")
    items = [item.split() for part in before for item in part.split(",") if item.strip()]
    final = last.split()
    readings = []
    for item in items:
        shares_head = len(item) < len(final)  # "acute and subacute endocarditis"
        if shares_head:
            readings.append(item + final[len(item) :])
        if not (shares_head and leading):
            readings.append(item)
    shares_opening = items and len(items[0]) > len(final)  # "chronic embolism and thrombosis"
    readings.append(items[0][: -len(final)] + final if shares_opening and leading else final)
    return [" ".join(reading) + comma + tail for reading in readings]
