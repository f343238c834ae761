"""Audits the ICD-10-CM codes that people assigned, with their notes or without."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from treecoder.audit import checks
from treecoder.audit.problems import Audit, Problem
from treecoder.audit.support import Support
from treecoder.coder import Coder
from treecoder.corpus import Note, Notes
from treecoder.corpus.codes import codes_in
from treecoder.errors import InputError
from treecoder.ontology import load_ontology
from treecoder.profiles import PROFILES
from treecoder.result import Result
from treecoder.runs.destination import check_destination
from treecoder.runs.inputs import as_notes
from treecoder.settings import checked_settings
from treecoder.text import Document, Patient

MOST_CODES = 500
_EVERY_RUNNER_UP = 10_000


class Auditor:
    """Takes `Coder`'s keywords. `ordered` says that an encounter's first code is its principal diagnosis."""

    def __init__(self, *, ordered: bool = True, **settings: Any) -> None:
        self.settings = checked_settings({**settings, "runners_up": _EVERY_RUNNER_UP})
        self.ontology = load_ontology(self.settings.release)
        self._ordered = ordered
        self._profile = PROFILES[self.settings.profile]
        self._has_rules = self._profile.follows_guidelines

    @cached_property
    def coder(self) -> Coder:
        return Coder(**self.settings.given)

    def audit(
        self,
        codes: Sequence[str],
        text: str | None = None,
        *,
        id: str | None = None,
        patient: Patient | None = None,
        allow_remote: bool = False,
    ) -> Audit:
        """One encounter. Without `text` only the codes are checked. A note's own age and sex fill in for `patient`."""
        if text is None:
            return self._audit(id, codes, patient)
        result = self.coder.code(text, allow_remote=allow_remote)
        return self._audit(id, codes, Document(text, patient).patient, result)

    def audit_many(
        self,
        assigned: Mapping[str, Sequence[str]],
        notes: Any = None,
        patients: Mapping[str, Patient] | None = None,
        *,
        jobs: int | None = None,
        allow_remote: bool = False,
    ) -> Iterator[Audit]:
        """An audit for each id in `assigned`. `notes` is anything that `code_many` takes."""
        if notes is None:
            return (self._audit(id, codes, (patients or {}).get(id)) for id, codes in assigned.items())
        if isinstance(notes, Notes):
            check_destination(self.settings, notes.is_mimic, allow_remote)
            if assigned.keys().isdisjoint(notes.ids()):
                raise InputError("None of the notes has an id that is among those of the codes.")
        return self._with_notes(assigned, as_notes(notes), dict(patients or {}), jobs, allow_remote)

    def _with_notes(
        self,
        assigned: Mapping[str, Sequence[str]],
        notes: Iterable[Note],
        patients: dict[str, Patient],
        jobs: int | None,
        allow_remote: bool,
    ) -> Iterator[Audit]:
        def wanted() -> Iterator[Note]:
            for note in notes:
                if note.id in assigned:
                    patients[note.id] = Document(str(note.text), patients.get(note.id)).patient
                    yield note._replace(date=None)  # an audit is under one release

        waiting = dict(assigned)
        for result in self.coder.code_many(wanted(), jobs=jobs, allow_remote=allow_remote):
            id = str(result.id)
            yield self._audit(id, waiting.pop(id), patients.pop(id), result)
        for id, codes in waiting.items():
            yield self._audit(
                id, codes, patients.get(id), Result(complete=False, error="There is no note for this id.")
            )

    def _audit(
        self, id: str | None, codes: Sequence[str], patient: Patient | None, result: Result | None = None
    ) -> Audit:
        assigned = _spelled(codes)
        audit = Audit(id=id, assigned=assigned, release=self.ontology.release)
        if len(assigned) > MOST_CODES:
            audit.complete, audit.error = False, f"More than {MOST_CODES} codes cannot be one encounter's."
            return audit
        audit.problems += checks.invalid_codes(assigned, self.ontology)
        objections = list(checks.objections(assigned, self.ontology, patient)) if self._has_rules else []
        if result and result.complete:
            support = Support(result, assigned, self.ontology, self._has_rules)
            audit.problems = self._in_light_of(support, assigned, audit.problems, objections)
        else:
            audit.problems += objections
        if self._has_rules and self._ordered:
            audit.problems += checks.out_of_sequence(assigned, self.ontology, self._profile)
        if result and (result.truncated or not result.complete):
            audit.complete, audit.error = False, result.error or "The search reached its limit on questions."
        return audit

    def _in_light_of(
        self, support: Support, assigned: list[str], invalid: list[Problem], objections: list[Problem]
    ) -> list[Problem]:
        """The note can answer an objection, as by denying a presumed link, and knows a missing partner better."""
        missing = list(support.missing())
        categories = {problem.code[:3] for problem in missing}
        standing = [
            problem
            for problem in objections
            if not (problem.instead and support.reports(problem.code))
            and not (problem.kind == "missing" and problem.code[:3] in categories and not support.reports(problem.code))
        ]
        problems = [support.completed(problem) for problem in invalid + standing]
        settled = {problem.code for problem in problems if problem.kind == "invalid" or problem.instead}
        problems += filter(None, (support.against(self.ontology[code]) for code in assigned if code not in settled))
        named = {code for problem in problems for code in (problem.code, problem.instead)}
        return [problem for problem in missing if problem.code not in named] + problems


def _spelled(codes: Sequence[str]) -> list[str]:
    try:
        return list(dict.fromkeys(codes_in(codes if isinstance(codes, str) else list(codes))))
    except ValueError:
        raise InputError("Words stand where codes should. Give the codes alone.") from None
