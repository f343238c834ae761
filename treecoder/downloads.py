"""Files from huggingface.co, kept as plain files under TREECODER_HOME so that a copy of that folder works offline."""

import hashlib
from pathlib import Path

from treecoder.errors import SetupError
from treecoder.storage import home
from treecoder.terminal import say


def download(repository: str, file: str, cure: str, revision: str | None = None, sha256: str | None = None) -> Path:
    """The file's local path. The network is used only if the file is missing, or does not have the digest `sha256`.

    `cure` is the sentence that tells the user what to do if the download fails.
    """
    folder = home("models") / repository.replace("/", "--")
    if _is_damaged(folder / file, sha256):
        say(f"{folder / file} is damaged, and is downloaded again.")
        (folder / file).unlink(missing_ok=True)
    if not (folder / file).is_file():
        from huggingface_hub import hf_hub_download

        say(f"Downloading {repository}/{file} from huggingface.co (once).")
        try:
            hf_hub_download(repository, file, revision=revision, local_dir=folder)
        except Exception as error:  # the hub's client has no one type for "cannot be reached"
            raise SetupError(f"Cannot download {repository}/{file} ({type(error).__name__}). {cure}") from error
        if _is_damaged(folder / file, sha256):
            raise SetupError(f"The download of {repository}/{file} is damaged. {cure}")
    return folder / file


def _is_damaged(path: Path, sha256: str | None) -> bool:
    if not (sha256 and path.is_file()):
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() != sha256
