"""Finds a note's candidates: the places where its words enter the tree. `finder.py` runs the steps in order."""

from treecoder.candidates.finder import Finder

__all__ = ["Finder"]
