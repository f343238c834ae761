"""The garbage collector's setting for long jobs and for treecoder's own processes."""

OBJECTS_A_COLLECTION = 200_000
"""Allocations between collections. By default, the collector keeps walking the large tree, which is never freed."""
