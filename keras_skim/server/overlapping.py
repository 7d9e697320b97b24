"""Reading requests side by side, for a reader that mostly waits for another service."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from keras_skim.runtime.results import Result
from keras_skim.server import limits
from keras_skim.server.admission import admit

_TURN_TEXTS = 32  # A longer request is read in parts, so that other requests get in between.


class Overlapping:
    """Gives each request a thread, so that a slow text keeps no other waiting."""

    def __init__(self, read: Callable[[list[str]], Sequence[Result]]) -> None:
        self._read = read
        self._sizes: list[int] = []  # Of the requests under way.
        self._threads = ThreadPoolExecutor(limits.WAITING_TEXTS, "reader")

    async def read(self, texts: list[str]) -> Sequence[Result]:
        """Return the texts' results, or raise a 503 at once if too many are waiting."""
        admit(len(texts), self._sizes, limits.WAITING_TEXTS)
        self._sizes.append(len(texts))
        results: list[Result] = []
        try:
            for start in range(0, len(texts), _TURN_TEXTS):
                turn = self._threads.submit(self._read, texts[start : start + _TURN_TEXTS])
                results += await asyncio.wrap_future(turn)
        finally:
            self._sizes.remove(len(texts))
        return results
