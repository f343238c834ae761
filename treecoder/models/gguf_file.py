"""Finds or downloads a GGUF file, and names it by its content."""

import hashlib
import re
from pathlib import Path

from treecoder.downloads import download
from treecoder.errors import ModelError, SettingsError
from treecoder.storage import home, replacing

_FIRST_PART = re.compile(r"(.*)-00001-of-(\d{5})\.gguf")


def locate(model: str) -> list[Path]:
    """The model's file, or each of its parts if it is split."""
    split = _FIRST_PART.fullmatch(model)
    names = [f"{split[1]}-{part + 1:05}-of-{split[2]}.gguf" for part in range(int(split[2]))] if split else [model]
    paths = [_download(name) if name.startswith("hf:") else Path(name).expanduser() for name in names or [model]]
    for path in paths:
        if not path.is_file():
            raise ModelError(f"There is no file {path}. Give a GGUF file's path, or hf:OWNER/REPO/FILE.gguf.")
    return paths


def _download(name: str) -> Path:
    parts = name.removeprefix("hf:").split("/", 2)
    if len(parts) < 3:
        raise SettingsError(f"{name} must have the form hf:OWNER/REPO/FILE.gguf.")
    owner, repository, file = parts
    return download(f"{owner}/{repository}", file, "Check the name and the network, or give the file's path.")


def content_hash(path: Path) -> str:
    """The file's SHA-256. It is remembered on disk, so the file is read again only after it has changed."""
    stat = path.stat()
    identity = f"{path.resolve()} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    memo = home("gguf-sha256") / hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    if not memo.exists():
        with path.open("rb") as file, replacing(memo) as out:
            out.write(hashlib.file_digest(file, "sha256").hexdigest().encode())
    return memo.read_text()
