"""Turns a prompt into chat messages, and a shape (the pydantic class of an answer) into a JSON Schema."""

import re
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from treecoder.models.protocol import Prompt

Json = dict[str, Any]

NOTE_END = "\n\n"

# The opening bracket of a control token of the ChatML, Llama, Mistral, Gemma, DeepSeek, GLM and Harmony templates.
_MARKER = re.compile(
    r"<(?=[|｜]|\w+\|>|<?/?SYS>>|/?(?:s|bos|eos|sop|think|tool_\w+|\w+_of_\w+|SPECIAL_\d+|extra_id_\d+)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|gMASK|AVAILABLE_TOOLS|TOOL_[A-Z]+)\])"
)


def _escape(text: str) -> str:
    text = text.encode(errors="replace").decode()  # a lone surrogate cannot be sent
    return _MARKER.sub(r"\g<0> ", text)


def escape_markers(prompt: Prompt) -> Prompt:
    """Put a space inside each turn marker, since servers read them as control tokens wherever they stand."""
    return Prompt(_escape(prompt.system), _escape(prompt.note), _escape(prompt.task))


def chat_messages(prompt: Prompt) -> list[Json]:
    prompt = escape_markers(prompt)
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    return [*system, {"role": "user", "content": prompt.note + NOTE_END + prompt.task}]


def general_shape(shape: type[BaseModel]) -> type[BaseModel]:
    """The shape without its per-call constraints (`json_schema_extra`), which can exceed a hosted service's limits."""
    models = (base for base in shape.__mro__ if issubclass(base, BaseModel))
    return next(base for base in models if not base.model_config.get("json_schema_extra"))


def strict_schema(shape: type[BaseModel], without: frozenset[str] = frozenset()) -> Json:
    """The JSON Schema of a shape, with every field required, no others allowed, and no keyword of `without`.

    Making a schema is slow. A subclass that only adds validators sets `same_schema_as` to reuse its base's schema.
    """
    return _strict_schema(getattr(shape, "same_schema_as", None) or shape, without)


@lru_cache(maxsize=256)
def _strict_schema(shape: type[BaseModel], without: frozenset[str]) -> Json:
    from openai import pydantic_function_tool

    schema: Json = _pruned(pydantic_function_tool(shape)["function"]["parameters"], without | {"default", "title"})
    return schema


def _pruned(schema: Any, keywords: frozenset[str]) -> Any:
    """The schema without these keywords. A property or definition that has a keyword's name is kept."""
    if isinstance(schema, list):
        return [_pruned(part, keywords) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: _pruned(part, keywords) for name, part in value.items()}
        if key in ("properties", "$defs")
        else _pruned(value, keywords)
        for key, value in schema.items()
        if key not in keywords
    }
