"""Text that is no note, though it would be coded as one: a mark for a missing value, or a message between systems."""

import base64
import re

from treecoder.corpus.encounters import is_missing

_OPENING = 4000
_FORMATS = {
    "an HL7 v2 message": r"(?:^|[\r\n\v])(?:(?:MSH|FHS|BHS)\|\^~|(?:PID|PV1|OBR|OBX)\|\d*\|[^|\r\n]*\|)",
    "a CDA document": r"<(?:\w+:)?ClinicalDocument\b|xmlns(?::\w+)?=.urn:hl7-org:v3",
    "a FHIR resource": r"""["']resourceType\\?["']\s*:|xmlns(?::\w+)?=.http://hl7\.org/fhir""",
    "XML": r"^\s*<\?xml\b",
    "RTF": r"^\s*\{\\rtf",
    "a PDF": r"^\s*%PDF-",
}
_SIGNS = {name: re.compile(pattern) for name, pattern in _FORMATS.items()}
_BASE64 = re.compile(r"(?:data:[\w/+.;=-]{0,80};base64,)?((?:[\w+/-]{60,200}\r?\n)*+[\w+/-]*+)(={0,2})", re.ASCII)
_SURELY_BASE64 = 60
"""No word is this long. Anything shorter is base64 only if it decodes to text."""


def why_not_a_note(text: str) -> str | None:
    if not text.replace("\0", " ").strip():
        return "The note is empty."
    if is_missing(text):
        return "The note is empty: it holds only a mark for a missing value, such as NULL or NA."
    if name := format_in(text):
        return f"The note is {name}, not plain text. Give the text of its narrative instead."
    return None


def format_in(text: str) -> str | None:
    opening = text[:_OPENING].lstrip("\ufeff")
    named = (name for name, sign in _SIGNS.items() if sign.search(opening))
    return next(named, "base64" if _is_base64(opening.strip()) else None)


def _is_base64(text: str) -> bool:
    match = _BASE64.fullmatch(text)
    if not match or match[1].islower() or match[1].isupper():
        return False
    if len(match[1]) >= _SURELY_BASE64:
        return True
    try:
        decoded = base64.urlsafe_b64decode(match[1] + "==").decode()
    except ValueError:
        return False
    return "".join(decoded.split()).isprintable() and (bool(match[2]) or " " in decoded.strip())
