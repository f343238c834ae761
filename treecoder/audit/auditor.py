"""Audits the ICD-10-CM codes that people assigned, with their notes or without."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date as Day
from functools import cache, cached_property
from typing import Any, NamedTuple, get_args

from treecoder.audit import checks
from treecoder.audit.confidence import Sensitivity
from treecoder.audit.problems import Audit, Problem
from treecoder.audit.ranking import Regrouper, ranked
from treecoder.audit.support import Support
from treecoder.audit.wording import Wording
from treecoder.candidates.store import load_terms
from treecoder.coder import Coder
from treecoder.corpus import Note, Notes
from treecoder.corpus.codes import given_codes
from treecoder.corpus.given import possible_days
from treecoder.corpus.poa import indicator
from treecoder.corpus.reading import document_of
from treecoder.errors import InputError, SettingsError
from treecoder.grouper import Stay
from treecoder.ontology import Ontology, load_ontology
from treecoder.profiles import PROFILES
from treecoder.result import Result
from treecoder.runs.dates import release_for
from treecoder.runs.destination import check_destination
from treecoder.runs.inputs import as_notes, each_once, one_note
from treecoder.settings import checked_settings
from treecoder.text import Document, Patient

MOST_CODES = 500
_NO_NOTE = Result(complete=False, error="There is no note for this id.")


class _Claim(NamedTuple):
    """What was recorded of one encounter, apart from its note."""

    id: str | None
    codes: Sequence[str]
    patient: Patient | None
    date: object
    poa: Mapping[str, str | None]
    document: Document | None = None

    def with_note(self, note: Note) -> tuple["_Claim", Note]:
        """Both with the claim's age, sex and date, or the note's where the claim has none."""
        given, date = self.patient or Patient(), self.date or note.date
        note = note._replace(age=note.age if given.age is None else given.age, sex=given.sex or note.sex, date=date)
        with suppress(InputError):  # coding the note reports it
            document = document_of(note)
            return self._replace(patient=document.patient, date=date, document=document), note
        return self._replace(date=date), note


class Auditor:
    """Takes `Coder`'s keywords. With `effects`, a stay's problems are ranked by what they do to its MS-DRG.

    `ordered` says that an encounter's first code is its principal diagnosis. A higher `sensitivity` finds more errors,
    and objects to more right codes.
    """

    def __init__(self, *, ordered: bool = True, sensitivity: Sensitivity = "medium", **settings: Any) -> None:
        self.settings = checked_settings(settings)
        self._profile = PROFILES[self.settings.profile]
        if self.settings.system == "icd9":
            raise SettingsError("The audit has only ICD-10-CM's rules, and none of ICD-9-CM. Leave out --system icd9.")
        if self.settings.procedures:
            raise SettingsError("The audit checks only diagnoses. Leave out --procedures.")
        if self.settings.effects and not (self._profile.is_stay and ordered):
            raise SettingsError("In an audit, --effects needs inpatient stays whose first code is the principal one.")
        if sensitivity not in get_args(Sensitivity):
            raise SettingsError("The sensitivity must be low, medium or high.")
        self.ontology = load_ontology(self.settings.release)
        self._in_force = cache(self._ontology_for)
        self._ordered, self._sensitivity = ordered, sensitivity

    @cached_property
    def coder(self) -> Coder:
        return Coder(**self.settings.given)

    def audit(
        self,
        codes: Sequence[str],
        text: str | None = None,
        *,
        documents: Collection[Any] | None = None,
        id: str | None = None,
        patient: Patient | None = None,
        date: Day | str | None = None,
        poa: Mapping[str, str | None] | None = None,
        allow_remote: bool = False,
    ) -> Audit:
        """One encounter. With neither `text` nor `documents`, only the codes are checked.

        `date`, of service or discharge, picks the release. `poa` gives the codes' present-on-admission indicators,
        for the DRG. The note fills in for any of `patient`, `date` and `poa` that is not given.
        """
        claim = _Claim(id, codes, patient, date, poa or {})
        if text is None and documents is None:
            return self._audit(claim)
        claim, note = claim.with_note(one_note(id, text, documents, None, None, None))
        given: dict[str, Any] = {"age": note.age, "sex": note.sex, "date": note.date}
        return self._audit(claim, self.coder.code(text, documents=documents, **given, allow_remote=allow_remote))

    def audit_many(
        self,
        assigned: Mapping[str, Sequence[str]],
        notes: Any = None,
        patients: Mapping[str, Patient] | None = None,
        *,
        dates: Mapping[str, object] | None = None,
        poa: Mapping[str, Mapping[str, str | None]] | None = None,
        jobs: int | None = None,
        allow_remote: bool = False,
    ) -> Iterator[Audit]:
        """An audit for each id in `assigned`. `notes` is anything that `code_many` takes, and the rest goes by id."""
        patients, dates, poa = patients or {}, dates or {}, poa or {}
        claims = {
            id: _Claim(id, codes, patients.get(id), dates.get(id), poa.get(id, {})) for id, codes in assigned.items()
        }
        if notes is None:
            return map(self._audit, claims.values())
        if isinstance(notes, Notes):
            check_destination(self.settings, notes.is_mimic, allow_remote)
            if assigned.keys().isdisjoint(notes.ids()):
                raise InputError("None of the notes has an id that is among those of the codes.")

        def joined(note: Note) -> Note:
            claims[note.id], note = claims[note.id].with_note(note)
            return note

        wanted = map(joined, each_once(note for note in as_notes(notes) if note.id in assigned))
        return self._with_results(claims, self.coder.code_many(wanted, jobs=jobs, allow_remote=allow_remote))

    def _with_results(self, claims: dict[str, _Claim], results: Iterable[Result]) -> Iterator[Audit]:
        for result in results:
            yield self._audit(claims.pop(str(result.id)), result)
        for claim in claims.values():
            yield self._audit(claim, _NO_NOTE)

    def _ontology_for(self, days: tuple[Day, ...]) -> Ontology:
        return load_ontology(release_for(days, self.settings.given.get("release"))) if days else self.ontology

    def _audit(self, claim: _Claim, result: Result | None = None) -> Audit:
        assigned = list(dict.fromkeys(given_codes(claim.codes)))
        try:
            ontology = self._in_force(tuple(possible_days(claim.date)))
        except InputError as error:
            return Audit(id=claim.id, assigned=assigned, complete=False, error=str(error))
        audit = Audit(id=claim.id, assigned=assigned, release=ontology.release)
        if len(assigned) > MOST_CODES:
            audit.complete, audit.error = False, f"More than {MOST_CODES} codes cannot be one encounter's."
            return audit
        audit.problems += checks.invalid_codes(assigned, ontology)
        if self._profile.follows_guidelines:
            audit.problems += checks.objections(assigned, ontology, claim.patient)
            audit.problems += checks.out_of_sequence(assigned, ontology, self._profile) if self._ordered else ()
        regroup: Callable[[Problem], str | None] = _no_drg
        if self.settings.effects and assigned:
            regrouper = _regrouper(claim, assigned, result or _NO_NOTE, ontology)
            audit.drg, regroup = regrouper.drg, regrouper.changed_by
        if result and result.complete and claim.document:
            wording = Wording(claim.document, load_terms(ontology, self.settings.index))
            support = Support(result, wording, assigned, ontology, self._profile)
            audit.problems = support.review(audit.problems, self._sensitivity, regroup)
        if result and (result.truncated or not result.complete):
            audit.complete, audit.error = False, result.error or "The search reached its limit on questions."
        for problem in audit.problems:
            problem.drg = regroup(problem)
        audit.problems = ranked(audit, self._ordered)
        return audit


def _no_drg(problem: Problem) -> None:
    return None


def _regrouper(claim: _Claim, assigned: list[str], result: Result, ontology: Ontology) -> Regrouper:
    patient = claim.patient or Patient()
    poa = {code.code: code.poa for code in result.codes}
    poa |= {ontology.spelled(code): indicator(value) for code, value in claim.poa.items()}
    stay = Stay.presumed(ontology.release, patient.age, patient.sex, [])
    return Regrouper(assigned, stay, poa, result.principal, ontology)
