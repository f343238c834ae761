"""Undoes what an editor, a web page or an export did to a note's characters, and maps offsets back to the original."""

import html
import re
import unicodedata
from bisect import bisect_right

_BLOCK_TAGS = "p|br|div|li|tr|h[1-6]|ul|ol|table|hr|section|pre|dt|dd"
_INLINE_TAGS = "b|i|u|em|strong|span|font|a|sup|sub|html|head|body|tbody|thead|mark|small"
_ATTRIBUTES = r"(?:\s+[\w:-]+=(?:\"[^\"<>]*\"|'[^'<>]*'|[^\s<>]+))*\s*/?>"
_ODD = re.compile(
    r"(?=[^ -%'-,/-9;=-Z\]-~\n])(?:"  # a quick test that passes over plain characters
    rf"(?P<newline>\r\n?|[\f\v\x85\u2028\u2029]|(?:\\r)?\\n|(?i:</?(?:{_BLOCK_TAGS}){_ATTRIBUTES})\n?)"
    rf"|(?P<space>[^\S\n]|\\t|(?i:</?t[dh]{_ATTRIBUTES}))"
    rf"|(?P<nothing>\u00ad\r?\n|[\u00ad\u200b-\u200d\u2060\ufeff]|(?i:</?(?:{_INLINE_TAGS}){_ATTRIBUTES}))"
    r"|(?P<hyphen>[\u2010-\u2012\u2212]|(?<=\w)\u2013(?=\w))"
    r"|(?P<empty>\[(?:[\s_-]{0,3}|&nbsp;)\]|[☐□❏❑❒◻⬜])|(?P<ticked>\[ ?[xX+*✓✔√] ?\]|[☒☑✅✓✔⊠🗹])"
    r"|(?P<colon>:(?<=[A-Za-z]{2}:)(?=[A-Za-z]))"
    r"|(?P<stop>\.(?:(?<=[\w)%]\.)(?=[A-Z][a-z]|[#•]|-\s)|(?<=[a-z)%]\.)(?=[A-Z])|(?<=\w\w\.)(?=[A-Z]{2}|[AI]\s)"
    r"|(?<=\d\.)(?=[A-Z]{2})|(?<=[a-zA-Z)]{3}\.)(?=\d|[a-z]{2})))"
    r"|(?P<entity>&#?\w{2,8};)|(?P<letter>[\ufb00-\ufb06\uff01-\uff5e\u0130]))"
)
_SPACING = re.compile(
    r"(?=[ -])(?:(?P<nothing> +(?=\n)|(?<=[ \n]) +|(?<=[a-z]{3}o)- ?\n(?=[a-z])"
    r"|(?<=[a-z]{2})- ?\n(?=[a-z]{0,3}(?:[ts]ion|itis|sis|emia|nia|tes|thy|oma|ure|ary)\b))"
    r"|(?P<hyphen>(?<=[a-z])- ?\n(?=\w)|(?<=\w)- ?\n(?=[a-z\d])(?!\d+[.)] )))"
)
"""Spare spaces, and a hyphen at a line's end, which is dropped after a root or before an ending."""
_BOXES = (
    (r"\( ?[xX✓✔•*] ?\)", r"\([ _]{0,3}\)"),
    (r"_(?<!__)_{0,4}[xX✓✔]_+", r"_(?<!\w_)_+(?!\w)"),
    ("[■◼⬛▣]", "[☐□◻⬜]"),
    ("[◉⦿⊙🔘⚫]|●(?= ?(?:Yes|No) ?(?:○|\\n|$))", "[○◯⚪]"),
)
"""Patterns for a ticked box and an empty one.

They count only if a note has both: alone, each is a bullet or a blank.
"""
_LEADER = re.compile(
    r"(?i)(?:[(\[]y(?:es)? ?(?:/|or) ?no?[)\]][ :?.…_]{0,80}|(?:\. ?\. ?\.|…|___|---)[ .…_-]{0,80})"
    r"(?=(?:yes|no|y|n|none|denies|negative|absent)_*[ \t]*(?:[\r\n;|]|$))"
)
"""What stands between a form's question and its answer: a row of dots, or "(yes/no)"."""
_CELL = re.compile(
    r"(?<=[\w)?:])[ \t]{0,8}[\t|][ \t]{0,8}"
    r"(?=(?i:yes|no|y|n|none|denies|negative|absent)[ \t]{0,8}(?:[\r\n|]|$)|(?:Yes|No)\t(?![a-z]))"
)
"""The edge of a table's cell that holds only an answer."""
_OTHER_QUESTION = re.compile(
    r"(?i)[\t|] ?(?:poa|present on admission|chronic|primary|principal|resolved|(?:un)?controlled|treated|new|hcc)"
    r"\?? ?(?:[\t|\r\n(]|$)"
)
"""A column's heading, such as "POA", under which "No" does not deny the condition."""
_PLAIN = {
    "newline": "\n",
    "space": " ",
    "nothing": "",
    "hyphen": "-",
    "stop": ". ",
    "colon": ": ",
    "empty": " ☐ ",
    "ticked": " ☒ ",
}


class Normalised:
    """`text` has single plain spaces, plain hyphens, boxes and line breaks, and no markup."""

    def __init__(self, source: str) -> None:
        self._characters = _Rewritten(_with_plain_forms(source), _ODD)
        self._spacing = _Rewritten(self._characters.text, _SPACING)
        self.text = self._spacing.text

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of `text` stands in the note as it was given."""
        return self._characters.source_span(*self._spacing.source_span(start, end))


def _with_plain_forms(source: str) -> str:
    """The note with its forms rewritten to use ☒, ☐ and colons. Every offset stays the same."""
    for ticked, empty in _BOXES:
        if re.search(empty, source) and re.search(ticked, source):
            source = re.sub(ticked, lambda box: "☒".ljust(len(box[0])), source)
            source = re.sub(empty, lambda box: "☐".ljust(len(box[0])), source)
    if ("\t" in source or "|" in source) and not _OTHER_QUESTION.search(source):
        source = _CELL.sub(_as_colon, source)
    return _LEADER.sub(_as_colon, source)


def _as_colon(found: re.Match[str]) -> str:
    return ":".ljust(len(found[0]))


class _Rewritten:
    """A text with each match of a pattern replaced by its plain form, and the way back to the original offsets."""

    def __init__(self, source: str, pattern: re.Pattern[str]) -> None:
        self._starts, self._source_spans = [-1], [(0, 0, 0)]
        pieces: list[str] = []
        done = length = 0
        for odd in pattern.finditer(source):
            plain = _plain(odd)
            length += odd.start() - done
            pieces += source[done : odd.start()], plain
            if len(plain) != len(odd[0]):
                self._starts.append(length)
                self._source_spans.append((*odd.span(), length + len(plain)))
            length, done = length + len(plain), odd.end()
        self.text = "".join(pieces) + source[done:]

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self._source(start)[0], self._source(max(start, end - 1))[end > start]

    def _source(self, offset: int) -> tuple[int, int]:
        """The span in the original that gave the character at this offset."""
        start, end, plain_end = self._source_spans[bisect_right(self._starts, offset) - 1]
        return (start, end) if offset < plain_end else (end + offset - plain_end, end + offset - plain_end + 1)


def _plain(odd: re.Match[str]) -> str:
    if odd.lastgroup == "entity":
        decoded = html.unescape(odd[0])
        return decoded if len(decoded) > 1 else _ODD.sub(_plain, decoded)
    if odd.lastgroup == "letter":  # İ is the one letter that `str.lower` lengthens
        return unicodedata.normalize("NFKC", odd[0]).replace("İ", "I")
    return _PLAIN[str(odd.lastgroup)]
