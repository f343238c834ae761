"""Adapt `builtin` to a user's labelled notes."""

from treecoder.fitting.adapting import Fit, fit

__all__ = ["Fit", "fit"]
