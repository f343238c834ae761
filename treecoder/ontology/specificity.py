"""Which of two codes in a category says more."""

import re
from functools import cache, lru_cache

from treecoder.ontology.tree import Node

_VAGUE = re.compile(r"unspecified|uncomplicated|without|not intractable")
_UNSAID = re.compile(
    r"\bunspecified whether[^,]*|\b(?:without|not intractable|not specified)\b[^,]*?(?=,| with |$)|, initial .*"
    r"|,? with unrestricted hearing.*"
)
_FILLER = frozenset(
    {"unspecified", "uncomplicated", "of", "the", "and", "or", "in", "with", "site", "side", "part", "ear", "eye"}
)
_DEGREES = re.compile(
    r"left|right|acute|chronic|on|systolic|diastolic|combined|congestive|mild|moderate|severe|stage|end"
    r"|\d[ab]?|paroxysmal|persistent|permanent|longstanding|intermittent|(?:non)?displaced"
)


def without_denials(title: str) -> str:
    return _UNSAID.sub("", title.lower())


@cache
def asserted(node: Node) -> frozenset[str]:
    """The words of a node's title, without what it denies or leaves unspecified."""
    words = re.findall(r"\w+", without_denials(node.title))
    return frozenset(re.sub("ies$", "y", word).removesuffix("s") for word in words) - _FILLER


def fork(one: Node, other: Node) -> tuple[Node, Node]:
    """The first nodes at which the paths to two codes differ."""
    return next(pair for pair in zip(one.path, other.path, strict=False) if pair[0] is not pair[1])


def is_vaguer(vague: Node, specific: Node) -> bool:
    """Whether one code is the unspecified form of the other."""
    return vague.category is specific.category and vague is not specific and _is_vaguer_sibling(vague, specific)


@lru_cache(maxsize=4096)
def _is_vaguer_sibling(vague: Node, specific: Node) -> bool:
    if "several conditions" in vague.groups:
        return False
    branch, other = fork(vague, specific)
    own, theirs = branch.title.lower(), other.title.lower()
    if own.endswith(", unspecified") and branch.code.endswith("9") and "unspecified" not in theirs:
        return True
    if len(_VAGUE.findall(own)) <= len(_VAGUE.findall(theirs)):
        return False
    is_default = branch.code.endswith("9") or (branch.code.endswith("0") and len(branch.code) > len("A00.0"))
    return is_default or asserted(branch) <= asserted(other)


def differ_in_degree(one: Node, other: Node) -> bool:
    """Whether two titles tell of one condition, and differ only in its side, stage, type or acuity."""
    own, theirs = asserted(one), asserted(other)
    return own != theirs and all(map(_DEGREES.fullmatch, own ^ theirs))
