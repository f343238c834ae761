"""Keeps a profile's first use, which under `mentions` can take minutes of embedding, from holding every worker."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from treecoder.profiles import ProfileName


class FirstUse:
    def __init__(self, loaded: ProfileName) -> None:
        self._used = {None, loaded}
        self._turns: defaultdict[ProfileName | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def __call__(self, profile: ProfileName | None) -> AsyncIterator[None]:
        """A profile's other requests wait here until its first has been answered."""
        async with self._turns[profile]:
            if profile not in self._used:
                yield
                self._used.add(profile)
                return
        yield
