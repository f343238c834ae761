"""From a result in ICD-10 to one in ICD-9-CM."""

from treecoder.translation.translator import Translator

__all__ = ["Translator"]
