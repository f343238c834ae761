"""Audits the ICD-10-CM codes that people assigned, with their notes or without."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date as Day
from functools import cache, cached_property
from typing import Any

from treecoder.audit import checks
from treecoder.audit.problems import Audit, Problem
from treecoder.audit.support import Support
from treecoder.coder import Coder
from treecoder.corpus import Note, Notes
from treecoder.corpus.codes import given_codes
from treecoder.corpus.given import given_patient, possible_days
from treecoder.errors import InputError, SettingsError
from treecoder.ontology import Ontology, load_ontology
from treecoder.profiles import PROFILES
from treecoder.result import Result
from treecoder.runs.dates import release_for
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
        if self.settings.system == "icd9":
            raise SettingsError("The audit has only ICD-10-CM's rules, and none of ICD-9-CM. Leave out --system icd9.")
        if self.settings.procedures:
            raise SettingsError("The audit checks only diagnoses. Leave out --procedures.")
        self.ontology = load_ontology(self.settings.release)
        self._in_force = cache(self._ontology_for)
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
        date: Day | str | None = None,
        allow_remote: bool = False,
    ) -> Audit:
        """One encounter. Without `text` only the codes are checked. A note's own age and sex fill in for `patient`.

        `date`, of service or discharge, picks the release.
        """
        if text is None:
            return self._audit(id, codes, patient, date)
        given = patient or Patient()
        result = self.coder.code(text, age=given.age, sex=given.sex, date=date, allow_remote=allow_remote)
        return self._audit(id, codes, Document(text, patient).patient, date, result)

    def audit_many(
        self,
        assigned: Mapping[str, Sequence[str]],
        notes: Any = None,
        patients: Mapping[str, Patient] | None = None,
        *,
        dates: Mapping[str, object] | None = None,
        jobs: int | None = None,
        allow_remote: bool = False,
    ) -> Iterator[Audit]:
        """An audit for each id in `assigned`. `notes` is anything that `code_many` takes.

        A note's own age, sex and date fill in for `patients` and `dates`.
        """
        patients, dates = dict(patients or {}), dict(dates or {})
        if notes is None:
            return (self._audit(id, codes, patients.get(id), dates.get(id)) for id, codes in assigned.items())
        if isinstance(notes, Notes):
            check_destination(self.settings, notes.is_mimic, allow_remote)
            if assigned.keys().isdisjoint(notes.ids()):
                raise InputError("None of the notes has an id that is among those of the codes.")
        wanted = (_completed(note, patients, dates) for note in as_notes(notes) if note.id in assigned)
        return self._with_results(
            assigned, self.coder.code_many(wanted, jobs=jobs, allow_remote=allow_remote), patients, dates
        )

    def _with_results(
        self,
        assigned: Mapping[str, Sequence[str]],
        results: Iterable[Result],
        patients: dict[str, Patient],
        dates: dict[str, object],
    ) -> Iterator[Audit]:
        waiting = dict(assigned)
        for result in results:
            id = str(result.id)
            yield self._audit(id, waiting.pop(id), patients.pop(id), dates.pop(id), result)
        absent = Result(complete=False, error="There is no note for this id.")
        for id, codes in waiting.items():
            yield self._audit(id, codes, patients.get(id), dates.get(id), absent)

    def _ontology_for(self, days: tuple[Day, ...]) -> Ontology:
        return load_ontology(release_for(days, self.settings.given.get("release"))) if days else self.ontology

    def _audit(
        self, id: str | None, codes: Sequence[str], patient: Patient | None, date: object, result: Result | None = None
    ) -> Audit:
        assigned = list(dict.fromkeys(given_codes(codes)))
        try:
            ontology = self._in_force(tuple(possible_days(date)))
        except InputError as error:
            return Audit(id=id, assigned=assigned, complete=False, error=str(error))
        audit = Audit(id=id, assigned=assigned, release=ontology.release)
        if len(assigned) > MOST_CODES:
            audit.complete, audit.error = False, f"More than {MOST_CODES} codes cannot be one encounter's."
            return audit
        audit.problems += checks.invalid_codes(assigned, ontology)
        objections = list(checks.objections(assigned, ontology, patient)) if self._has_rules else []
        if result and result.complete:
            support = Support(result, assigned, ontology, self._has_rules)
            audit.problems = _in_light_of(support, assigned, ontology, audit.problems, objections)
        else:
            audit.problems += objections
        if self._has_rules and self._ordered:
            audit.problems += checks.out_of_sequence(assigned, ontology, self._profile)
        if result and (result.truncated or not result.complete):
            audit.complete, audit.error = False, result.error or "The search reached its limit on questions."
        return audit


def _in_light_of(
    support: Support, assigned: list[str], ontology: Ontology, invalid: list[Problem], objections: list[Problem]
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
    problems += filter(None, (support.against(ontology[code]) for code in assigned if code not in settled))
    named = {code for problem in problems for code in (problem.code, problem.instead)}
    return [problem for problem in missing if problem.code not in named] + problems


def _completed(note: Note, patients: dict[str, Patient], dates: dict[str, object]) -> Note:
    """The note with its entries in `patients` and `dates`. What those lack is filled in from the note."""
    given = patients.get(note.id, Patient())
    age, date = note.age if given.age is None else given.age, dates.setdefault(note.id, note.date)
    note = note._replace(age=age, sex=given.sex or note.sex, date=date)
    with suppress(InputError):  # coding the note reports it
        given = given_patient(note.age, note.sex)
    patients[note.id] = Document(str(note.text), given).patient
    return note
