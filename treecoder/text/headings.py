"""The section that a heading names, and the kind of note that its headings make it."""

import re
from collections import Counter
from functools import cache, lru_cache
from typing import Literal, get_args

from treecoder.wordlists import expand, read_rows

Kind = Literal["visit", "discharge", "operative", "radiology", "pathology", "emergency"]

_OPENING = 450
"""How many of a note's first characters are searched for phrases that give its kind."""
INDICATIONS = frozenset({"complaint", "illness"})
"""The sections where an imaging report says why it was asked for."""
_STUDY_SECTIONS = INDICATIONS | {"body", "assessment", "results", "technique", "exam"}
_LONGEST_BRIEF_STUDY = 700
_CARE = re.compile(
    r"\b(?:admit|admitted|admission|discharged?|hospitalized|start|started|treat|treated|given|prescribed|plan|mg"
    r"|hpi|present illness|chief complaint|dear)\b"
)
"""Words of treatment, which an imaging report does not have."""
_READING = re.compile(
    r"[.:] (?:normal|negative|unremarkable|findings|no (?:focal|definite|mass)|interval)\b|\. .*\b(?:lungs are clear"
    r"|clear lungs|interval (?:growth|change)|(?:sono|radio)graphic|opacit(?:y|ies)|hyperinflat\w+|peribronchial"
    r"|markings|airspace|air trapping|echogenic\w*|sub-?segmental|kidneys|density|may represent)\b"
)
"""Phrases of a radiologist's reading, after the opening sentence."""
_BARE = frozenset({"hpi", "pmh", "psh", "ros", "cc", "fh", "fhx", "mdm", "dx", "a/p", "a&p"})
"""The short forms that are headings even with no colon."""


@cache
def _headings() -> dict[str, str]:
    return {heading: name for name, headings in read_rows("text/headings.txt") for heading in expand(headings)}


@cache
def first_words() -> frozenset[str]:
    return frozenset(heading.split()[0] for heading in _headings())


@cache
def spoken_headings() -> dict[str, str]:
    """The section for each phrase that opens one in dictation, without a heading of its own."""
    return {heading.removesuffix(" ..."): name for heading, name in _headings().items() if heading.endswith("...")}


@lru_cache(maxsize=1 << 12)
def section_named(label: str, has_colon: bool = True) -> str | None:
    """The section for a heading in lower case, if headings.txt lists it."""
    if not (has_colon or len(label) > 3 or label in _BARE):
        return None
    label = label.replace("(s)", "").replace("(es)", "").replace("&", " and ").replace("/", " and ")
    return _headings().get(" ".join(label.split()))


def section_like(label: str) -> str | None:
    """The section for an unlisted heading, by its first or last word, as for "Neurologic exam"."""
    words = label.split()
    return _headings().get(f"{words[0]} *") or _headings().get(f"* {words[-1]}") if len(words) <= 5 else None


@cache
def _signs() -> list[tuple[str, int, frozenset[str], list[str]]]:
    """Each line of kinds.txt: a kind, a weight, the headings that point to it, and the opening phrases that do."""
    signs = []
    for name, listed in read_rows("text/kinds.txt"):
        (kind, weight), wordings = name.split(), frozenset(expand(listed))
        signs.append((kind, int(weight), wordings, [f" {each[3:]} " for each in wordings if each.startswith("...")]))
    return signs


def is_brief_study(sections: frozenset[str], headings: set[str], lower: str) -> bool:
    """Whether a note is an imaging report of a few lines: an indication and an impression, with or without headings."""
    if len(lower) > _LONGEST_BRIEF_STUDY or not sections <= _STUDY_SECTIONS or _CARE.search(lower):
        return False
    if "assessment" not in sections:
        return sections <= {"body", *INDICATIONS} and bool(_READING.search(lower))
    has_impression = any(section_named(heading) == "impression" for heading in headings)
    return has_impression and bool(sections & INDICATIONS or _READING.search(lower))


def read_kind(headings: set[str], lower: str) -> Kind:
    """The kind of note with the most signs. Without clear signs it is a visit."""
    opening = f" {' '.join(re.findall(r'[a-z0-9-]+', lower[: 2 * _OPENING]))[:_OPENING]} "
    weights = Counter(visit=1)
    for kind, weight, labels, phrases in _signs():
        weights[kind] += weight * (len(headings & labels) + any(phrase in opening for phrase in phrases))
    kinds: tuple[Kind, ...] = get_args(Kind)
    return max(kinds, key=weights.__getitem__)
