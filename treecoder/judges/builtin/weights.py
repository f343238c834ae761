"""The file that `treecoder fit` writes, and that ships for `mentions`."""

import hashlib
from pathlib import Path

import msgspec

from treecoder.candidates.network import Network, probability
from treecoder.candidates.scoring import discounted
from treecoder.errors import InputError, SettingsError
from treecoder.judges.builtin.priors import Priors, observe
from treecoder.ontology import Node, Ontology
from treecoder.profiles import Profile
from treecoder.questions import Candidate
from treecoder.text import Document

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS_FORMAT = 1


class Weights(msgspec.Struct, kw_only=True):
    """Scores each code of a note as one corpus's coders would."""

    format: int = WEIGHTS_FORMAT
    profile: str = "mentions"
    """The profile that its gold followed."""
    threshold: float
    network: Network
    priors: Priors = msgspec.field(name="habits")

    def score(self, document: Document, found: dict[Node, list[Candidate]], ontology: Ontology) -> list[Candidate]:
        """A code's best mention gets the code's probability, and the others less, in step with how well they fit."""
        grouped, rows = self.priors.rows(observe(document, found), ontology)
        return [
            candidate._replace(score=score * min(1.0, discounted(candidate) / discounted(candidates[0])))
            for candidates, score in zip(grouped, probability(self.network.log_odds(rows)).tolist(), strict=True)
            for candidate in candidates
        ]


class _Versioned(msgspec.Struct):
    format: int


def load_weights(fitted: Path | None, profile: Profile) -> tuple[Weights | None, str]:
    """The user's weights, or else any that ship for the profile, with a digest of the file."""
    path = fitted.expanduser() if fitted else SHIPPED / f"{profile.name}.json"
    if not (fitted or path.exists()):
        return None, ""
    content = path.read_bytes()
    try:
        if (found := msgspec.json.decode(content, type=_Versioned).format) != WEIGHTS_FORMAT:
            raise InputError(f"{path} has format {found}, which a newer treecoder wrote. Upgrade treecoder.")
        weights = msgspec.json.decode(content, type=Weights)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a file from `treecoder fit`.") from error
    if weights.profile != profile.name:
        raise SettingsError(f"{path} was fitted for --profile {weights.profile}. Use it with that one.")
    return weights, hashlib.sha256(content).hexdigest()
