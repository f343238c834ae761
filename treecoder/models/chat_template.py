"""What a GGUF file's chat template puts around a prompt, up to the place where the answer begins."""

import re
from datetime import date
from typing import Any, NamedTuple

import jinja2
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from treecoder.errors import ModelError
from treecoder.models.shapes import NOTE_END
from treecoder.models.thoughts import CLOSERS, last_mark

_SYSTEM, _USER, _ANSWER = "\ue000", "\ue001", "\ue002"  # stand-ins that no template contains
_FIXED_DAY = date(2026, 1, 1)
_TO_THE_ANSWER = {"<think>": "\n</think>\n\n", "<|start|>assistant": "<|channel|>final<|message|>"}
"""For a template that ends in one of these openings, the text that skips the thought and starts the answer."""


class Frame(NamedTuple):
    opening: str
    """Before the system text."""
    middle: str
    """Before the user's text."""
    ending: str
    """After the user's text."""
    ending_in_key: bool = False
    """Whether `_out_of_thought` changed the ending. Only then is the ending part of the cache key."""


def chat_frame(template: str, bos: str, eos: str) -> Frame:
    """Render the template around stand-ins. If it has no system role, the system text opens the user's turn."""
    for turns in ({"system": _SYSTEM, "user": _USER}, {"user": _SYSTEM + NOTE_END + _USER}):
        text = _rendered(template, bos, eos, turns, asking=True)
        if match := re.fullmatch(f"(.*){_SYSTEM}(.*){_USER}(.+)", text, re.DOTALL):
            opening, middle, ending = match.groups()
            for start, rest in _TO_THE_ANSWER.items():
                if ending.rstrip().endswith(start):
                    return Frame(opening, middle, ending + rest)
            answered = _rendered(template, bos, eos, turns | {"assistant": _ANSWER}, asking=False)
            closed = _out_of_thought(ending, answered.partition(_USER)[2].rpartition(_ANSWER)[0])
            return Frame(opening, middle, closed, closed != ending)
    raise ModelError("This GGUF file has no usable chat template. Pick an instruction-tuned model.")


def _out_of_thought(ending: str, before_an_answer: str) -> str:
    """The ending with any open thought closed, since some templates open one even with thinking turned off.

    `before_an_answer` is what the template writes between the user's text and a finished answer.
    """
    if mark := last_mark(ending):
        return ending + CLOSERS.get(mark, "")
    # If the two differ, the ending may open a thought with a mark that `CLOSERS` lacks.
    if before_an_answer and not last_mark(before_an_answer) and before_an_answer.split() != ending.split():
        return before_an_answer
    return ending


def _rendered(template: str, bos: str, eos: str, turns: dict[str, str], asking: bool) -> str:
    try:
        formatter: Any = Jinja2ChatFormatter(template, eos_token=eos, bos_token=bos, add_generation_prompt=asking)
        formatter.strftime_now = _FIXED_DAY.strftime  # today's date would change the answers from day to day
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        return str(formatter(messages=messages, enable_thinking=False).prompt)
    except (jinja2.TemplateError, ValueError, TypeError):
        return ""
