"""What is to be reported: for a hospital stay, for a visit, or every condition named."""

from typing import Literal, NamedTuple

ProfileName = Literal["inpatient", "outpatient", "mentions"]


class Profile(NamedTuple):
    name: ProfileName
    follows_guidelines: bool
    """If not, a condition is reported whatever its status, and no code is combined or sequenced."""
    weights: str
    """The name of the weights that `builtin` ships for it."""
    is_stay: bool = False
    """Sections II and III of the guidelines apply, in place of Section IV."""
    acuity_weight: float = 1.0
    """How much an acute condition is favoured as the first code. A visit is as often for a chronic one."""
    builtin_weight: float = 0.0
    """How far `builtin` moves a capable LLM's confidence: only where it has learnt a corpus's habits."""
    llm_threshold: float = 0.5
    """The score from which `guided` reports an LLM's code."""
    llm_procedure_threshold: float = 0.45
    confident: float = 0.7
    """From this score, a code of `builtin`'s that an LLM did not give is put to it."""

    def guideline(self, for_stay: str, for_visit: str) -> str:
        return for_stay if self.is_stay else for_visit


INPATIENT = Profile("inpatient", follows_guidelines=True, weights="billing", is_stay=True)
OUTPATIENT = Profile("outpatient", follows_guidelines=True, weights="billing", acuity_weight=0.4)
MENTIONS = Profile(
    "mentions",
    follows_guidelines=False,
    weights="mentions",
    builtin_weight=0.7,
    llm_threshold=0.3,
    llm_procedure_threshold=0.5,
    confident=0.5,
)
PROFILES = {profile.name: profile for profile in (INPATIENT, OUTPATIENT, MENTIONS)}
