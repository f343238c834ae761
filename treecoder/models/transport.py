"""One call to a live server, in the dialect that the server turns out to speak."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime

import httpx2
import openai
from pydantic import BaseModel

from treecoder.errors import AnswerError, ModelError, TreecoderError
from treecoder.models import dialects, ollama
from treecoder.models.dialects import Dialect
from treecoder.models.endpoint import Endpoint
from treecoder.models.protocol import Prompt
from treecoder.models.replies import OLLAMA_FINGERPRINT, Completion, RefusedError, TemporaryError, error_fields, failure
from treecoder.models.shapes import Json

LONGEST_WAIT = 120
"""Seconds. A server that asks for a longer wait stops the run."""
_LISTING_TIMEOUT = 10
_NOT_READY = (429, 502, 503, 504)


class UnreachableError(TemporaryError):
    """No connection could be made."""


class StallError(AnswerError):
    """The request timed out. The server may have charged for it, so it counts among the paid attempts."""


class DialectError(TemporaryError):
    """The server refused the request's form. The dialect has been changed, so a retry can succeed."""

    retry_after = 0

    def __init__(self) -> None:
        super().__init__("The server refused the form of the request.")


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = endpoint.client(max_retries=0)
        self._root = endpoint.url.removesuffix("/v1")
        self._dialect = endpoint.service
        self._lock = threading.Lock()

    def dialect(self) -> Dialect:
        """The server's dialect. Unless its address tells, the server is asked once, before it is sent any note."""
        with self._lock:
            if self._dialect is None:
                dialect, settled = self._identify()
                if not settled:
                    return dialect
                self._dialect = dialect
            return self._dialect

    def complete(self, dialect: Dialect, prompt: Prompt, shape: type[BaseModel]) -> Completion:
        body = dialect.request(self._endpoint.name, self._endpoint.options, prompt, shape)
        if dialect.ollama_route:
            body = ollama.chat_request(body, self._endpoint.settings.context)
            return ollama.chat_completion(self._post(f"{self._root}/api/chat", body, dialect))
        return Completion.parse(self._post("/chat/completions", body, dialect))

    def check_for_ollama(self, dialect: Dialect, completion: Completion) -> None:
        """Switch dialect and retry if the reply shows that the server is Ollama behind a proxy.

        Cache hints split a message into parts, and Ollama may then drop the part that holds the note.
        """
        if dialect.cache_hints and completion.system_fingerprint == OLLAMA_FINGERPRINT:
            self._dialect = dialects.LLAMA_CPP
            raise DialectError

    def _identify(self) -> tuple[Dialect, bool]:
        """The dialect, and whether it is final. It is not if the server was still starting or was busy."""
        status, listing = self._get("/models")
        if dialect := dialects.of_models(listing):
            return dialect, True
        if ollama.is_ollama(self._get(f"{self._root}/api/tags")[1], self._endpoint.name):
            return dialects.OLLAMA, True
        return self._endpoint.presumed, status not in _NOT_READY

    def _get(self, path: str) -> tuple[int, bytes]:
        """The reply's status and body. The status is 0 if the request stalled or was dropped."""
        try:
            with self._connection_errors():
                reply = self._client.get(path, cast_to=httpx2.Response, options={"timeout": _LISTING_TIMEOUT})
        except openai.APIStatusError as error:
            return error.status_code, b""
        except UnreachableError:
            raise
        except AnswerError:
            return 0, b""
        return reply.status_code, reply.content

    def _post(self, path: str, body: Json, dialect: Dialect) -> bytes:
        # The SDK's typed `create` is avoided: its conversions take more CPU time than all the rest of a call.
        try:
            with self._connection_errors():
                return self._client.post(path, body=body, cast_to=httpx2.Response).content
        except openai.APIStatusError as error:
            fields, status = error_fields(error.body), error.status_code
            message, simpler = f"{fields.get('param')} {fields.get('message', fields)}", dialect
            if status in (400, 422):
                simpler = dialect.after_refusal(message)
            elif status in (404, 405, 501) and self._endpoint.name not in message:  # a proxy may hide Ollama's route
                simpler = replace(dialect, ollama_route=False)
            if simpler != dialect:
                self._dialect = simpler if self._dialect in (dialect, None) else self._dialect
                raise DialectError from None
            raise self._error_for(error) from None

    def _error_for(self, error: openai.APIStatusError) -> TreecoderError:
        """The typed error for an HTTP error, heeding the headers that say whether and when to retry."""
        problem = failure(error.status_code, error.body)
        if isinstance(problem, TemporaryError):
            problem.retry_after = wait = _retry_after(error.response.headers)
            if error.response.headers.get("x-should-retry") == "false":
                return RefusedError(str(problem), problem.said)
            if (wait or 0) > LONGEST_WAIT:
                return ModelError(f"{self._endpoint.host} asks for a wait of {wait:.0f} s. Run again then.")
        return problem

    @contextmanager
    def _connection_errors(self) -> Iterator[None]:
        try:
            yield
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise UnreachableError(
                    f"Cannot connect to {self._endpoint.url}. Check --base-url, and that the server is running."
                ) from None
            if isinstance(error, openai.APITimeoutError):
                raise StallError(f"{self._endpoint.host} did not answer in time. Raise --timeout.") from None
            raise TemporaryError(f"{self._endpoint.host} kept dropping the connection.") from None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[header]) * unit):
                return max(0, seconds)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
