"""Settings kept in a TOML file."""

from pathlib import Path
from typing import Any, get_args

from treecoder.corpus import read_text
from treecoder.errors import SettingsError
from treecoder.settings import Settings, choices


def read_settings(path: Path | str) -> dict[str, Any]:
    """Keywords for `Coder`. A key is spelt as the keyword or as the flag, and a path starts at the file's folder."""
    return settings_in(read_toml(Path(path)), Path(path))


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'{path} is not TOML, with lines such as profile = "outpatient": {error}.') from None


def settings_in(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """The keywords in a table that was read from the file at `path`."""
    settings = {key.lower().replace("-", "_"): value for key, value in table.items()}
    for name, value in settings.items():
        if name not in Settings.model_fields:
            raise SettingsError(f"{path}: there is no setting called {name}. `treecoder code --help` lists them.")
        if isinstance(value, str) and _is_path(name, value):
            settings[name] = str(path.parent / Path(value).expanduser())
        elif isinstance(value, str) and choices(name):
            settings[name] = value.lower()
    return settings


def _is_path(name: str, value: str) -> bool:
    if name == "model":
        return value.lower().endswith(".gguf") and not value.startswith(("hf:", "openai:"))
    return Path in get_args(Settings.model_fields[name].annotation)
