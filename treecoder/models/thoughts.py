"""Finds the JSON answer in a reply that may also hold a reasoning model's thought."""

import json
import re
from contextlib import suppress

CLOSERS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
"""For each mark that opens a thought, the mark that closes it."""
_MARK = re.compile("|".join(map(re.escape, [*CLOSERS, *CLOSERS.values()])))
_FENCED = re.compile(r"```(?:json)?\s*(?=\{)", re.IGNORECASE)


def last_mark(text: str) -> str:
    """The last mark that opens or closes a thought, if there is one."""
    return ["", *_MARK.findall(text)][-1]


def answer_in(reply: str) -> str:
    """The JSON object in a reply, without any thought, code fence or sentence around it.

    An object inside a thought, or one of several, is not taken. If there is no object, the reply is returned as it is.
    """
    candidates = [reply]
    if last_mark(reply) not in CLOSERS:
        said = _MARK.split(reply)[-1]
        if len(fenced := _FENCED.split(said)) == 2:
            candidates.append(fenced[1].rpartition("```")[0])
        candidates.append(said[said.find("{") : said.rfind("}") + 1])
    for candidate in candidates:
        with suppress(ValueError, RecursionError):  # not strict, since some grammars let a raw tab into a string
            return json.dumps(json.loads(candidate, strict=False))
    return reply
