"""The format of fitted weights: those that `treecoder fit` writes, and those that ship with the package."""

import zlib
from functools import cache
from pathlib import Path

import msgspec

from treecoder.candidates.network import Network
from treecoder.errors import InputError, SettingsError
from treecoder.judges.builtin.descent import Descent
from treecoder.judges.builtin.priors import Priors
from treecoder.judges.builtin.trees import Trees
from treecoder.profiles import Profile

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS_FORMAT = 2


class Weights(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Scores each code of a note as one corpus's coders would."""

    format: int
    profile: str
    """The profile that its gold followed."""
    threshold: float
    priors: Priors = msgspec.field(name="habits")
    """The file calls them "habits"."""
    traits: dict[str, float] = {}
    """A sparse linear model, whose score is one of the trees' features."""
    trees: Trees | None = None
    """Gives the log-odds that a code is reported."""
    principal: Trees | None = None
    """Gives the log-odds that it is the principal diagnosis."""
    descent: Descent | None = None
    """Only in the shipped weights."""
    network: Network | None = None
    """Format 1 has this in place of the four fields above."""
    model_weights: dict[str, float] = {}
    """By the name of each LLM that was tried on the same notes: the weight that gave the best F1."""


class _Versioned(msgspec.Struct):
    format: int


@cache
def shipped_weights(profile: Profile) -> tuple[Weights, str]:
    return _read(SHIPPED / f"{profile.weights}.json")


def fitted_weights(path: Path, profile: Profile) -> tuple[Weights, str]:
    weights, file_checksum = _read(path.expanduser())
    if weights.profile != profile.name:
        raise SettingsError(f"{path} was fitted for --profile {weights.profile}. Use it with that one.")
    return weights, file_checksum


def checksum(content: bytes) -> str:
    """Names a file of weights in a signature. The files take megabytes, and CRC-32 is ten times as fast as SHA-256."""
    return f"{len(content):x}{zlib.crc32(content):08x}"


def _read(path: Path) -> tuple[Weights, str]:
    """The weights, with a checksum of their file."""
    content = path.read_bytes()
    try:
        if (found := msgspec.json.decode(content, type=_Versioned).format) > WEIGHTS_FORMAT:
            raise InputError(f"{path} has format {found}, which a newer treecoder wrote. Upgrade treecoder.")
        weights = msgspec.json.decode(content, type=Weights)
        if not (weights.trees or weights.network):
            raise msgspec.DecodeError
        return weights, checksum(content)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a file from `treecoder fit`.") from error
