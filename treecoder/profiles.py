"""What is to be reported: for a hospital stay, for a visit, or every condition named."""

from typing import Literal, NamedTuple

ProfileName = Literal["inpatient", "outpatient", "mentions"]


class Profile(NamedTuple):
    name: ProfileName
    follows_guidelines: bool
    """If not, a condition is reported whatever its status, and no code is combined or sequenced."""
    weights: str
    """Which of `builtin`'s shipped weights the profile uses."""
    is_stay: bool = False
    """Whether Sections II and III of the guidelines apply, in place of Section IV."""
    acuity_weight: float = 1.0
    """How much an acute condition is favoured as the first code. Less for visits, which are often for chronic ones."""
    builtin_weight: float = 0.0
    """The weight that `builtin` keeps beside a fully trusted LLM. Above 0 only where it knows a corpus's habits."""
    llm_threshold: float = 0.5
    """The score from which `guided` reports an LLM's code."""
    llm_procedure_threshold: float = 0.45
    confident: float = 0.7
    """If an LLM did not give a code that `builtin` scores this high, the LLM is asked about it."""

    def guideline(self, for_stay: str, for_visit: str) -> str:
        """Of two sections of the guidelines, the one that applies under this profile."""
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
