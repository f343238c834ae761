"""The text of a DocumentReference."""

from base64 import b64decode
from email.message import Message

from treecoder.corpus.documents import note_text
from treecoder.errors import InputError
from treecoder.service.fhir.references import Resources
from treecoder.service.fhir.resources import Attachment, Binary, DocumentReference

_READABLE = (
    "text/plain",
    "text/markdown",
    "text/html",
    "application/xhtml+xml",
    "text/rtf",
    "application/rtf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/pdf",
)
"""The most faithful first."""


def document_text(document: DocumentReference, name: str, resources: Resources) -> str:
    """Attachments of different types are one document in several formats. Those of one type are its parts."""
    by_type: dict[str, list[Attachment | Binary]] = {}
    for content in document.content:
        found = resources.find(content.attachment.url, document)
        part = found if isinstance(found, Binary) and not content.attachment.data else content.attachment
        by_type.setdefault(_header(part).get_content_type(), []).append(part)
    readable = [by_type[kind] for kind in _READABLE if kind in by_type]
    if not readable:
        raise InputError(f"{name} has no attachment of plain text, HTML, RTF, Word or PDF.")
    for parts in readable:
        if all(part.data for part in parts):
            return "\n\n".join(dict.fromkeys(_text(part, name) for part in parts))
    raise InputError(f"{name} has an attachment with no `data`. No URL is fetched: send the data, or its Binary.")


def _header(part: Attachment | Binary) -> Message:
    header = Message()
    header["Content-Type"] = part.content_type or "text/plain"
    return header


def _text(part: Attachment | Binary, name: str) -> str:
    try:
        data = b64decode("".join(str(part.data).split()), validate=True)
    except ValueError:
        raise InputError(f"{name} has `data` that is not base64.") from None
    charset = _header(part).get_content_charset()
    if not charset or data.startswith((b"%PDF-", b"{\\rtf", b"PK\3\4")):  # these name their own encodings
        return note_text(data, name)
    try:
        return data.decode(charset)
    except (LookupError, ValueError):
        raise InputError(f"{name} is not in the charset that its contentType names.") from None
