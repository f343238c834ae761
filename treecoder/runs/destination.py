"""Where a run's notes go, and whether MIMIC's may go there."""

import logging

from treecoder.errors import SettingsError
from treecoder.settings import Settings


def check_destination(settings: Settings, is_mimic: bool, allow_remote: bool) -> str | None:
    """The host that the notes would go to, or None if there is none. Raises if MIMIC's notes may not go there."""
    if callable(settings.model) and is_mimic and not allow_remote:
        raise SettingsError(
            "These notes are from MIMIC, whose data agreement restricts where a function may send them. "
            "Pass allow_remote=True if yours is local, or if your agreement covers it."
        )
    if callable(settings.model) or not settings.model.startswith("openai:"):
        return None
    from treecoder.models.endpoint import Endpoint, is_loopback

    host = Endpoint(settings).destination
    if is_mimic and not allow_remote and not is_loopback(host):
        raise SettingsError(
            f"These notes are from MIMIC, whose data agreement restricts sending them to a service such as {host}. "
            "Use a local model, or pass --allow-remote if your agreement covers that host."
        )
    return host


def announce(host: str) -> None:
    """A warning, so that it reaches standard error in a program that has not set up logging."""
    logging.getLogger("treecoder").warning("Sending notes to %s.", host)
