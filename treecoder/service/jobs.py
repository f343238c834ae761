"""The work behind each route. It gives the reply's bytes, so that the process that speaks HTTP has little to do."""

import json
from collections.abc import Callable

from treecoder.errors import InputError
from treecoder.lookup import look_up
from treecoder.report import page_html
from treecoder.runs.inputs import as_notes
from treecoder.service.coders import Coders
from treecoder.service.failures import Refusal, RefusalError, refusal_for
from treecoder.service.fhir.bundle import coded_bundle
from treecoder.service.fhir.chart import read_chart
from treecoder.service.fhir.resources import Bundle, DocumentReference, Overrides
from treecoder.service.shapes import CodeRequest, Match, Matches

Job = Callable[[Coders], bytes]


def attempt(job: Job, coders: Coders) -> bytes | Refusal:
    try:
        return job(coders)
    except Exception as error:
        return refusal_for(error)


def code(request: CodeRequest, coders: Coders) -> bytes:
    return coders.code(request).model_dump_json().encode()


def review(request: CodeRequest, coders: Coders) -> bytes:
    request = request.model_copy(update={"id": request.id or "note"})
    return page_html([coders.code(request)], {note.id: note for note in as_notes([request.keywords()])})


def fhir(resource: Bundle | DocumentReference, overrides: Overrides, coders: Coders) -> bytes:
    chart = read_chart(resource, overrides, coders.default.settings.given.get("profile"))
    return json.dumps(coded_bundle(coders.code(chart.request), chart)).encode()


def lookup(query: str, procedures: bool, coders: Coders) -> bytes:
    try:
        nodes = look_up(query, coders.default.settings.model_copy(update={"procedures": procedures}))
    except InputError as error:
        raise RefusalError(404, str(error)) from None
    return Matches(matches=list(map(Match.of, nodes))).model_dump_json().encode()
