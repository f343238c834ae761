"""A note as a clinician reads it: sections, problems, sentences, and what is asserted of each span."""

from treecoder.text.document import Document
from treecoder.text.language import is_english
from treecoder.text.layout import CONCLUSIONS
from treecoder.text.mention import Mention
from treecoder.text.patient import Patient

__all__ = ["CONCLUSIONS", "Document", "Mention", "Patient", "is_english"]
