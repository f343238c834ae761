"""Turns a chat completion, live or from a batch, into an answer or a typed error.

A server's error message can repeat the prompt. So it is used to classify the error, and is shown to the user only if
the request held no note.
"""

import json
import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from treecoder.errors import AnswerError, ModelError, PromptTooLongError, TreecoderError
from treecoder.models.base import InvalidAnswerError
from treecoder.models.cache import StoredAnswer
from treecoder.models.shapes import Json
from treecoder.models.spending import Spending
from treecoder.models.thoughts import answer_in
from treecoder.result import Usage

OLLAMA_FINGERPRINT = "fp_ollama"

_NO_MONEY = {
    "insufficient_quota",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "project_spend_limit_exceeded",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
_FILTERED = {"content_filter", "content_policy_violation", "invalid_prompt"}
_TOO_LONG_CODES = {"context_length_exceeded", "exceed_context_size_error", "string_above_max_length"}
_TOO_LONG = re.compile(
    r"context (length|size|window)|maximum model length|(prompt|input) is too long|input token count", re.IGNORECASE
)
_UNSUPPORTED = "Use a model and server with structured output (json_schema)"
_CURES = {
    "temperature": "Leave out --temperature",
    "reasoning_effort": "Change or leave out --reasoning-effort",
    "max_completion_tokens": "Lower or leave out --max-output-tokens",
    "max_tokens": "Lower or leave out --max-output-tokens",
    "response_format": _UNSUPPORTED,
    "json_schema": _UNSUPPORTED,
}
_FIELD = re.compile("|".join(name for name in _CURES if "_" in name))  # not "temperature", which a quoted note may hold

# A lower bound on a prompt's tokens: tokenizers do not join words, numbers and punctuation into one token.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]+")
_FEWEST_TOKENS_PER_PIECE = 0.8
_SMALLEST_CUT = 256  # half the smallest context; a lower count of tokens is a placeholder, not a cut
_CONTEXT_STEP = 1024  # Ollama may also cut a prompt to exactly its context, which is a multiple of this


class ServerError(AnswerError):
    """The server gave an error, or something other than a completion."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said
        """The server's own words, which may quote the note."""


class RefusedError(ServerError):
    """Asking again would not help."""


class TemporaryError(ServerError):
    """The server is busy or briefly broken."""

    retry_after: float | None = None


class CutOffError(AnswerError):
    def __init__(self, tokens: Spending) -> None:
        super().__init__("The model's answer was cut off. Raise --max-output-tokens or the server's context.")
        self.tokens = tokens


_Count = Annotated[int, BeforeValidator(lambda count: count or 0)]


class _PromptTokens(BaseModel):
    cached_tokens: _Count = 0
    cache_write_tokens: _Count = 0


class _Tokens(BaseModel):
    prompt_tokens: _Count = 0
    completion_tokens: _Count = 0
    total_tokens: _Count = 0
    prompt_tokens_details: _PromptTokens | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    thought: Any = Field(default=None, validation_alias=AliasChoices("reasoning", "reasoning_content", "thinking"))


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class Completion(BaseModel):
    choices: list[_Choice]
    usage: _Tokens | None = None
    system_fingerprint: Any = None

    @classmethod
    def parse(cls, reply: object) -> "Completion":
        try:
            return cls.model_validate_json(reply) if isinstance(reply, bytes) else cls.model_validate(reply)
        except ValidationError:
            said = reply.decode(errors="replace") if isinstance(reply, bytes) else ""
            raise ServerError("The server's reply was not a chat completion.", said) from None

    @property
    def tokens(self) -> Spending:
        usage = self.usage or _Tokens()
        details = usage.prompt_tokens_details or _PromptTokens()
        written = max(usage.completion_tokens, usage.total_tokens - usage.prompt_tokens)  # Gemini's total has thoughts
        return Spending(input_tokens=usage.prompt_tokens, output_tokens=written, **dict(details))

    @property
    def words(self) -> str:
        return "".join(choice.message.refusal or choice.message.content or "" for choice in self.choices)

    @property
    def characters(self) -> int:
        """How much the model wrote, thoughts included."""
        return len(self.words) + sum(len(str(choice.message.thought or "")) for choice in self.choices)

    def answer(self, prompt: str) -> StoredAnswer:
        """The answer's text, not yet validated. Raises if it was refused or cut off, or if the server cut `prompt`."""
        tokens = self.tokens
        if self._was_cut(prompt, tokens.input_tokens):
            raise PromptTooLongError(
                f"The server cut the prompt to {tokens.input_tokens} tokens. "
                "Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or give its size with --context."
            )
        choice = self.choices[0] if self.choices else _Choice()
        if choice.finish_reason == "content_filter":
            raise AnswerError("The server's content filter blocked the answer.")
        if choice.message.refusal:
            raise AnswerError("The model refused to answer.")
        if choice.finish_reason == "length":
            raise CutOffError(tokens)
        if not choice.message.content:
            raise AnswerError("The model's answer was empty.")
        usage = Usage(calls=1, input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens)
        return StoredAnswer(text=answer_in(choice.message.content), usage=usage)

    def _was_cut(self, prompt: str, input_tokens: int) -> bool:
        """Some servers silently cut a long prompt. It shows only in their count of its tokens."""
        fills_context = self.system_fingerprint == OLLAMA_FINGERPRINT and input_tokens % _CONTEXT_STEP == 0
        fewest = _FEWEST_TOKENS_PER_PIECE * len(_PIECE.findall(prompt))
        return input_tokens >= _SMALLEST_CUT and (fills_context or input_tokens < fewest)


def check_schema(answer: StoredAnswer, schema: Json) -> None:
    from jsonschema import Draft202012Validator

    try:
        valid = Draft202012Validator(schema).is_valid(json.loads(answer.text))
    except (ValueError, RecursionError):
        valid = False
    if not valid:
        raise InvalidAnswerError


def error_fields(reply: Any) -> Json:
    """The innermost error object, which servers wrap to different depths."""
    while (isinstance(reply, dict) and reply.get("error")) or (isinstance(reply, list) and reply):
        reply = reply[0] if isinstance(reply, list) else reply["error"]
    return reply if isinstance(reply, dict) else {"message": reply}


def failure(status: int, reply: Any) -> TreecoderError:
    """The typed error for an HTTP error. Its class says whether to stop the run, fail the note, split it or retry."""
    fields = error_fields(reply)
    labels = {str(fields.get("code")), str(fields.get("type"))}
    message, param = str(fields.get("message")), str(fields.get("param"))
    said = str(fields.get("message", fields) or "")
    if status == 402 or labels & _NO_MONEY:
        return ModelError("The account has no credit left, or is at its spending limit. Add credit or raise the limit.")
    if status == 401:
        return ModelError("The server refused the key (HTTP 401). Set OPENAI_API_KEY to a key for this server.")
    if status in (404, 405) or "model_not_found" in labels:
        return ModelError(
            "The server does not have this model. Check the name after `openai:`, and that --base-url ends in /v1."
        )
    if status == 403:
        return ModelError("The server denied access (HTTP 403). Check the key's permissions for this model.")
    if 300 <= status < 400:
        return ModelError("The server redirects to another address. If you trust that one, pass it as --base-url.")
    if labels & _FILTERED:
        return RefusedError("The server's content filter blocked the note.")
    if status == 429 and message.startswith("Request too large"):
        return PromptTooLongError("The prompt is larger than the account's limit on tokens a minute.")
    if status == 413 or labels & _TOO_LONG_CODES or (status in (400, 422) and _TOO_LONG.search(message)):
        return PromptTooLongError("The prompt does not fit the model's context.")
    if status in (408, 409, 429) or status >= 500:
        return TemporaryError(
            f"The server kept failing (HTTP {status}). Run again later, or lower --concurrency.", said
        )
    if field := param if param in _CURES else next(iter(_FIELD.findall(message)), None):
        return ModelError(f"The server refused the request's `{field}`. {_CURES[field]}.")
    return RefusedError(f"The server refused the request (HTTP {status}).", said)
