"""One pass over a corpus, to the caller or to a file that can be resumed."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from treecoder.corpus import Note, Notes
from treecoder.corpus.notes import some
from treecoder.corpus.reading import encodable_id
from treecoder.errors import InputError, SettingsError
from treecoder.result import PENDING, Result
from treecoder.runs.destination import check_destination
from treecoder.runs.exports import Export
from treecoder.runs.journal import Journal, digest, locked, note_digest
from treecoder.storage import remove_drafts

if TYPE_CHECKING:
    from treecoder.coder import Coder

_REASONS_KEPT = 5


class Shard(NamedTuple):
    """One of `parts` shares of the notes, by a hash of the id.

    Part 0 is the same as part `parts`, so a job array may be numbered from 0 or from 1.
    """

    part: int = 1
    parts: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not int(match[2]) or int(match[1]) > int(match[2]):
            raise SettingsError("--shard must be I/N, such as 3/8, with I from 1 to N or from 0 to N-1.")
        return cls(int(match[1]), int(match[2]))

    def holds(self, id: str) -> bool:
        return int(digest(id), 16) % self.parts == self.part % self.parts


@dataclass
class Summary:
    notes: int
    kept: int = 0
    """Complete results that an earlier run had written."""
    coded: int = 0
    failed: int = 0
    pending: int = 0
    """Notes that await the answers to request files."""
    truncated: int = 0
    reasons: dict[str, str] = field(default_factory=dict)
    """The errors of the first few failed notes, by id."""

    @property
    def done(self) -> int:
        return self.kept + self.coded + self.failed + self.pending

    def count(self, result: Result) -> None:
        self.truncated += result.truncated
        if result.complete:
            self.coded += 1
        elif PENDING in result.counts:
            self.pending += 1
        else:
            self.failed += 1
            if len(self.reasons) < _REASONS_KEPT:
                self.reasons[str(result.id)] = str(result.error)


class Run:
    """Call `results` or `save`, once. `summary` is up to date throughout, and `on_progress` gets it after each note."""

    def __init__(
        self,
        coder: "Coder",
        notes: Notes,
        *,
        shard: Shard | None = None,
        jobs: int | None = None,
        allow_remote: bool = False,
        on_progress: Callable[[Summary], object] = lambda summary: None,
    ) -> None:
        check_destination(coder.settings, coder.model is not None and notes.is_mimic, allow_remote)
        self._coder, self._notes, self._jobs, self._on_progress = coder, notes, jobs, on_progress
        self._allow_remote = allow_remote
        self._ids = {encodable_id(id): None for id in notes.ids() if not shard or shard.holds(id)}
        self.summary = Summary(len(self._ids))

    def results(self) -> Generator[Result, None, None]:
        """In the notes' order."""
        return self._counted(self._own_notes(), ordered=True)

    def save(self, path: Path | str, format: str | None = None) -> Summary:
        """Write the results that the file lacks. Any other format than JSON Lines is made from `PATH.jsonl`."""
        export = Export(Path(path).expanduser(), format)
        with locked(export.journal):
            journal = Journal(export.journal)
            kept = self._kept(journal)
            export.withdraw(journal)
            remove_drafts(journal.path)
            self._append(journal, kept)
            journal.tidy(list(self._ids))
            export.write(journal)
        return self.summary

    def _own_notes(self) -> Iterator[Note]:
        """The notes of this run's shard."""
        for note in self._notes:
            if (id := encodable_id(note.id)) in self._ids:
                yield note._replace(id=id)

    def _counted(self, notes: Iterator[Note], ordered: bool) -> Generator[Result, None, None]:
        """Code the notes, and keep the summary up to date."""
        results = self._coder.stream(notes, jobs=self._jobs, ordered=ordered, allow_remote=self._allow_remote)
        with closing(results):
            for result in results:
                self.summary.count(result)
                self._on_progress(self.summary)
                yield result
        if self.summary.done != self.summary.notes:
            raise InputError("The notes changed while they were being coded. Run the same command again.")

    def _kept(self, journal: Journal) -> set[str]:
        """The ids that already have a complete result. Raises if one's note or the settings have changed since."""
        kept = {id: entry for id, entry in journal.entries.items() if entry.complete}
        cure = "Name another output, or delete that file to start again."
        if others := [id for id in kept if id not in self._ids]:
            raise InputError(f"{journal.path} holds results of notes that are not in this run: {some(others)}. {cure}")
        changed = []
        for note in (note for note in self._own_notes() if note.id in kept) if kept else ():
            if note_digest(note) != kept[note.id].digest:
                changed.append(note.id)
            else:
                journal.check_signature(note.id, self._coder.on_date(note.date).signature)
        if changed:
            raise InputError(
                f"These notes have changed since {journal.path} was written, in their text, age, sex or date: "
                f"{some(changed)}. {cure}"
            )
        self.summary.kept = len(kept)
        self.summary.truncated = sum(entry.truncated for entry in kept.values())
        return set(kept)

    def _append(self, journal: Journal, kept: set[str]) -> None:
        """Code the other notes, and append each result to the journal as it finishes."""
        digests = {}

        def remaining() -> Iterator[Note]:
            for note in self._own_notes():
                if note.id not in kept:
                    digests[note.id] = note_digest(note)
                    yield note

        with journal.appending() as file, closing(self._counted(remaining(), ordered=False)) as results:
            for result in results:
                journal.append(file, digests.pop(str(result.id)), result)
