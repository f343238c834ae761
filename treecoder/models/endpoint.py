"""A model on an OpenAI-compatible server: where it is, and the body of a request to it."""

import ipaddress
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import BaseModel

from treecoder.errors import ModelError, SettingsError
from treecoder.models.base import CachedModel, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.protocol import Prompt, Reply, Shape
from treecoder.models.shapes import Json, chat_messages, strict_schema
from treecoder.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"

_AZURE_DOMAINS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_NOT_ON_AZURE = frozenset(
    {"pattern", "format", "minLength", "maxLength", "minItems", "maxItems", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(base_url: str | None) -> tuple[str, str]:
    """The URL and its host. Only the user's own setting can move notes to another host."""
    if base_url is None and os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL):
        raise SettingsError(
            "OPENAI_BASE_URL is set, but notes go only where you name: pass it as --base-url, or unset it."
        )
    url = (OPENAI_URL if base_url is None else base_url).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return url, parts.hostname
    except ValueError:
        pass
    raise SettingsError("--base-url must look like http://localhost:8080/v1, with any key in OPENAI_API_KEY.")


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = str(settings.model).removeprefix("openai:").strip()
        if not self.name:
            raise SettingsError("Name the model after `openai:`, as in openai:gpt-6-luna.")
        self.url, self.host = _address(settings.base_url)
        self._azure = self.host.endswith(_AZURE_DOMAINS)
        self._hosted = self._azure or f".{self.host}".endswith(".api.openai.com")
        self.family = "gpt" if self._hosted or "gpt" in self.name.lower() else "llama"
        options = {
            "temperature": settings.temperature,
            "reasoning_effort": settings.reasoning_effort,
            # Reasoning models refuse the old name, and Ollama ignores the new one.
            "max_completion_tokens" if self.family == "gpt" else "max_tokens": settings.max_output_tokens,
        }
        self._options = {name: value for name, value in options.items() if value is not None}
        self.fingerprint = " ".join(
            [f"openai:{self.name}@{self.url}", *(f"{name}={value}" for name, value in self._options.items())]
        )

    def body(self, prompt: Prompt, shape: type[BaseModel]) -> Json:
        """The request, in fields that every compatible server takes."""
        schema = strict_schema(shape, _NOT_ON_AZURE if self._azure else frozenset())
        return {
            "model": self.name,
            "messages": chat_messages(prompt),
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
            "store": False,
            **self._options,
        }

    def client(self, max_retries: int) -> "OpenAI":
        import httpx2
        from openai import DefaultHttpxClient, OpenAI

        key = ((self._azure and os.environ.get("AZURE_OPENAI_API_KEY")) or os.environ.get("OPENAI_API_KEY", "")).strip()
        if self._hosted and not key:
            raise ModelError(f"{self.host} needs a key: set OPENAI_API_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise ModelError("OPENAI_API_KEY holds characters that no key has. Copy the key again.")
        connections = self.settings.concurrency
        return OpenAI(
            base_url=self.url,
            api_key=key or "none",
            max_retries=max_retries,
            timeout=httpx2.Timeout(self.settings.timeout, connect=min(10, self.settings.timeout)),
            http_client=DefaultHttpxClient(
                # A redirect, or a proxy in front of a local server, would carry the note to another host.
                follow_redirects=False,
                trust_env=not is_loopback(self.host),
                limits=httpx2.Limits(max_connections=connections, max_keepalive_connections=connections),
            ),
        )


class EndpointModel(CachedModel, ABC):
    """Live calls and request files send the same bodies, so each can use the answers that the other stored."""

    def __init__(self, settings: Settings, concurrency: int) -> None:
        self._endpoint = Endpoint(settings)
        self.family = self._endpoint.family
        super().__init__(settings, self._endpoint.fingerprint, concurrency)

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        jobs = []
        for prompt, shape in requests:
            body = self._endpoint.body(prompt, shape)
            self._check_length(body["messages"])
            jobs.append(Job(self._key(body), prompt, shape.model_validate_json, partial(self._ask, body)))
        return self._run(jobs)

    @abstractmethod
    def _ask(self, body: Json, job: Job[Shape], stop: Stop) -> StoredAnswer: ...


def prompt_text(body: Json) -> str:
    return "\n".join(message["content"] for message in body["messages"])
