"""The words that say what a result was made with. A run resumes only under the same ones."""

import re
from hashlib import sha256

from treecoder import __version__
from treecoder.fingerprints import fingerprint
from treecoder.questions import Judge
from treecoder.settings import Settings
from treecoder.wordlists import digest

_NO_EFFECT = re.compile(r"concurrency|cache|timeout|requests|cap_.*|price_.*")
_NAMED_BY_CONTENT = {"model", "strategy", "judge", "base_url", "release", "fitted", "prompts", "examples"}
_TABLES = (
    "text/*.txt",
    "ontology/*tables/*.txt",
    "lexicon/procedures/*.txt",
    "translation/*.txt",
    "candidates/wording.json",
    "guidelines/onset.json",
)


def signature(settings: Settings, release: str, judge: Judge, threshold: float, sources: str, added: list[str]) -> str:
    """A new setting counts unless it is listed above. Files are named by their content, and URLs lose any query.

    `sources` names `builtin`'s lists and weights, and `added` any mappings or groupers in use.
    """
    chosen = settings.model_dump(exclude_defaults=True, exclude=_NAMED_BY_CONTENT)
    strategy = settings.strategy if isinstance(settings.strategy, str) else fingerprint(settings.strategy)
    always = {"strategy": strategy, "profile": settings.profile, "threshold": threshold}
    tables = sha256(f"{sources} {digest(*_TABLES)}".encode()).hexdigest()[:12]
    words = [
        f"treecoder={__version__} release={release}",
        f"model={re.sub(r'[?#][^ ]*', '', fingerprint(judge))} tables={tables}",
        *added,
        *(f"{name}={value}" for name, value in (always | chosen).items() if not _NO_EFFECT.fullmatch(name)),
    ]
    return " ".join(dict.fromkeys(" ".join(words).split()))
