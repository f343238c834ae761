"""Finds the words in a sentence that negate, doubt or shift a condition, and how far each reaches."""

import re
from functools import cache
from typing import NamedTuple

from treecoder.wordlists import expand, read_rows

_TOKEN = re.compile(r"[^\W_]+|[-,;:()\[\]/?+&–—☐☒]")
_AS_TOKENS = str.maketrans({"'": " "} | {mark: f" {mark} " for mark in "-,:()[]/?+&☐☒"})
_OR = re.compile(r"\bn?or\b")
_NEXT_WORD = re.compile(r"\W*\w*")
_ITEM, _LIST, _WORD = 1, 2, 3
"""How far a cue reaches."""
_FORWARD = {">": _ITEM, ">>": _LIST, "+": _WORD}
_BACKWARD = {"<": _ITEM, "<<": _LIST, "=": _WORD}
_MOST_CUES = 80
"""The most later or earlier cues that are looked at to settle a reach, which bounds the cost of a sentence."""
_PEOPLE = frozenset({"relative", "companion"})
_PAUSES = frozenset({"comma", "and", "open"})
_ENDS = frozenset({"end", "planned", "subject", "verb", "affirmed"})
_GLUE = _PAUSES | _ENDS | {"cause", "with", "or", "close"}
"""Kinds of cue that do not end a reach when they come straight after its cue, as in "denies that he has"."""
_WORDING = {name: re.compile(pattern) for name, pattern in read_rows("text/reach.txt")}
_CLOSES = re.compile(r" ?(?:$|[.,;)\]|])")
_PATIENT = frozenset({"patient", "the patient", "pt", "i", "we", "you", "personal history", "in the patient"})
_ARRIVES = ("present", "admitted", "here", "comes")
_SHOWS = ("shows", "showed", "reveals", "revealed", "demonstrated")
_WHEN = ("when ", "after ", "before ", "while ", "that ")


class Scope(NamedTuple):
    """A cue, and the stretch of the note that it bears on."""

    kind: str
    cue_start: int
    cue_end: int
    start: int
    end: int
    needs_whole: bool = False
    """Whether it bears only on what lies wholly inside it, as a prefix does."""

    def covers(self, start: int, end: int) -> bool:
        """Whether the cue bears on this span.

        A cue inside the span does not, since it is part of the condition's name.
        """
        if self.start < self.cue_start:
            return self.start < end <= self.cue_start and not (self.needs_whole and start < self.start)
        if self.kind == "gestation":
            return self.cue_start <= start < self.end  # "[pregnancy complicated by diabetes]" is still the mother's
        if self.kind == "negated" and self.cue_start < start < self.cue_end:
            return end >= self.cue_end and not self.needs_whole  # "no [history of stroke]"
        return self.cue_end <= start < self.end and not (self.needs_whole and end > self.end)


class _Reach(NamedTuple):
    kind: str
    forward: int = 0
    backward: int = 0


class _Cue(NamedTuple):
    kind: str
    forward: int
    backward: int
    start: int
    end: int
    adjacent: bool
    """Whether no other word lies between the cue before and this one."""


@cache
def _vocabulary() -> tuple[dict[str, _Reach], frozenset[str]]:
    """Each phrase's meaning by its tokens, and every run of tokens that begins a phrase."""
    meanings = {";": _Reach("turn")}
    for name, phrases in read_rows("text/cues.txt"):
        kind, _, arrow = name.partition(" ")
        meaning = _Reach(kind, _FORWARD.get(arrow, 0), _BACKWARD.get(arrow, 0))
        for key in expand(phrases.translate(_AS_TOKENS)):
            known = meanings.setdefault(key, meaning)
            if known is not meaning:
                meanings[key] = _Reach(known.kind, known.forward or meaning.forward, known.backward or meaning.backward)
    beginnings = set()
    for key in meanings:
        while key and key not in beginnings:
            beginnings.add(key)
            key = key.rpartition(" ")[0]
    return meanings, frozenset(beginnings)


def _meaning(key: str, text: str, after: int, end: int) -> _Reach | None:
    """The meaning of a phrase that ends at `after`. It may have another when it closes its item."""
    meanings = _vocabulary()[0]
    closing = meanings.get(f"{key} END")
    return closing if closing and _CLOSES.match(text, after, end) else meanings.get(key)


def _find_cues(text: str, start: int, end: int) -> list[_Cue]:
    """The cues between two offsets, in order. The longest phrase wins."""
    beginnings = _vocabulary()[1]
    tokens = list(_TOKEN.finditer(text, start, end))
    cues: list[_Cue] = []
    free = 0
    for first, token in enumerate(tokens):
        key = token[0]
        if first < free or key not in beginnings:
            continue
        meaning, last = _meaning(key, text, token.end(), end), first
        for index in range(first + 1, len(tokens)):
            word = tokens[index][0]
            if word.isdigit() and word not in ("1", "2", "911"):
                word = "YEAR" if len(word) == 4 and word[:2] in ("19", "20") else "NUMBER"
            key = f"{key} {word}" if word not in ("1", "2") or f"{key} {word}" in beginnings else f"{key} NUMBER"
            if key not in beginnings:
                break
            if longer := _meaning(key, text, tokens[index].end(), end):
                meaning, last = longer, index
        if meaning and not (key[0] == "-" and meaning.kind == "comma" and _joins_words(text, token.start())):
            cues.append(_Cue(*meaning, token.start(), tokens[last].end(), first == free))
            free = last + 1
    return cues


def _joins_words(text: str, dash: int) -> bool:
    return text[dash - 1 : dash].isalnum() and text[dash + 1 : dash + 2].isalnum()


def _reach_forward(text: str, cues: list[_Cue], index: int, limit: int) -> int:
    """Where the stretch that a cue governs ends."""
    cue = cues[index]
    if cue.forward == _WORD:
        return next(_NEXT_WORD.finditer(text, cue.end, limit)).end()
    # In "no fever or chills were noted" the verb is the cue's own. After "denies", a verb opens a new clause.
    awaits_verb = text.startswith("no", cue.start) and (index == 0 or cues[index - 1].kind != "verb")
    first_pause = last_pause = None
    depth, leading = 0, True
    for later in cues[index + 1 : index + _MOST_CUES]:
        kind = later.kind
        opens_item = text[later.start] == "," and (kind == "end" or cue.kind == "negated")
        leading = leading and later.adjacent and not opens_item and (kind in _GLUE or later.forward > 0)
        depth += (kind == "open") - (kind == "close")
        if depth < 0:
            limit = later.start
            break
        if leading or (depth and cue.forward == _LIST):
            continue
        if kind == "or":
            first_pause = last_pause = None
        elif kind in _PAUSES:
            first_pause, last_pause = first_pause or later.start, later.start
        elif last_pause and _stands_alone(text, cue, later, awaits_verb) and not _OR.search(text, later.end, limit):
            limit = last_pause
            break
        elif _ends_reach(text, cue, later):
            claims_last_item = kind == "affirmed" or (kind == "verb" and not awaits_verb)
            limit = last_pause if claims_last_item and last_pause else later.start
            break
    heads_list = text.startswith(":", cue.end)
    return first_pause if first_pause and cue.forward == _ITEM and not heads_list else limit


def _stands_alone(text: str, cue: _Cue, later: _Cue, after_no: bool) -> bool:
    """Whether an item in a negated list is a statement of its own: "no rash, cough for 3 days"."""
    has_duration = later.kind == "brief" and later.backward > 0
    is_qualified = later.kind in ("history", "probable", "uncertain") or bool(
        _WORDING["treated"].match(text, later.start)
    )
    return cue.kind == "negated" and (has_duration or (after_no and is_qualified))


def _ends_reach(text: str, cue: _Cue, later: _Cue) -> bool:
    """Whether a later cue ends the forward reach of this one."""
    words = text[later.start : later.end]
    if later.kind == "turn":
        return True
    if cue.kind in _PEOPLE or cue.kind == "family":
        if later.kind == "verb" and text.endswith(", ", 0, later.start) and text.endswith("whose ", 0, cue.start):
            return True
        is_patient = words in _PATIENT or (words in ("he", "she") and not text.endswith(_WHEN, 0, later.start))
        return is_patient or (later.kind == "end" and words.startswith(_ARRIVES))
    if cue.forward == _LIST and cue.kind in ("hypothetical", "initial"):
        return words in ("continue", "start", "will", "recommend") and not text.endswith("you ", 0, later.start)
    if cue.kind in ("finding", "gestation"):
        return words in ("he", "she", "patient", "the patient", "pt") or words.startswith(
            ("start", "treated", "requiring", "admitted")
        )
    if cue.kind == "history":
        return later.kind in ("end", "subject") and not words.startswith((", m", ", s", "c/b", "complicated"))
    if words in ("active", "ongoing") and not text.endswith((", ", " and ", " with "), 0, later.start):
        return False  # "no stigmata of active bleeding"
    if later.kind == "granted" or (cue.kind == "topic" and words == "for"):
        return True
    if later.kind == "verb" and words in _SHOWS and text.startswith(("neither", "nor"), cue.start):
        return False
    if words == "for" and text.startswith(("s/p", "status"), cue.start):
        return False
    if later.kind in ("cause", "with"):
        return cue.forward == _ITEM or (
            cue.kind == "negated" and words not in ("with", "w/", "on", "from", "when", "during")
        )
    return later.kind in _ENDS


def _reach_backward(text: str, cues: list[_Cue], index: int, limit: int) -> int:
    """Where the stretch that a cue looks back on starts."""
    cue = cues[index]
    if cue.backward == _WORD:
        return cue.start if index and cue.adjacent else max(limit, cue.start - len(" ab"))
    if text.startswith("neg", cue.start) and (
        tests := _WORDING["tests"].search(text[max(limit, cue.start - 60) : cue.start])
    ):
        return cue.start - len(tests[1]) - 1
    trailing, clause = cue.adjacent, None
    for earlier in reversed(cues[max(0, index - _MOST_CUES) : index]):
        if trailing:
            trailing = earlier.adjacent
        elif earlier.kind in ("turn", "end", "subject") or (cue.backward == _ITEM and _ends_item(text, cue, earlier)):
            return earlier.end
        elif earlier.kind == "verb" and clause:  # "urine grew E. coli, and blood cultures were negative"
            return clause
        elif earlier.kind == "and":
            clause = earlier.end
    return limit


def _ends_item(text: str, cue: _Cue, earlier: _Cue) -> bool:
    if earlier.kind in ("with", "cause") and cue.kind != "past":
        # "CT for embolism was negative"
        return cue.kind != "negated" or text[earlier.start : earlier.end] not in ("for", "on")
    return earlier.kind in _PAUSES


def _direct_person(text: str, cue: _Cue, start: int, end: int) -> _Cue:
    """Give a person's cue its direction, if a condition is theirs.

    One who only informs or accompanies reaches nothing.
    """
    if _WORDING["informs"].match(text, cue.end, end):
        return cue
    before = text[max(start, cue.start - 40) : cue.start]
    is_affected = _WORDING["affected"].match(text, cue.end, end)
    if owns := _WORDING["owns"].search(before):
        if owns[0].startswith("in"):
            return cue._replace(backward=_ITEM if "," in before else _LIST)
        return cue._replace(forward=_LIST) if is_affected else cue._replace(backward=_ITEM)
    if _WORDING["accompanies"].search(before):
        return cue._replace(forward=_LIST) if text.startswith((" who ", ", who "), cue.end) else cue
    return cue._replace(forward=_LIST) if is_affected or len(before.split()) <= 1 else cue


def find_scopes(text: str, start: int, end: int, is_list: bool) -> list[Scope]:
    """The scopes in one sentence of a lower-cased note. In a list of conditions, "no" denies its own item alone."""
    cues = _find_cues(text, start, end)
    scopes = []
    for index, cue in enumerate(cues):
        if cue.kind in _PEOPLE:
            cues[index] = cue = _direct_person(text, cue, start, end)
        elif is_list and text.startswith(", no ", max(start, cue.start - 2)) and not _OR.search(text, cue.end, end):
            cues[index] = cue = cue._replace(forward=min(cue.forward, _ITEM))
        looks_back, looks_ahead = cue.backward > 0, cue.forward > 0
        if looks_back and looks_ahead and not text.startswith(("vs", "versus"), cue.start):
            looks_back = bool(_WORDING["nothing follows"].match(text, cue.end, end))
            looks_ahead = not looks_back
        if looks_back and (reach := _reach_backward(text, cues, index, start)) < cue.start:
            links = _WORDING["own date"].finditer(text, reach, cue.start) if cue.kind == "past" else ()
            cut = max((link.end() for link in links), default=reach)
            scopes.append(Scope(cue.kind, cue.start, cue.end, cut, cue.start, cut > reach))
        if looks_ahead:
            reach = _reach_forward(text, cues, index, end)
            scopes.append(Scope(cue.kind, cue.start, cue.end, cue.end, reach, cue.forward == _WORD))
    return scopes


def names_relative(text: str, start: int, end: int) -> bool:
    return any(cue.kind == "relative" for cue in _find_cues(text, start, end))
