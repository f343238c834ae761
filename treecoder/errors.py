"""Every error that treecoder raises on purpose. A message is one line, names the cure and quotes no note."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treecoder.result import Usage


class TreecoderError(Exception):
    """Base of all the others."""


class InputError(TreecoderError, ValueError):
    """A note, file or code cannot be used as given."""


class SettingsError(TreecoderError, ValueError):
    """A setting is unknown, out of range or at odds with another."""


class SetupError(TreecoderError):
    """An extra, a download or a release is missing from this machine, or something stored here is damaged."""


class TemplateError(TreecoderError):
    """A prompt template is missing or broken."""


class ModelError(TreecoderError):
    """The model can answer no note at all (wrong key, corrupt file), so the run stops."""


class AnswerError(TreecoderError):
    """An answer was refused, cut off or unreadable. It fails one note, which is reported as incomplete."""

    usage: "Usage | None" = None
    """What the note had cost by then."""


class AnswerPendingError(AnswerError):
    """The request was written to a request file and has no answer yet."""


class PromptTooLongError(AnswerError):
    """The prompt does not fit the model's context, so the note must be split."""


class SpendingCapError(TreecoderError):
    """The run has spent what it was allowed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that says how to install the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f'{error.name} is not installed. In treecoder\'s folder, run pip install ".[{extra}]". '
            f'Or, with the URL of its wheel or repository, pip install "treecoder[{extra}] @ URL".'
        ) from error
