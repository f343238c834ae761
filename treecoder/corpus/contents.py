"""Text that is no note, though it would be coded as one: a mark for a missing value, or a message between systems."""

import base64
import re

from treecoder.corpus.given import is_missing

_OPENING = 4000
_FORMATS = {
    "an HL7 v2 message": (
        r"(?:MSH|FHS|BHS)\W\^~|(?:^|[\r\n\v])(?:PID|PV1|OBR|OBX)\|\d*\|[^|\r\n]*\||urn:hl7-org:v2xml|<(?:MSH|PID)\.\d"
    ),
    "a CDA document": r"[<:]ClinicalDocument\b|urn:hl7-org:v3| (?:negationInd|moodCode|codeSystem|displayName)=",
    "a FHIR resource": r"""["']resourceType\\?["']\s*:|xmlns(?::\w+)?=.http://hl7\.org/fhir""",
    "XML": r"^\s*<\?xml\b",
    "RTF": r"^\s*\{\\rtf",
    "a PDF": r"^\s*%PDF-",
    "hexadecimal": r"^(?:0x|\\x)?(?=[a-fA-F]{0,20}\d)[\da-fA-F]{60}",
}
_SIGNS = {name: re.compile(pattern) for name, pattern in _FORMATS.items()}
_BASE64 = re.compile(r"[\w+/-]+(={0,2})", re.ASCII)
_LONG_WORD = re.compile(r"(?<![\w+/-])[\w+/-]{40,}", re.ASCII)
_WRAPPING = 300
"""The most characters of quotes or headers around encoded data."""
_PLACEHOLDER = re.compile(
    r"(?i)[\W\d_]*+(?:(?:null|n/?a|nan|none|nil|n|missing|blank|empty|[bc]lob|qnan|object object)[\W_]*+)*+|#\w+[!?]"
)


def why_not_a_note(text: str) -> str | None:
    if not text.replace("\0", " ").strip():
        return "The note is empty."
    if is_missing(text) or _PLACEHOLDER.fullmatch(text.strip()):
        return "The note is empty: it holds only a mark for a missing value, such as NULL or NA."
    if name := format_in(text):
        return f"The note is {name}, not plain text. Give the text of its narrative instead."
    return None


def format_in(text: str) -> str | None:
    text = text.lstrip("\ufeff").strip()
    searched = text if text.startswith(("<", "{", "[")) else text[:_OPENING]
    if name := next((name for name, sign in _SIGNS.items() if sign.search(searched)), None):
        return name
    return "base64" if _is_short_base64(text) or _is_mostly_encoded(text[:_OPENING]) else None


def _is_short_base64(text: str) -> bool:
    """A short run of base64 looks like a word, so it counts only if it decodes to text."""
    match = _BASE64.fullmatch(text)
    if not match or text.islower() or text.isupper():
        return False
    try:
        decoded = base64.urlsafe_b64decode(text + "==").decode()
    except ValueError:
        return False
    return "".join(decoded.split()).isprintable() and (bool(match[1]) or " " in decoded.strip())


def _is_mostly_encoded(text: str) -> bool:
    """Whether most of it is base64 or hex. A list such as HTN/CKD/Gout has more separators or fewer capitals."""
    data = "".join(_LONG_WORD.findall(text))
    if len(text) - len(data) >= min(len(data), _WRAPPING + len(data) // 20):
        return False
    upper, lower, digits = (sum(map(test, data)) / len(data) for test in (str.isupper, str.islower, str.isdigit))
    return upper > 0.2 and lower > 0.05 and upper + lower + digits > 0.9
