"""A folder that holds exactly the requests still unanswered, as files in the OpenAI Batch format."""

import json
import shutil
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from treecoder.errors import AnswerError, AnswerPendingError, InputError, PromptTooLongError, SettingsError
from treecoder.models.base import Job, Stop
from treecoder.models.cache import StoredAnswer
from treecoder.models.endpoint import Endpoint, EndpointModel
from treecoder.models.protocol import Shape
from treecoder.models.shapes import Json
from treecoder.settings import Settings
from treecoder.storage import private_folder, private_opener, replacing

ROUTE: Literal["/v1/chat/completions"] = "/v1/chat/completions"
MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000
ATTEMPTS = 2
"""A request that has failed this often fails its note."""
QUEUE_TOKENS = 2_000_000
"""The most tokens that OpenAI lets an account of a low tier queue for one model."""
_KEY = slice(len('{"custom_id": "'), len('{"custom_id": "') + 64)
"""Where a request's line holds its cache key, so that a file can be indexed without parsing it."""


class Failure(BaseModel):
    attempts: int
    reason: str
    too_long: bool


class Upload(BaseModel):
    file_id: str
    batch_id: str | None = None


class Manifest(BaseModel):
    format: Literal[1]
    model: str
    base_url: str
    last_number: int = 0
    files: list[str] = []
    uploads: dict[str, Upload] = {}
    """By request file's name. An entry lasts from the upload until the answers are collected."""
    failures: dict[str, Failure] = {}
    held: list[str] = []
    """Files that the user has submitted, but for which the server's queue has no room yet."""
    queue_tokens: int = QUEUE_TOKENS

    def record(self, key: str, error: AnswerError) -> None:
        attempts = self.failures[key].attempts + 1 if key in self.failures else 1
        too_long = isinstance(error, PromptTooLongError)
        self.failures[key] = Failure(attempts=attempts, reason=str(error), too_long=too_long)

    def given_up(self) -> int:
        """The number of requests that will not be written again."""
        return sum(failure.attempts >= ATTEMPTS and not failure.too_long for failure in self.failures.values())


class RequestFolder:
    """The request files and their manifest. Use it inside `with folder.locked():`, which also brings it up to date."""

    manifest: Manifest

    def __init__(self, path: Path, endpoint: Endpoint | None = None) -> None:
        """Open a folder, or start one if the endpoint that it is for is given."""
        self.path = path
        self.waiting: dict[str, tuple[str, int]] = {}
        """For each request's key, its file and its offset there."""
        self.counts: Counter[str] = Counter()
        """The requests in each file."""
        self.sizes: Counter[str] = Counter()
        """The bytes of each file that have been indexed."""
        self._manifest_path = path / "manifest.json"
        self._manifest_version: tuple[int, int] | None = None
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(path / ".lock", mode=0o600)
        if endpoint is None:
            if not self._manifest_path.is_file():
                raise InputError(f"{path} holds no request files. Write them with `treecoder code --requests {path}`.")
            return
        private_folder(path)
        with self._file_lock:
            if not self._manifest_path.exists():
                self.manifest = Manifest(format=1, model=endpoint.name, base_url=endpoint.url)
                self.save()
            self._catch_up()
        if (self.manifest.model, self.manifest.base_url) != (endpoint.name, endpoint.url):
            raise SettingsError(
                f"{path} holds requests for {self.manifest.model} at {self.manifest.base_url}. Use another folder."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._thread_lock, self._file_lock:
            self._catch_up()
            yield

    def save(self) -> None:
        with replacing(self._manifest_path) as file:
            file.write(self.manifest.model_dump_json(indent=1).encode())

    def add(self, key: str, body: Json) -> None:
        line = json.dumps({"custom_id": key, "method": "POST", "url": ROUTE, "body": body}).encode() + b"\n"
        if len(line) > MAX_BYTES:
            raise PromptTooLongError("The prompt does not fit in a request file.")
        name = next((name for name in self.manifest.files[-1:] if self._has_room(name, line)), None) or self._new_file()
        with open(self.path / name, "ab", opener=private_opener) as file:
            file.write(line)

    def body(self, key: str) -> Json:
        name, offset = self.waiting[key]
        with (self.path / name).open("rb") as file:
            file.seek(offset)
            body: Json = json.loads(file.readline())["body"]
        return body

    def remove(self, keys: Iterable[str]) -> None:
        """Take requests out of their files, delete the files that this empties, and save the manifest."""
        keys = set(keys)
        self.save()  # first: a changed manifest makes other processes index the files again, even if this is killed
        for name, removed in Counter(self.waiting[key][0] for key in keys).items():
            path = self.path / name
            if removed == self.counts[name]:
                path.unlink()
                self.manifest.files.remove(name)
            else:
                with replacing(path) as kept, path.open("rb") as lines:
                    kept.writelines(line for line in lines if line[_KEY].decode() not in keys)
        self._save_and_reindex()

    def split(self, name: str, size: int) -> str | None:
        """Keep the first `size` bytes of requests, or at least one, and move the rest to a new file.

        Returns the new file's name, or None if nothing had to move.
        """
        if self.sizes[name] <= size or self.counts[name] == 1:
            return None
        starts = sorted(offset for file, offset in self.waiting.values() if file == name)
        cut = max(starts[1], *(start for start in starts if start <= size))
        rest = self._new_file()
        # The old file is cut before the new one appears. A kill in between loses requests, which the next run writes
        # again. The other order could leave them in both files, to be paid for twice.
        with replacing(self.path / rest) as tail, (self.path / name).open("r+b") as file:
            file.seek(cut)
            shutil.copyfileobj(file, tail)
            file.truncate(cut)
        self._save_and_reindex()
        return rest

    def _save_and_reindex(self) -> None:
        self.save()
        self._manifest_version = None
        self._catch_up()

    def _has_room(self, name: str, line: bytes) -> bool:
        fits = self.counts[name] < MAX_REQUESTS and self.sizes[name] + len(line) <= MAX_BYTES
        return fits and name not in self.manifest.uploads and name not in self.manifest.held

    def _new_file(self) -> str:
        while True:
            self.manifest.last_number += 1
            name = f"requests-{self.manifest.last_number:04}.jsonl"
            if not (self.path / name).exists():
                self.manifest.files.append(name)
                self.save()
                return name

    def _catch_up(self) -> None:
        """Read what has been written since the last look: only the new lines, unless the manifest changed."""
        stat = self._manifest_path.stat()
        if self._manifest_version != (version := (stat.st_ino, stat.st_mtime_ns)):
            try:
                self.manifest = Manifest.model_validate_json(self._manifest_path.read_bytes())
            except ValidationError:
                raise InputError(
                    f"{self._manifest_path} is not a manifest that this version can read. Use another folder."
                ) from None
            self._manifest_version, self.waiting, self.counts, self.sizes = version, {}, Counter(), Counter()
        for name in self.manifest.files:
            path = self.path / name
            if path.exists() and path.stat().st_size > self.sizes[name]:
                self._index(path)

    def _index(self, path: Path) -> None:
        """Add the file's new lines to `waiting`, and cut off a last line that is incomplete."""
        with path.open("r+b") as file:
            file.seek(self.sizes[path.name])
            for line in file:
                if not line.endswith(b"\n"):  # its writer was killed
                    file.truncate(self.sizes[path.name])
                    break
                self.waiting[line[_KEY].decode()] = (path.name, self.sizes[path.name])
                self.sizes[path.name] += len(line)
                self.counts[path.name] += 1


class RequestFileModel(EndpointModel):
    """Answers from the cache, and writes each miss to the folder. It calls nothing."""

    def __init__(self, settings: Settings, path: Path) -> None:
        if not settings.cache:
            raise SettingsError("--requests takes its answers from the cache, so it cannot run with --no-cache.")
        super().__init__(Endpoint(settings), concurrency=1)
        self._folder = RequestFolder(path, self._endpoint)

    def _ask(self, shape: type[BaseModel], job: Job[Shape], stop: Stop) -> StoredAnswer:
        with self._folder.locked():
            failure = self._folder.manifest.failures.get(job.key)
            if failure and failure.too_long:
                raise PromptTooLongError(failure.reason)
            if failure and failure.attempts >= ATTEMPTS:
                raise AnswerError(f"A request failed twice. {failure.reason}")
            if job.key not in self._folder.waiting:
                self._folder.add(job.key, self._endpoint.file_request(job.prompt, shape))
        raise AnswerPendingError(f"Waiting for answers to the requests in {self._folder.path}.")

    def _on_invalid_stored(self, key: str, error: AnswerError) -> None:
        with self._folder.locked():
            self._folder.manifest.record(key, error)
            self._folder.save()
