"""The Python API: one object that joins a release, a judge, a strategy and a profile."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from datetime import date as Day
from functools import partial
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any, Unpack, overload

from treecoder.corpus import Note, Notes
from treecoder.corpus.given import possible_days
from treecoder.corpus.notes import refuse_repeats
from treecoder.corpus.reading import document_of, encodable, encodable_id
from treecoder.errors import AnswerError, AnswerPendingError, InputError, SettingsError, TreecoderError
from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.builtin.lexical import LexicalJudge
from treecoder.ontology import load_ontology
from treecoder.ontology.pcs import load_procedures, procedure_release
from treecoder.ontology.releases import list_releases, period_of
from treecoder.profiles import PROFILES
from treecoder.questions import Judge
from treecoder.result import PENDING, Result, Usage
from treecoder.runs.dates import release_for
from treecoder.runs.destination import announce, check_destination
from treecoder.runs.flow import Pool, flow
from treecoder.runs.inputs import as_notes, each_once, one_note
from treecoder.runs.processes import ProcessPool
from treecoder.runs.results import Results
from treecoder.runs.signature import signature
from treecoder.runs.threads import StoppableJudge, ThreadPool, notes_at_once
from treecoder.search import Search, run_search
from treecoder.search.outcome import outcome
from treecoder.settings import Keywords, checked_settings
from treecoder.text import Document, is_english

if TYPE_CHECKING:
    from treecoder.judges.builtin.procedures import ProcedureJudge
    from treecoder.judges.weighing import Scales
    from treecoder.models.protocol import Model
    from treecoder.translation import Translator

_switching = RLock()


class Coder:
    """Codes notes under one set of `Settings`. Safe to share between threads."""

    def __init__(self, **settings: Unpack[Keywords]) -> None:
        self.settings = checked_settings(settings)
        self.model: Model | None = None
        judge: Judge | None = self.settings.judge
        if judge is not None and not isinstance(judge, Judge):
            raise SettingsError("Setting judge: give an instance of a subclass of treecoder.Judge.")
        self._translator: Translator | None = None
        if self.settings.system == "icd9":
            from treecoder import translation

            self._translator = translation.Translator(self.settings.procedures)
        self._effects = import_module("treecoder.effects") if self.settings.effects else None
        self._procedure_releases: dict[tuple[Day, ...], str] = {}
        self._procedures: dict[str, ProcedureJudge] = {}
        self.procedures = self._procedures_on(None) if self.settings.procedures else None
        """`builtin` for the newest ICD-10-PCS tables."""
        if self.settings.model != "builtin":  # first, because a first start takes a while to compile the rest
            from treecoder.judges.llm import llm_judge
            from treecoder.models.load import load_model

            self.model = load_model(self.settings)
            judge = llm_judge(self.model, self.settings)
        self.ontology = load_ontology(self.settings.release)
        self.builtin = BuiltinJudge(self.ontology, self.settings)
        self.judge = judge or self.builtin
        self._scales: Scales | None = None
        if self.model and self.settings.strategy == "guided":
            from treecoder.judges import weighing

            self._scales = weighing.Scales(self.model, self.settings, self.builtin.model_weights)
        if judge is None or self.settings.strategy not in ("paper", "direct"):
            self.builtin.finder.prepare(by_meaning=self.builtin.partial)
        self.threshold = self.judge.threshold if self.settings.threshold is None else self.settings.threshold
        self.signature = self._signature()
        self._hosts_to_announce = [self.model.host] if self.model and self.model.host else []
        self._releases: dict[tuple[Day, ...], str] = {}
        self._by_release: dict[str, Coder] = {}
        self._start_threads()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew from the settings, since loaded models and open connections do not pickle."""
        return partial(type(self), **self.settings.given), ()

    def code(
        self,
        text: str | None = None,
        id: str | None = None,
        *,
        documents: Iterable[Any] | None = None,
        age: float | str | None = None,
        sex: str | None = None,
        date: Day | str | None = None,
        allow_remote: bool = False,
    ) -> Result:
        """Code one note. A failed answer gives an incomplete result; a note that cannot be coded raises.

        `documents`, in place of `text`, are those of one encounter: dicts with `id`, `text`, and perhaps `kind` and
        `date`. `age` and `sex` override what the text says. `date`, of service or discharge, picks the release.
        """
        note = one_note(id, text, documents, age, sex, date)
        self._guard([note], allow_remote)
        self._renew_if_forked()
        return self._code(note, id, self.judge)

    async def acode(
        self,
        text: str | None = None,
        id: str | None = None,
        *,
        documents: Iterable[Any] | None = None,
        age: float | str | None = None,
        sex: str | None = None,
        date: Day | str | None = None,
        allow_remote: bool = False,
    ) -> Result:
        """`code`, off the event loop. Any number may be awaited together; cancelling one stops its spending."""
        from asyncio import wrap_future

        note = one_note(id, text, documents, age, sex, date)
        self._guard([note], allow_remote)
        self._renew_if_forked()
        judge = StoppableJudge(self.judge)
        try:
            return await wrap_future(self._async_threads.submit(self._code, note, id, judge))
        finally:
            judge.stopped.set()

    @overload
    def code_many(
        self, notes: Notes | Iterator[Any], *, jobs: int | None = None, allow_remote: bool = False
    ) -> Iterator[Result]: ...

    @overload
    def code_many(self, notes: Sized, *, jobs: int | None = None, allow_remote: bool = False) -> Results: ...

    def code_many(self, notes: Any, *, jobs: int | None = None, allow_remote: bool = False) -> Iterable[Result]:
        """A result for each note, in order. A bad note gives an incomplete result and the others go on.

        Takes strings, `(id, text)` pairs, dicts with `id` and `text`, a mapping of id to text, or `read_notes(path)`.
        A collection gives `Results`, which works like a list. A stream gives a stream, in constant memory.
        `jobs` is the most processes for `builtin`: by default, one a core.
        """
        stream = partial(self.stream, jobs=jobs, allow_remote=allow_remote)
        if isinstance(notes, Notes):
            notes.ids()
            return stream(notes)
        if not isinstance(notes, Sized):
            return stream(each_once(as_notes(notes)))
        listed = list(as_notes(notes))
        refuse_repeats(note.id for note in listed)
        self._guard(listed, allow_remote)
        return Results(listed, stream)

    def stream(
        self, notes: Iterable[Note], *, jobs: int | None = None, ordered: bool = True, allow_remote: bool = False
    ) -> Generator[Result, None, None]:
        """What `code_many` runs once it has checked the ids. Results can also come as they finish."""
        if jobs is not None and jobs < 1:
            raise SettingsError("jobs must be at least 1.")
        if isinstance(notes, Notes | Sized):
            self._guard(notes, allow_remote)
        else:
            notes = self._guarded(notes, allow_remote)
        return flow(notes, partial(self._pool, jobs), ordered)

    def on_date(self, date: object) -> "Coder":
        """The coder for the release in force on that date. It shares this one's model, and so its cache and caps."""
        days = tuple(possible_days(date))
        if not days or self._translator:  # ICD-9-CM has one version, whichever release leads to it
            return self
        if days not in self._releases:
            self._releases[days] = release_for(days, self.settings.given.get("release"))
        if (release := self._releases[days]) == self.ontology.release:
            return self
        with _switching:
            if release not in self._by_release:
                self._by_release[release] = self._under(release)
        return self._by_release[release]

    def prepare(self) -> None:
        """Download and compile what any profile needs, for this release and each that a note's date can pick."""
        self.builtin.finder.prepare(by_meaning=True)
        for period in filter(None, map(period_of, list_releases())):
            with suppress(InputError):  # a note of that date would be refused too
                self.on_date(period.first).builtin.finder.prepare(by_meaning=True)
                if self.procedures:
                    self._procedures_on(period.first)

    def _under(self, release: str) -> "Coder":
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.settings = self.settings.model_copy(update={"release": release})
        other.ontology = load_ontology(release)
        other.builtin = BuiltinJudge(other.ontology, other.settings)
        other.builtin.finder.prepare(by_meaning=other.builtin.partial)
        if self.judge is self.builtin:
            other.judge = other.builtin
        other.signature = other._signature()
        return other

    def _guard(self, notes: Iterable[Note], allow_remote: bool) -> None:
        """Refuse MIMIC's notes before any is sent."""
        if self.model and not allow_remote:
            is_mimic = notes.is_mimic if isinstance(notes, Notes) else any(note.is_mimic for note in notes)
            if is_mimic:
                check_destination(self.settings, is_mimic, allow_remote)

    def _guarded(self, notes: Iterable[Note], allow_remote: bool) -> Iterator[Note]:
        """A stream cannot be checked ahead, so it ends at the first note that may not be sent."""
        for note in notes:
            self._guard([note], allow_remote)
            yield note

    def _pool(self, jobs: int | None) -> Pool:
        self._renew_if_forked()
        if self.model:
            return ThreadPool(self._code_or_fail, self.judge, self.model)
        if type(self).__init__ is not Coder.__init__ or self.judge is not self.builtin:
            jobs = 1  # a user's object may hold state that a worker's copy would not share
        return ProcessPool(partial(self._code_or_fail, judge=self.judge), self, jobs)

    def _start_threads(self) -> None:
        self._async_threads = ThreadPoolExecutor(notes_at_once(self.model), thread_name_prefix="treecoder-note")
        self._process = os.getpid()

    def _renew_if_forked(self) -> None:
        """A forked child has none of its parent's threads, and must not share its connections."""
        with _switching:
            if self._process != os.getpid():
                if self.model:
                    Coder.__init__(self, **self.settings.given)
                self._start_threads()

    def _code(self, note: Note, id: str | None, judge: Judge) -> Result:
        document = document_of(note)
        if self.judge is self.builtin and not is_english(note.text):
            raise InputError(
                "The note does not seem to be in English, which is all that builtin reads. "
                "Use an LLM: --model openai:NAME or --model FILE.gguf."
            )
        coder = self.on_date(note.date)
        sources = [coder.builtin, *([self._procedures_on(note.date)] if self.settings.procedures else [])]
        return coder._search(document, id, judge if coder.judge is self.judge else coder.judge, sources)

    def _procedures_on(self, date: object) -> "ProcedureJudge":
        from treecoder.judges.builtin.procedures import ProcedureJudge

        if (days := () if self._translator else tuple(possible_days(date))) not in self._procedure_releases:
            self._procedure_releases[days] = procedure_release(*days[:1])
        if (release := self._procedure_releases[days]) not in self._procedures:
            self._procedures[release] = ProcedureJudge(load_procedures(release), PROFILES[self.settings.profile])
        return self._procedures[release]

    def _search(self, document: Document, id: str | None, judge: Judge, sources: Sequence[LexicalJudge]) -> Result:
        """`sources` are `builtin` for diagnoses, then for procedures if they are wanted."""
        with suppress(IndexError):  # popping is atomic, so one thread says it once
            announce(self._hosts_to_announce.pop())
        searches, notices, error = [], [], None
        for source in sources:
            try:
                search, notice = self._weighed_search(document, judge, source)
            except AnswerError as failure:
                if not isinstance(error := failure, AnswerPendingError):  # else the next request goes in the same file
                    break
            else:
                searches.append(search)
                notices.append(notice)
        if error:
            return self._unanswered(id, error, sum((search.usage for search in searches), error.usage or Usage()))
        weight = searches[0].model_weight if self._scales else None
        result = self._result(id, model_weight=weight, notice=notices[0], **outcome(*searches))
        if self._effects:
            self._effects.mark_effects(result, document.patient, PROFILES[self.settings.profile])
        try:
            if self._translator:
                return self._translator.translate(result, searches[0], judge if searches[0].model_weight else None)
        except AnswerError as failure:
            return self._unanswered(id, failure, result.usage)
        return result

    def _unanswered(self, id: str | None, error: AnswerError, usage: Usage) -> Result:
        counts = {PENDING: 1} if isinstance(error, AnswerPendingError) else {}
        return self._failure(id, str(error), usage=usage, counts=counts)

    def _weighed_search(self, document: Document, judge: Judge, source: LexicalJudge) -> tuple[Search, str | None]:
        """The finished search, and a notice if the model had less than full weight. With none, it is not asked."""
        search = partial(Search, document, source.ontology, self.settings, source=source)
        if self.judge is self.builtin:
            return run_search(search(source), judge if source is self.builtin else source), None
        if not self._scales:
            return run_search(search(self.judge), judge), None
        try:
            weight = self._scales.weight(self.ontology)
        except AnswerPendingError:
            run_search(search(self.judge), judge)  # the note's own request goes in the same file
            raise
        if weight.notice and not is_english(document.source):
            if not weight.value:
                raise InputError(f"{weight.notice} But the note does not seem to be in English, which builtin needs.")
            return run_search(search(self.judge), judge), None
        if not weight.value:
            return run_search(search(source), source), weight.notice
        done = run_search(search(self.judge, model_weight=weight.value), judge)
        return done, (weight if done.model_weight else weight._replace(value=0, why="its answers were empty")).notice

    def _code_or_fail(self, note: Note, judge: Judge) -> Result:
        try:
            return self._code(note, note.id, judge)
        except InputError as error:
            return self._failure(note.id, str(error))
        except (TreecoderError, OSError, CancelledError):  # these would end every other note too
            raise
        except Exception as error:  # its message may quote the note
            return self._failure(note.id, f"A bug in treecoder ({type(error).__name__}). Coder.code shows where.")

    def _failure(self, id: str | None, reason: str, **fields: Any) -> Result:
        if self.procedures:
            fields["procedure_release"] = self.procedures.ontology.release
        failure = self._result(id, complete=False, error=encodable(reason), **fields)
        return failure.model_copy(update=self._translator.releases) if self._translator else failure

    def _result(self, id: str | None, **fields: Any) -> Result:
        id = None if id is None else encodable_id(str(id))
        return Result(id=id, release=self.ontology.release, signature=self.signature, **fields)

    def _signature(self) -> str:
        sources = "".join(each.sources for each in (self.builtin, self.procedures) if each)
        added = [f"gems={self._translator.fingerprint}"] if self._translator else []
        added += [self._effects.SIGNATURE] if self._effects else []
        return signature(self.settings, self.ontology.release, self.judge, self.threshold, sources, added)
