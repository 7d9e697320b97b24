"""Reading requests side by side, for a reader that mostly waits for another service."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from keras_skim.runtime.results import Result
from keras_skim.server import limits
from keras_skim.server.guard import overloaded


class Overlapping:
    """Gives each request a thread, so that a slow text keeps no other waiting.

    Example:
        (result,) = await Overlapping(lambda texts: cascade.predict(texts, "reader")).read(["Hi"])
    """

    def __init__(self, read: Callable[[list[str]], Sequence[Result]]) -> None:
        self._read, self._waiting = read, 0
        self._threads = ThreadPoolExecutor(limits.WAITING_TEXTS, "reader")

    async def read(self, texts: list[str]) -> Sequence[Result]:
        """Return the texts' results, or raise a 503 at once if too many are waiting."""
        if self._waiting and self._waiting + len(texts) > limits.WAITING_TEXTS:
            raise overloaded()
        self._waiting += len(texts)
        try:
            return await asyncio.wrap_future(self._threads.submit(self._read, texts))
        finally:
            self._waiting -= len(texts)
