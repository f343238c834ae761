"""What follows from the codes themselves: combinations, partners, conflicts and sequence."""

from treecoder.guidelines.apply import Coded, apply_guidelines, review_codes

__all__ = ["Coded", "apply_guidelines", "review_codes"]
