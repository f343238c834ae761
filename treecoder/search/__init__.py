"""Strategies that decide which questions to ask, and the loop that puts them to a judge."""

from treecoder.search.driver import run_search
from treecoder.search.state import Rounds, Search

__all__ = ["Rounds", "Search", "run_search"]
