"""What the page holds of each note: a short listing that is always in memory, and the rest, read when it is shown."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from treecoder.corpus.note import EncounterDocument, Note
from treecoder.corpus.reading import encodable, encodable_id
from treecoder.corpus.spelling import is_procedure
from treecoder.ontology import icd9
from treecoder.report.results import SavedResult
from treecoder.result import Code, Evidence, Result, Trace
from treecoder.runs.journal import digest

Json = dict[str, Any]
DIAGNOSES, PROCEDURES = "diagnoses", "procedures"


def kind_of(code: str) -> str:
    return PROCEDURES if is_procedure(code) else DIAGNOSES


class CodedNote:
    """A result with its text. On the page, offsets run on from one document into the next."""

    def __init__(self, result: Result, note: Note) -> None:
        self.result, self.note = result, note
        is_encounter = result.documents or (note.documents and not result.complete)
        documents = note.documents if is_encounter else (EncounterDocument("", note.text),)
        self._documents = [each._replace(id=encodable_id(each.id), text=encodable(each.text)) for each in documents]
        starts = accumulate((len(document.text) for document in self._documents), initial=0)
        self._starts = dict(zip((document.id for document in self._documents), starts, strict=False))

    def fits(self) -> bool:
        """Whether this is the text that was coded."""
        result = self.result
        saved = result.note_digest if isinstance(result, SavedResult) and result.complete else None
        if saved and not saved.startswith(digest(self.note.text)):
            return False
        if result.complete and result.documents and set(result.documents) != self._starts.keys():
            return False
        texts = {document.id: document.text for document in self._documents}
        cited = [code.evidence for _, _, code in self._codes()] + [query.evidence for query in result.queries]
        return all(_is_in(span, texts.get(span.document or "", "")) for spans in cited for span in spans)

    def listing(self, releases: Mapping[str, str], gold: Mapping[str, Sequence[str]]) -> Json:
        """`releases` names the kinds of code to review, each with its tree. `gold` goes by kind too."""
        result = self.result
        reported = {DIAGNOSES: result.codes, PROCEDURES: result.procedures}
        ranked = {DIAGNOSES: result.principal, PROCEDURES: [code.code for code in result.procedures]}
        return {
            "id": result.id,
            "digest": digest(self.note.text),
            "complete": result.complete,
            "truncated": result.truncated,
            "queries": len(result.queries),
            "poa": {code.code: code.poa for code in result.codes if code.poa},
            "kinds": {
                kind: {
                    "release": release,
                    "codes": [code.code for code in reported[kind]],
                    "ranked": ranked[kind],
                    "gold": gold.get(kind),
                }
                for kind, release in releases.items()
            },
        }

    def contents(self) -> Json:
        result = self.result
        is_translated = result.release.startswith(icd9.PREFIX)  # its traces are of other trees
        traces = {} if is_translated else {DIAGNOSES: result.trace, PROCEDURES: result.procedure_trace}
        return {
            **result.model_dump(include={"error", "notice", "signature"}),
            "documents": [
                {"about": " · ".join(filter(None, (kind, f"day {day}" if day else "", id))), "text": text}
                for id, text, kind, day in self._documents
            ],
            "findings": [{"kind": kind, "group": group, **self._code(code)} for kind, group, code in self._codes()],
            "queries": [
                {
                    "replaces": query.code,
                    **query.model_dump(include={"text", "options"}),
                    "spans": self._spans(query.evidence),
                }
                for query in result.queries
            ],
            "rejected": {kind: self._rejected(trace) for kind, trace in traces.items() if trace},
        }

    def _codes(self) -> Iterator[tuple[str, str, Code]]:
        result = self.result
        for kind, lists in {
            DIAGNOSES: (result.codes, result.dropped, result.runners_up),
            PROCEDURES: (result.procedures, result.dropped_procedures, result.procedure_runners_up),
        }.items():
            for group, codes in zip(("reported", "dropped", "runner"), lists, strict=True):
                yield from ((kind, group, code) for code in codes)

    def _code(self, code: Code) -> Json:
        return {
            **code.model_dump(exclude={"evidence", "path", "reasons", "poa"}, exclude_defaults=True),
            "spans": self._spans(code.evidence),
            "reasons": [
                {**reason.model_dump(exclude={"evidence"}), "spans": self._spans(reason.evidence)}
                for reason in code.reasons
            ],
        }

    def _spans(self, evidence: Sequence[Evidence]) -> list[tuple[int, int]]:
        starts = (self._starts.get(span.document or "", 0) for span in evidence)
        return sorted({(start + span.start, start + span.end) for start, span in zip(starts, evidence, strict=True)})

    def _rejected(self, trace: Trace) -> list[Json]:
        """Each node that the judge turned down and never accepted, with its best verdict on each stretch of text."""
        accepted = {verdict.code for step in trace.steps for verdict in step.verdicts if verdict.accepted}
        refusals = sorted(
            ((step, verdict) for step in trace.steps for verdict in step.verdicts if verdict.code not in accepted),
            key=lambda pair: pair[1].probability,
        )
        best = {(verdict.code, step.about and self._spans([step.about])[0]): verdict for step, verdict in refusals}
        return [
            {"code": code, "about": about, "score": round(verdict.probability, 3), "reason": verdict.reason}
            for (code, about), verdict in best.items()
            if code
        ]


def _is_in(span: Evidence, text: str) -> bool:
    return 0 <= span.start <= span.end <= len(text) and text[span.start : span.end] == span.text
