"""Ways to lay a note out that leave its meaning as it is."""

import html
import re
import textwrap
from collections.abc import Callable
from functools import partial


def flatten(text: str) -> str:
    return " ".join(text.split())


def wrap(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in text.split("\n"))


def as_html(text: str) -> str:
    marked = re.sub(r"(?m)^[A-Z][\w /]{1,40}:", r"<b>\g<0></b>", html.escape(text).replace(". ", ".&nbsp;"))
    return "".join(f"<p>{paragraph}</p>" for paragraph in marked.replace("\n", "<br>").split("<br><br>"))


LAYOUTS: dict[str, Callable[[str], str]] = {
    "as written": str,
    "one line": flatten,
    "spaces for line breaks": lambda text: text.replace("\n", " "),
    **{f"wrapped at {width}": partial(wrap, width=width) for width in (40, 72, 100)},
    "one line, wrapped at 80": lambda text: wrap(flatten(text), 80),
    "literal \\n": lambda text: text.replace("\n", "\\n"),
    "HTML": as_html,
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "Unicode hyphens": lambda text: text.replace("-", "\u2011"),
    "soft hyphens": partial(re.sub, r"([a-z]{4})(?=[a-z]{3})", "\\1\u00ad"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no space after full stops": partial(re.sub, r"\. +(?=[A-Z])", "."),
}
