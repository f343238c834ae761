"""The front page, where a person pastes a note."""

from importlib.resources import files

from jinja2 import Template

from treecoder.coder import Coder
from treecoder.profiles import PROFILES

POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-src blob:; form-action 'none'; base-uri 'none'"
)
"""The framed review page inherits this, so inline code is allowed here. Its own policy narrows that to hashes."""


def front_page(coder: Coder, needs_token: bool) -> str:
    template: Template = Template(files(__package__).joinpath("front.html").read_text("utf-8"), autoescape=True)
    host = coder.model and coder.model.host
    return template.render(profiles=PROFILES, profile=coder.settings.profile, host=host, needs_token=needs_token)
