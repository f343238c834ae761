"""`code_note`: one call for one note. It keeps the last few coders, so that their models load only once."""

from collections.abc import Iterable
from datetime import date as Day
from pathlib import Path
from threading import Lock
from typing import Any, Unpack
from zlib import crc32

from treecoder.coder import Coder
from treecoder.corpus.reading import check_note
from treecoder.fingerprints import fingerprint
from treecoder.questions import Judge
from treecoder.result import Result
from treecoder.settings import Keywords, checked_settings

_loading = Lock()
_shared: dict[object, Coder] = {}
_MOST_SHARED = 4


def code_note(
    text: str | None = None,
    *,
    documents: Iterable[Any] | None = None,
    age: float | str | None = None,
    sex: str | None = None,
    date: Day | str | None = None,
    allow_remote: bool = False,
    **settings: Unpack[Keywords],
) -> Result:
    """Code one note. It takes `Coder`'s keywords, and loads the models again only when they or their files change."""
    if documents is None:
        check_note(text)
    key = repr(sorted((name, _identity(name, value)) for name, value in checked_settings(settings).given.items()))
    with _loading:
        coder = _shared[key] = _shared.pop(key) if key in _shared else Coder(**settings)
        if len(_shared) > _MOST_SHARED:
            del _shared[next(iter(_shared))]
    return coder.code(text, documents=documents, age=age, sex=sex, date=date, allow_remote=allow_remote)


def _identity(name: str, value: object) -> object:
    """A file goes by its content. A user's object goes by its `id` too, since a kept coder holds on to it."""
    if isinstance(value, Path) and name != "requests":
        path = value.expanduser()
        files = sorted(path.glob("*.jinja")) if path.is_dir() else [path]
        return [(str(file), crc32(file.read_bytes())) for file in files if file.is_file()] or str(path)
    return (id(value), fingerprint(value)) if callable(value) or isinstance(value, Judge) else value
