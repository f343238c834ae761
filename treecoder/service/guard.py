"""What a request passes before it reaches a route: who sent it, its size, and whether there is room for it."""

import asyncio
import time
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treecoder.models.endpoint import is_loopback
from treecoder.service.failures import Refusal, RefusalError, log, refusal_for
from treecoder.service.fhir.bundle import error_outcome
from treecoder.service.fhir.resources import FHIR_JSON
from treecoder.service.options import Options

FHIR_ROUTE = "/v1/fhir"
SECONDS_FOR_A_BODY = 30

_OPEN_ROUTES = ("/", "/health", "/openapi.json")
"""They take no note and do no work, so they need no token and answer even when the service is full."""
_ROUTES = (*_OPEN_ROUTES, "/v1/code", "/v1/review", "/v1/lookup", FHIR_ROUTE)
_JSON = ("application/json", FHIR_JSON)
_ALWAYS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def refuse(scope: Scope, refusal: Refusal) -> Response:
    status, message, logged = refusal
    if logged:
        log.error("%s", logged)
    if scope["path"] == FHIR_ROUTE:
        return JSONResponse(error_outcome(status, message), status, _HEADERS.get(status), FHIR_JSON)
    return JSONResponse({"complete": False, "error": message}, status, _HEADERS.get(status))


class Guard:
    """ASGI middleware. It also turns every error into a reply, since the server would log the error's message."""

    def __init__(self, app: ASGIApp, options: Options) -> None:
        self._app, self._options = app, options
        self._under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        route = scope["path"] if scope["path"] in _ROUTES else "-"  # any other path, and any query, may hold anything

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ALWAYS]
                if route != "/health":
                    log.info("%s %d %.0f ms", route, message["status"], 1e3 * (time.perf_counter() - started))
            await send(message)

        try:
            await self._admit(Request(scope, receive), reply)
        except ClientDisconnect:
            log.info("A caller left before its answer.")
        except Exception as error:
            await refuse(scope, refusal_for(error))(scope, receive, reply)

    async def _admit(self, request: Request, send: Send) -> None:
        token = self._options.token
        if not token:
            _check_host(request.headers)
        if request.scope["path"] in _OPEN_ROUTES:
            return await self._app(request.scope, request.receive, send)
        if token:  # no other site has the token, and a proxy may change the Host
            _check_token(request.headers, token)
        else:
            _check_site(request.headers)
        if self._under_way >= self._options.max_requests:
            raise RefusalError(429, f"{self._under_way} requests are already under way. Try again shortly.")
        self._under_way += 1
        try:
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            return await self._app(request.scope, receive, send)
        finally:
            self._under_way -= 1

    async def _body(self, request: Request) -> bytes:
        """Bytes are counted as they come, since a chunked body declares no length."""
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(SECONDS_FOR_A_BODY):  # or a stalled caller would keep its place for ever
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))
        except TimeoutError:
            raise RefusalError(408, f"The body did not arrive within {SECONDS_FOR_A_BODY} seconds.") from None
        if body and request.headers.get("content-type", "").partition(";")[0].strip().lower() not in _JSON:
            raise RefusalError(415, "Send JSON, with the header `Content-Type: application/json`.")
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._options.max_megabytes * 10**6:
            raise RefusalError(413, f"The body is over the limit of {self._options.max_megabytes} MB.")


def _check_host(headers: Headers) -> None:
    """A web page can point its own name at this machine, and then its requests come with that name."""
    try:
        name = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        name = None
    if not is_loopback(name or ""):
        raise RefusalError(400, "Without a token, the Host header must be localhost or a loopback address.")


def _check_site(headers: Headers) -> None:
    """Browsers say which page a request comes from. Other programs send neither header."""
    own = f"http://{headers['host']}"
    if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise RefusalError(403, "Requests from another site's page are refused.")


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not compare_digest(given.strip().encode(), token.encode()):
        raise RefusalError(401, "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.")
