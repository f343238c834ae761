"""Loads and renders the prompt templates."""

import hashlib
import re
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from treecoder.corpus import read_text
from treecoder.errors import TemplateError
from treecoder.models.protocol import Prompt
from treecoder.settings import Settings

_NOTE_TAG = re.compile(r"<(?=/?note\b)", re.IGNORECASE)


class Option(NamedTuple):
    title: str
    depth: int
    billable: bool
    code: str


class Item(NamedTuple):
    """A mention with the words around it and its options, as a template sees it."""

    name: str
    before: str
    quote: str
    after: str
    options: list[Option]
    code: str
    """The code that the model first gave, if it named this condition."""


_SAMPLE_NOTE = "Has gout."
_SAMPLE_ITEM = Item("Gout", "Has ", "gout", ".", [Option("Gout", 0, False, "M10")], "M10")
_SAMPLES: list[tuple[str, dict[str, Any]]] = [
    ("name", {}),
    ("direct", {}),
    ("choose", {"options": ["Gout"], "siblings": True}),
    ("choose", {"options": ["Gout"], "siblings": False}),
    ("pick", {"items": [_SAMPLE_ITEM], "accepted": _SAMPLE_ITEM.options}),
    ("translate", {"items": [_SAMPLE_ITEM]}),
    ("weigh", {"item": _SAMPLE_ITEM}),
    ("weigh", {"item": None}),
]
"""Each template is rendered with these at the start, so that a broken one is found before the first note."""


def _as_text(value: object) -> str:
    """Break any `<note>` tag in a value, which could end the note early. `models.shapes` escapes turn markers."""
    return _NOTE_TAG.sub("< ", str(value))


class Templates:
    """The shipped templates of one model family, with the user's in place of those of the same name."""

    def __init__(self, family: str, settings: Settings) -> None:
        self.exact = family == "llama"
        """Whether each call gets its own exact schema. Servers for open models can cache the note regardless."""
        sources = _shipped("common") | _shipped(family)
        if settings.prompts:
            own = {path.name: read_text(path) for path in sorted(settings.prompts.glob("*.jinja"))}
            if not own.keys() & sources.keys():
                raise TemplateError(f"{settings.prompts} holds none of the templates: {', '.join(sorted(sources))}.")
            sources |= own
        self._names = set(sources)
        examples = read_text(settings.examples).strip() if settings.examples else ""
        self.fingerprint = hashlib.sha256(repr((sorted(sources.items()), examples)).encode()).hexdigest()[:8]
        # Only the user's templates run in the sandbox, which is several times slower over a list of options.
        environment = ImmutableSandboxedEnvironment if settings.prompts else jinja2.Environment
        self._environment = environment(
            loader=jinja2.DictLoader(sources), undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=_as_text
        )
        # A user's own strategy gets the prompts of `guided`.
        strategy = settings.strategy if isinstance(settings.strategy, str) else "guided"
        self._environment.globals.update(profile=settings.profile, strategy=strategy, examples=examples)
        self._systems = {is_procedures: self._render("system", is_procedures) for is_procedures in (False, True)}
        for (name, values), is_procedures in product(_SAMPLES, {False, settings.procedures}):
            if _SAMPLE_NOTE not in self.prompt(_SAMPLE_NOTE, name, is_procedures, **values).note:
                raise TemplateError("The template note.jinja must show {{ note }}.")

    def prompt(self, note: str, task: str, is_procedures: bool = False, **values: Any) -> Prompt:
        shown = self._render("note", is_procedures, note=note)
        return Prompt(self._systems[is_procedures], shown, self._render(task, is_procedures, **values))

    def _render(self, name: str, is_procedures: bool, **values: Any) -> str:
        if is_procedures and f"procedures-{name}.jinja" in self._names:
            name = f"procedures-{name}"
        try:
            return self._environment.get_template(f"{name}.jinja").render(values).strip()
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(
                f"The template {error.name} is broken at line {error.lineno}: {error.message}"
            ) from None
        except Exception as error:  # a template is a program, and can raise anything
            raise TemplateError(f"The template {name}.jinja is broken: {type(error).__name__}: {error}") from None


def copy_templates(folder: Path, family: str | None = None) -> list[str]:
    """Copy the common templates, and a family's own if it is named, into a folder. Returns their names."""
    sources = _shipped("common") | (_shipped(family) if family else {})
    if taken := sorted(name for name in sources if (folder / name).exists()):
        raise TemplateError(f"{folder} already has {taken[0]}, which may hold your edits. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        (folder / name).write_text(source, "utf-8", newline="")
    return list(sources)


def _shipped(folder: str) -> dict[str, str]:
    return {file.name: file.read_text("utf-8") for file in files("treecoder_prompts").joinpath(folder).iterdir()}
