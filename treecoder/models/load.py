"""Picks a back end from the `model` setting, and imports only that one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from treecoder.errors import SettingsError, needs_extra
from treecoder.models.protocol import Model
from treecoder.settings import Settings

_lent: ContextVar[Model | None] = ContextVar("lent", default=None)


@contextmanager
def lending(model: Model | None) -> Iterator[None]:
    """A coder that is made within takes this model, and does not load its own."""
    token = _lent.set(model)
    try:
        yield
    finally:
        _lent.reset(token)


def load_model(settings: Settings) -> Model:
    if lent := _lent.get():
        return lent
    if settings.cap_dollars is not None and None in (settings.price_input, settings.price_output):
        raise SettingsError("--cap-dollars needs --price-input and --price-output, in dollars a million tokens.")
    if isinstance(settings.model, str) and settings.model.startswith("openai:"):
        if settings.requests is not None:
            from treecoder.models.request_files import RequestFileModel

            return RequestFileModel(settings, settings.requests)
        from treecoder.models.remote import RemoteModel

        return RemoteModel(settings)
    if isinstance(settings.model, str) and not settings.model.lower().endswith(".gguf"):
        raise SettingsError(
            f"Unknown model {settings.model!r}. Use builtin, openai:NAME, PATH.gguf or hf:REPO/FILE.gguf."
        )
    if settings.requests is not None or settings.base_url is not None:
        raise SettingsError("That model runs in this process: --requests and --base-url need --model openai:NAME.")
    if callable(settings.model):
        from treecoder.models.function import FunctionModel

        return FunctionModel(settings, settings.model)
    with needs_extra("gguf"):
        from treecoder.models.gguf import GgufModel

    return GgufModel(settings)
