"""The form of request that each kind of OpenAI-compatible server accepts. Cache keys do not depend on the dialect."""

import hashlib
import json
import re
from dataclasses import dataclass, replace

from pydantic import BaseModel

from treecoder.models.ollama import CLOUD_HOST
from treecoder.models.protocol import Prompt
from treecoder.models.shapes import NOTE_END, Json, chat_messages, escape_markers, general_shape, strict_schema

_LENGTHS = frozenset({"minLength", "maxLength"})
_BOUNDS = _LENGTHS | {"pattern", "format", "minItems", "maxItems", "multipleOf"}
_BOUNDS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens")
# An error that names the field `store`. One that shows `store: false` is only repeating the request.
_STORE_REFUSED = re.compile(r"""(^|["'`]|(argument|parameter|field|supplied):? )store\b(?!\W{1,4}[Ff]alse)""")


@dataclass(frozen=True)
class Dialect:
    open_models: bool = False
    """The server compiles a schema of any size into a grammar. Other servers get the schema of `general_shape`."""
    unsupported: frozenset[str] = _LENGTHS
    """Keywords to leave out of the schema."""
    enforces_schema: bool = True
    """If not, the schema is also written into the prompt."""
    takes_store: bool = True
    """Whether the server accepts `store: false`, which asks it not to keep the request."""
    cache_hints: bool = False
    """Whether to send OpenAI's fields for prompt caching."""
    output_limit: str = "max_tokens"
    """The name of the field that limits the answer's length."""
    ollama_route: bool = False
    """Whether to use Ollama's own /api/chat."""

    def schema(self, shape: type[BaseModel]) -> Json:
        return strict_schema(shape if self.open_models else general_shape(shape), self.unsupported)

    def request(self, name: str, options: Json, prompt: Prompt, shape: type[BaseModel]) -> Json:
        if not self.enforces_schema:
            prompt = replace(prompt, system=f"{prompt.system}\n\n{schema_in_words(shape)}".lstrip())
        body = {
            "model": name,
            "messages": chat_messages(prompt),
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": self.schema(shape)},
            },
            **({"store": False} if self.takes_store else {}),
            **{self.output_limit if field in _OUTPUT_LIMITS else field: value for field, value in options.items()},
        }
        return _with_cache_hints(body, prompt) if self.cache_hints else body

    def after_refusal(self, message: str) -> "Dialect":
        """This dialect without the optional field that a server's error names, or unchanged if it names none."""
        if self.cache_hints and "prompt_cache" in message:
            return replace(self, cache_hints=False)
        if self.takes_store and _STORE_REFUSED.search(message):
            return replace(self, takes_store=False)
        if self.output_limit == "max_tokens" and all(name in message for name in _OUTPUT_LIMITS):
            return replace(self, output_limit="max_completion_tokens")
        return self


OPENAI = Dialect(cache_hints=True, output_limit="max_completion_tokens")
AZURE = replace(OPENAI, unsupported=_BOUNDS)
GEMINI = Dialect(takes_store=False)
UNENFORCED = Dialect(enforces_schema=False)
GATEWAY = Dialect()
LLAMA_CPP = Dialect(open_models=True, unsupported=frozenset())
OLLAMA = replace(LLAMA_CPP, ollama_route=True)
# vLLM is sent no string lengths: with them, its grammar forbids escapes and allows raw tabs.
VLLM = Dialect(open_models=True)

_BY_DOMAIN = {
    ".api.openai.com": OPENAI,
    **dict.fromkeys((".azure.com", ".azure.us", ".azure.cn", ".azure-api.net"), AZURE),
    ".googleapis.com": GEMINI,
    ".anthropic.com": UNENFORCED,
    f".{CLOUD_HOST}": UNENFORCED,
}
_BY_OWNER = {"llamacpp": LLAMA_CPP, "vllm": VLLM, "sglang": VLLM}


def of_host(host: str) -> Dialect | None:
    """The dialect of a hosted service."""
    return next((dialect for domain, dialect in _BY_DOMAIN.items() if f".{host}".endswith(domain)), None)


def of_models(listing: bytes) -> Dialect | None:
    """The dialect of a server that names itself as the owner in its reply to /models."""
    owners = set(re.findall(r'"owned_by"\s*:\s*"([^"]*)"', listing.decode(errors="replace")))
    return _BY_OWNER.get(owners.pop()) if len(owners) == 1 else None  # a gateway lists several


def schema_in_words(shape: type[BaseModel]) -> str:
    return f"Reply with one JSON object that fits this schema: {json.dumps(strict_schema(general_shape(shape)))}"


def _with_cache_hints(body: Json, prompt: Prompt) -> Json:
    """Mark the end of the note as the prefix to cache.

    Otherwise OpenAI's newer models cache each whole prompt, at a surcharge, and no later prompt matches it.
    """
    prompt = escape_markers(prompt)
    explicit = {"mode": "explicit"}
    parts = [
        {"type": "text", "text": prompt.note + NOTE_END, "prompt_cache_breakpoint": explicit},
        {"type": "text", "text": prompt.task},
    ]
    return body | {
        "messages": [*body["messages"][:-1], {"role": "user", "content": parts}],
        "prompt_cache_options": explicit,
        "prompt_cache_key": hashlib.sha256((prompt.system + prompt.note).encode()).hexdigest()[:32],
    }
