"""CMS's files for the other code systems, kept as published. Each part is added and versioned by itself."""

from pathlib import Path

from treecoder.storage import home, replacing


def store_table(part: str, version: str, content: bytes) -> None:
    """It takes the place of an earlier file of that version, as an April update does."""
    with replacing(home("tables", "v1", part) / version) as file:
        file.write(content)


def added_tables() -> dict[str, dict[str, Path]]:
    """Each part's files by version, the newest last."""
    return {
        folder.name: {path.name: path for path in sorted(folder.glob("[0-9]*"))}
        for folder in sorted(home("tables", "v1").iterdir())
        if folder.is_dir()
    }


def added_table(part: str, version: str | None = None) -> Path | None:
    """That version of a part, or else the newest."""
    versions = added_tables().get(part, {})
    return versions.get(version or "") or next(reversed(versions.values()), None)
