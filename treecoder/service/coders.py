"""A coder for each profile that callers ask for."""

from threading import Lock
from typing import Any

from treecoder.coder import Coder
from treecoder.errors import AnswerError
from treecoder.models.load import lending
from treecoder.profiles import ProfileName
from treecoder.result import Result
from treecoder.service.shapes import CodeRequest


class Coders:
    """They share one model, so that its caps and its limit on requests hold for the whole service."""

    def __init__(self, settings: dict[str, Any], allow_remote: bool) -> None:
        self.default = Coder(**settings)
        if self.default.model:
            self.default.model.fails_together = False
        self._allow_remote = allow_remote
        self._by_profile = {self.default.settings.profile: self.default}
        self._building = Lock()

    def code(self, request: CodeRequest) -> Result:
        """A complete result. Any other is raised, so that it gets an error's status."""
        coder = self._under(request.profile) if request.profile else self.default
        result = coder.code(**request.keywords(), allow_remote=self._allow_remote)
        if not result.complete:
            raise AnswerError(result.error)
        return result

    def _under(self, profile: ProfileName) -> Coder:
        if profile not in self._by_profile:
            with self._building, lending(self.default.model):
                if profile not in self._by_profile:
                    settings: dict[str, Any] = self.default.settings.given | {"profile": profile}
                    self._by_profile[profile] = Coder(**settings)
        return self._by_profile[profile]
