"""Where the service listens, whom it lets in, and how much it takes on."""

import re
from dataclasses import dataclass, field

from treecoder.errors import SettingsError
from treecoder.models.endpoint import is_loopback

TOKEN_VARIABLE = "TREECODER_TOKEN"
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    jobs: int | None = None
    max_requests: int = 64
    max_megabytes: int = 10
    allow_remote: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise SettingsError("--port must be from 0 to 65535.")
        for name in ("jobs", "max_requests", "max_megabytes"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise SettingsError(f"--{name.replace('_', '-')} must be at least 1.")
        if self.token is None and not is_loopback(self.host):
            raise SettingsError(
                "Other machines could reach that address, so it needs a token. "
                f"Set {TOKEN_VARIABLE}, or give --token-file."
            )
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", self.token):
            raise SettingsError(
                f"The token must be {SHORTEST_TOKEN} or more ASCII characters, with no space. "
                "Make one with: openssl rand -hex 32"
            )
