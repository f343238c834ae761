"""Sends a folder's request files to the Batch API, as its queue has room, and brings the answers back."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import openai
from openai.types import Batch

from treecoder.errors import ModelError
from treecoder.models.answer_files import Outcome, take_answers
from treecoder.models.base import CHARACTERS_PER_TOKEN
from treecoder.models.endpoint import Endpoint
from treecoder.models.replies import failure
from treecoder.models.request_files import QUEUE_TOKENS, ROUTE, RequestFolder, Upload
from treecoder.settings import Settings

_ENDED = ("completed", "failed", "expired", "cancelled")
_QUEUE_FULL = "token_limit_exceeded"
_SMALLEST_QUEUE = 10_000
_HELD = "waits for room in the server's queue; `collect` starts it"


class Batches:
    def __init__(self, path: Path) -> None:
        self._folder = RequestFolder(path)
        with self._folder.locked():
            manifest = self._folder.manifest
        self._endpoint = Endpoint(Settings(model=f"openai:{manifest.model}", base_url=manifest.base_url))
        self.host = self._endpoint.destination

    def submit(self, queue_tokens: int | None = None) -> Iterator[tuple[str, str]]:
        """Start batches until the queue is full, and leave the rest to `collect`. Yields each file's name and state."""
        with self._session() as client:
            manifest, submitted = self._folder.manifest, self._submitted()
            manifest.held = [name for name in self._folder.counts if name not in submitted]
            manifest.queue_tokens = queue_tokens or manifest.queue_tokens
            self._folder.save()
            yield from self._start_held(client)

    def status(self) -> dict[str, str]:
        """How far each request file has come. The server is asked only about submitted files."""
        with self._folder.locked():
            held = self._folder.manifest.held
            states = {
                name: f"{count} requests, {'waiting for room in the queue' if name in held else 'not submitted'}"
                for name, count in self._folder.counts.items()
            }
            submitted = self._submitted()
        if submitted:
            with self._session() as client:
                states |= {name: _progress(client.batches.retrieve(id)) for name, id in submitted.items()}
        return states

    def given_up(self) -> int:
        """The number of requests that have failed too often to be written again."""
        with self._folder.locked():
            return self._folder.manifest.given_up()

    def collect(self) -> Iterator[tuple[str, Counter[Outcome] | str]]:
        """Load each batch that has ended, delete its files from the server, and start those that now have room.

        Yields a file's counts, or its progress.
        """
        with self._session() as client:
            queued = self._queued_bytes() // CHARACTERS_PER_TOKEN
            for name, batch_id in self._submitted().items():
                batch = client.batches.retrieve(batch_id)
                if batch.status not in _ENDED:
                    yield name, _progress(batch)
                elif _QUEUE_FULL in _error_codes(batch):
                    self._hold_again(client, name, batch, queued)
                else:
                    yield name, self._collect(client, name, batch)
            yield from self._start_held(client)

    def _start_held(self, client: openai.OpenAI) -> Iterator[tuple[str, str]]:
        """Start held files in order while the queue has room, splitting any that is larger than the whole queue."""
        folder = self._folder
        while held := [name for name in folder.manifest.held if name in folder.counts]:
            name, limit = held[0], folder.manifest.queue_tokens * CHARACTERS_PER_TOKEN
            if name not in folder.manifest.uploads:
                if self._submitted() and self._queued_bytes() + folder.sizes[name] > limit:
                    break
                if rest := folder.split(name, limit):
                    held.insert(1, rest)
                    folder.manifest.held = held
            batch_id = self._start(client, name)
            folder.manifest.held = held[1:]
            folder.save()
            yield name, f"started {batch_id}"
        yield from ((name, _HELD) for name in held)

    def _start(self, client: openai.OpenAI, name: str) -> str:
        uploads, batch = self._folder.manifest.uploads, None
        if name in uploads:  # an earlier run may have started the batch and died before it saved the id
            batch = next((b for b in client.batches.list() if b.input_file_id == uploads[name].file_id), None)
        else:
            with (self._folder.path / name).open("rb") as file:
                uploads[name] = Upload(file_id=client.files.create(file=file, purpose="batch").id)
            self._folder.save()
        batch = batch or client.with_options(max_retries=0).batches.create(
            input_file_id=uploads[name].file_id, endpoint=ROUTE, completion_window="24h"
        )
        uploads[name].batch_id = batch.id
        return batch.id

    def _hold_again(self, client: openai.OpenAI, name: str, batch: Batch, queued: int) -> None:
        """Put back a file that the server refused for a full queue, and halve the estimate of the queue's size.

        `queued` is the tokens that had been sent. If the file was alone and cannot usefully be made smaller, this
        raises.
        """
        manifest = self._folder.manifest
        alone = len(self._submitted()) == 1
        if alone and (queued // 2 < _SMALLEST_QUEUE or self._folder.counts[name] == 1):
            manifest.queue_tokens, manifest.held = QUEUE_TOKENS, []
            self._withdraw(client, name, [batch.input_file_id])
            raise ModelError(
                f"The server has no room for {name} ({_QUEUE_FULL}). Submit it again when the account's other batches "
                "have ended."
            )
        manifest.queue_tokens = min(manifest.queue_tokens, queued // 2)
        manifest.held.insert(0, name)
        self._withdraw(client, name, [batch.input_file_id])

    def _withdraw(self, client: openai.OpenAI, name: str, file_ids: list[str]) -> None:
        """Delete a batch's files from the server, and forget the upload."""
        for file_id in file_ids:
            with suppress(openai.NotFoundError):
                client.files.delete(file_id)
        del self._folder.manifest.uploads[name]
        self._folder.save()

    def _queued_bytes(self) -> int:
        """The size of the request files whose batches have been started."""
        return sum(self._folder.sizes[name] for name in self._submitted())

    def _collect(self, client: openai.OpenAI, name: str, batch: Batch) -> Counter[Outcome]:
        outputs = [file_id for file_id in (batch.output_file_id, batch.error_file_id) if file_id]
        fatal = None
        counts: Counter[Outcome] = Counter()
        try:
            counts = take_answers(self._folder, (line for file_id in outputs for line in _download(client, file_id)))
        except ModelError as error:
            fatal = error
        self._withdraw(client, name, [batch.input_file_id, *outputs])
        if batch.status == "failed":
            codes = ", ".join(_error_codes(batch))
            raise ModelError(f"The server rejected {name} ({codes}). Cure that, then submit it again.")
        if fatal:
            raise fatal
        return counts

    def _submitted(self) -> dict[str, str]:
        """The batch id of each request file that has one."""
        return {name: upload.batch_id for name, upload in self._folder.manifest.uploads.items() if upload.batch_id}

    @contextmanager
    def _session(self) -> Iterator[openai.OpenAI]:
        """Lock the folder, open a client, and turn the client's errors into `ModelError`s."""
        with self._folder.locked(), self._endpoint.client(max_retries=4) as client:
            try:
                yield client
            except openai.NotFoundError:
                raise ModelError(
                    f"{self.host} has no Batch API, or no such batch for this key. Check OPENAI_API_KEY, "
                    "or answer the files with `vllm run-batch` and use `treecoder requests load`."
                ) from None
            except openai.APIStatusError as error:
                raise ModelError(str(failure(error.status_code, error.body))) from None
            except openai.APIConnectionError:
                raise ModelError(f"The connection to {self.host} failed. Run the same command again.") from None


def _download(client: openai.OpenAI, file_id: str) -> Iterator[str]:
    # The file is gone if an earlier run loaded it and was stopped while it tidied up.
    with suppress(openai.NotFoundError):
        # Not iter_lines, which also splits at the Unicode line separators that JSON leaves bare.
        yield from (line.decode(errors="replace") for line in client.files.content(file_id).content.splitlines())


def _error_codes(batch: Batch) -> list[str]:
    return sorted({error.code or "" for error in (batch.errors and batch.errors.data) or ()})


def _progress(batch: Batch) -> str:
    counts = batch.request_counts
    done = f", {counts.completed + counts.failed} of {counts.total} done" if counts else ""
    return f"{batch.id} is {batch.status.replace('_', ' ')}{done}"
