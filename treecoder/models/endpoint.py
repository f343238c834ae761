"""A model on an OpenAI-compatible server: where it is, and the body of a request to it."""

import ipaddress
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import BaseModel

from treecoder.errors import ModelError, SettingsError
from treecoder.models import dialects, ollama
from treecoder.models.base import CachedModel, Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.protocol import Prompt, Reply, Shape
from treecoder.models.shapes import Json
from treecoder.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"

_OPENAI_MODEL = re.compile(r"gpt(?![-_]?oss)", re.IGNORECASE)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(base_url: str | None) -> tuple[str, str]:
    """The URL and its host. OPENAI_BASE_URL is refused, so that no environment variable can redirect the notes."""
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
    """What the settings say about a server. Making one sends no request."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = str(settings.model).removeprefix("openai:").strip()
        if not self.name:
            raise SettingsError("Name the model after `openai:`, as in openai:gpt-6-luna.")
        self.url, self.host = _address(settings.base_url)
        self._hosted = dialects.of_host(self.host)
        self._azure = self._hosted is dialects.AZURE
        self._is_ollama_cloud = not self._hosted and ollama.is_cloud(self.name)
        self.service = dialects.UNENFORCED if self._is_ollama_cloud else self._hosted
        """The dialect of the hosted service that answers, if one is known to."""
        self._is_gateway_to_gpt = not self.service and bool(_OPENAI_MODEL.search(self.name))
        self.family = settings.family or ("gpt" if self.service or self._is_gateway_to_gpt else "llama")
        self.family_is_a_guess = self._is_gateway_to_gpt and not settings.family
        """The family rests on the model's name alone, so the server's own account of itself may overrule it."""
        self._output_limit = "max_completion_tokens" if self.family == "gpt" else "max_tokens"
        options = {
            "temperature": settings.temperature,
            "reasoning_effort": settings.reasoning_effort,
            self._output_limit: settings.max_output_tokens,
        }
        self.options = {name: value for name, value in options.items() if value is not None}
        self.fingerprint = " ".join(
            [f"openai:{self.name}@{self.url}", *(f"{name}={value}" for name, value in self.options.items())]
        )

    @property
    def destination(self) -> str:
        """The host that the notes reach in the end, since Ollama forwards requests for its cloud models."""
        if not self._is_ollama_cloud:
            return self.host
        return ollama.CLOUD_HOST if is_loopback(self.host) else f"{self.host} and {ollama.CLOUD_HOST}"

    @property
    def presumed(self) -> dialects.Dialect:
        """The dialect for a server that does not say what it is, and so may be a gateway to a hosted service."""
        if self.settings.family == "llama":
            return dialects.VLLM
        return dialects.OPENAI if self._is_gateway_to_gpt else dialects.GATEWAY

    def file_request(self, prompt: Prompt, shape: type[BaseModel]) -> Json:
        """The request's body for a request file. Open models on loopback are assumed to run in `vllm run-batch`."""
        own = is_loopback(self.host) and self.family == "llama"
        dialect = self.service or (dialects.VLLM if own else self.presumed)
        return replace(dialect, cache_hints=False).request(self.name, self.options, prompt, shape)

    def canonical_request(self, prompt: Prompt, shape: type[BaseModel]) -> Json:
        """The request from which the cache key is made, whichever dialect is sent. A change orphans stored answers."""
        unsupported = dialects.AZURE.unsupported if self._azure else frozenset()
        plain = dialects.Dialect(open_models=True, unsupported=unsupported, output_limit=self._output_limit)
        return plain.request(self.name, self.options, prompt, shape)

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
    """The base of live calls and request files. They share cache keys, so each can use the other's answers."""

    def __init__(self, endpoint: Endpoint, concurrency: int) -> None:
        self._endpoint = endpoint
        self.family: str = endpoint.family
        super().__init__(endpoint.settings, endpoint.fingerprint, concurrency)

    def generate(self, requests: Sequence[tuple[Prompt, type[Shape]]]) -> list[Reply[Shape]]:
        jobs = []
        for prompt, shape in requests:
            body = self._endpoint.canonical_request(prompt, shape)
            self._check_length(body["messages"])
            jobs.append(Job(self._key(body), prompt, shape.model_validate_json, partial(self._ask, shape)))
        return self._run(jobs)

    @abstractmethod
    def _ask(self, shape: type[BaseModel], job: Job[Shape], stop: Stop) -> StoredAnswer: ...
