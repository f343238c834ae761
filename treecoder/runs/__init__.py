"""Many notes: on threads, processes or a cluster, in runs that resume, with their formats and their cost."""

from treecoder.runs.run import Run, Shard, Summary
from treecoder.runs.settings_file import read_settings

__all__ = ["Run", "Shard", "Summary", "read_settings"]
