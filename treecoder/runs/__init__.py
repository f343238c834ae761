"""Many notes: on threads, processes or a cluster, in runs that can be resumed, and their output formats."""

from treecoder.runs.run import Run, Shard, Summary
from treecoder.runs.settings_file import read_settings

__all__ = ["Run", "Shard", "Summary", "read_settings"]
