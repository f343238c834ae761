"""The garbage collector's setting for long jobs and for treecoder's own processes."""

OBJECTS_A_COLLECTION = 200_000
"""The tree and its terms are never freed, and by default the collector walks them again and again."""
