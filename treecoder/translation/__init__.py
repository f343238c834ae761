"""Translates a result from ICD-10 to ICD-9-CM."""

from treecoder.translation.translator import Translator

__all__ = ["Translator"]
