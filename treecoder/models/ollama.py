"""Ollama's own chat route. Its OpenAI route cuts a long prompt silently, and cannot be told not to."""

from typing import Any

from pydantic import BaseModel, ValidationError

from treecoder.errors import ModelError
from treecoder.models.replies import OLLAMA_FINGERPRINT, Completion
from treecoder.models.shapes import Json

CLOUD_HOST = "ollama.com"


def is_cloud(name: str) -> bool:
    """Whether Ollama forwards a model of this name to its hosted service."""
    _, colon, tag = name.lower().rpartition(":")
    return tag.endswith("-cloud") or (bool(colon) and tag.strip() == "cloud")


class _Tag(BaseModel):
    name: str
    remote_host: str = ""


class _Tags(BaseModel):
    models: list[_Tag]


def is_ollama(tags: bytes, name: str) -> bool:
    """Whether `tags`, the reply to /api/tags, is Ollama's. Raises if `name` is a cloud model under another name."""
    try:
        models = _Tags.model_validate_json(tags).models
    except ValidationError:
        return False
    for model in models:
        if model.remote_host and _bare_name(model.name) == _bare_name(name):
            raise ModelError(
                f"Ollama would forward the notes for {name} to {model.remote_host}, so none was sent. "
                "Use a local model, or name that one with its :cloud or -cloud ending."
            )
    return True


def _bare_name(name: str) -> str:
    return name.lower().removesuffix(":local").removesuffix(":latest").rpartition("/")[2]


def chat_request(body: Json, context: int | None) -> Json:
    """An OpenAI request in Ollama's form, with silent cutting of the prompt and shifting of the context turned off."""
    options = {"temperature": body.get("temperature"), "num_predict": body.get("max_tokens"), "num_ctx": context}
    effort = body.get("reasoning_effort")
    return {
        "model": body["model"],
        "messages": body["messages"],
        "format": body["response_format"]["json_schema"]["schema"],
        "stream": False,
        "truncate": False,
        "shift": False,
        "options": {name: value for name, value in options.items() if value is not None},
        **({"think": effort != "none" and effort} if effort else {}),
    }


class _Chat(BaseModel):
    message: Any
    done_reason: str | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0


def chat_completion(reply: bytes) -> Completion:
    """Ollama's reply as an OpenAI completion."""
    try:
        chat = _Chat.model_validate_json(reply)
    except ValidationError:
        return Completion.parse(reply)
    return Completion.parse(
        {
            "choices": [{"message": chat.message, "finish_reason": chat.done_reason}],
            "usage": {"prompt_tokens": chat.prompt_eval_count, "completion_tokens": chat.eval_count},
            "system_fingerprint": OLLAMA_FINGERPRINT,
        }
    )
