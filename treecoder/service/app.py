"""The routes."""

import asyncio
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from treecoder import __version__
from treecoder.result import Result
from treecoder.service import jobs
from treecoder.service.failures import Refusal, RefusalError, invalid
from treecoder.service.fhir.resources import FHIR_JSON, CodedBundle, OperationOutcome, Overrides, Submission
from treecoder.service.first_use import FirstUse
from treecoder.service.front import POLICY, front_page
from treecoder.service.guard import FHIR_ROUTE, Guard, refuse
from treecoder.service.options import Options
from treecoder.service.shapes import CodeRequest, Failure, Health, Matches
from treecoder.service.workers import Workers

LONGEST_QUERY = 300

_FAILURES = {"4XX": "The request was refused.", "5XX": "The model or the service failed."}


class _FhirResponse(JSONResponse):
    media_type = FHIR_JSON


def create_app(workers: Workers, options: Options) -> FastAPI:
    app = FastAPI(
        title="treecoder",
        summary="Assign ICD-10-CM codes to clinical notes, with the words behind each code.",
        version=__version__,
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its spans and logs hold queries and errors' messages, and an environment variable can export them.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _invalid_request, HTTPException: _http_error},
    )
    app.add_middleware(Guard, options=options)
    page = front_page(workers.coders.default, needs_token=bool(options.token))

    @app.get("/", include_in_schema=False)
    async def front() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})

    @app.get("/health")
    async def health() -> Health:
        """It answers once the coder is loaded, however busy the service is. It does not call the model."""
        return Health(status="ok", version=__version__)

    # `Guard` checks the token, before the body is read. This only puts it in the schema.
    app.include_router(_routes(workers), dependencies=[Security(HTTPBearer(auto_error=False))] if options.token else [])
    return app


def _routes(workers: Workers) -> APIRouter:
    routes, first_use = APIRouter(), FirstUse(workers.coders.default.settings.profile)
    failures: dict[int | str, Any] = {code: {"model": Failure, "description": why} for code, why in _FAILURES.items()}
    outcomes = {code: failure | {"model": OperationOutcome} for code, failure in failures.items()}

    no_query = [Depends(_refuse_a_query)]

    @routes.post("/v1/code", response_model=Result, responses=failures, dependencies=no_query)
    async def code(body: CodeRequest, request: Request) -> Response:
        """Code a note or an encounter. Evidence offsets count Unicode code points, not UTF-16 units or bytes."""
        async with first_use(body.profile):
            return await _answer(request, workers.submit(partial(jobs.code, body)))

    html = {"content": {"text/html": {"schema": {"type": "string"}}}}

    @routes.post("/v1/review", response_class=Response, responses={200: html, **failures}, dependencies=no_query)
    async def review(body: CodeRequest, request: Request) -> Response:
        """The same, as a page where a person can review the codes."""
        async with first_use(body.profile):
            return await _answer(request, workers.submit(partial(jobs.review, body)), "text/html")

    @routes.post(FHIR_ROUTE, response_model=CodedBundle, response_class=_FhirResponse, responses=outcomes)
    async def fhir(
        body: Annotated[Submission, Body(media_type=FHIR_JSON)],
        overrides: Annotated[Overrides, Query()],
        request: Request,
    ) -> Response:
        """Code a FHIR R4 DocumentReference, or a Bundle of one encounter's, into Conditions and Procedures."""
        return await _answer(request, workers.submit(partial(jobs.fhir, body, overrides)), FHIR_JSON)

    @routes.get("/v1/lookup", response_model=Matches, responses=failures)
    async def lookup(
        request: Request,
        q: Annotated[str, Query(min_length=1, max_length=LONGEST_QUERY, description="A code or a phrase.")],
        procedures: bool = False,
    ) -> Response:
        """Find a code or a phrase in the tree. The status is 404 if nothing matches."""
        return await _answer(request, workers.submit_quick(partial(jobs.lookup, q, procedures)))

    return routes


async def _refuse_a_query(request: Request) -> None:
    """An ignored `?profile=` would give the wrong profile's codes, with no sign of it."""
    if request.scope["query_string"]:
        raise RefusalError(422, "This route takes no query. Put `profile` and the other fields in the body.")


async def _answer(request: Request, job: Future[bytes | Refusal], media_type: str = "application/json") -> Response:
    """A job that has not started is dropped if its caller hangs up."""
    done, hung_up = asyncio.wrap_future(job), asyncio.create_task(_hang_up(request))
    await asyncio.wait((done, hung_up), return_when=asyncio.FIRST_COMPLETED)
    hung_up.cancel()
    if job.cancel():
        raise ClientDisconnect
    if isinstance(answer := await done, bytes):
        return Response(answer, media_type=media_type)
    return refuse(request.scope, answer)


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    return refuse(request.scope, Refusal(422, invalid(error.errors())))


async def _http_error(request: Request, error: HTTPException) -> Response:
    is_unreadable = error.status_code == 400  # FastAPI's own words name no cause
    message = (
        "The body must be JSON in UTF-8, not compressed." if is_unreadable else f"{error.detail}. See /openapi.json."
    )
    response = refuse(request.scope, Refusal(error.status_code, message))
    response.headers.update(error.headers or {})
    return response
