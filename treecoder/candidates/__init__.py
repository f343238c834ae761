"""Where a note's words suggest entering the tree."""

from treecoder.candidates.finder import Finder

__all__ = ["Finder"]
