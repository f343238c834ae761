"""Stores CMS's files for ICD-10-PCS and ICD-9-CM as published. Each part has its own folder, with a file a version."""

from pathlib import Path

from treecoder.storage import home, replacing


def store_table(part: str, version: str, content: bytes) -> None:
    """Store one part. It replaces an earlier file of the same version, as an April update should."""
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
