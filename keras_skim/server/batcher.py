"""Reading the texts of concurrent requests together."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from keras_skim.runtime.results import Result
from keras_skim.server import limits
from keras_skim.server.guard import overloaded

_INLINE_COST = (
    2_000  # Waking the thread takes a tenth of this, and other requests can wait as long.
)
_BATCH_COST = 16_000  # Larger batches are no quicker a text, and keep early requests waiting.


class _Job(NamedTuple):
    texts: list[str]
    cost: int
    results: asyncio.Future[Sequence[Result]]


class Batcher:
    """A bounded queue in front of one reading thread.

    A batch is whatever came while the last one was read, so a lone request waits for nothing.
    `cost` estimates the microseconds that a text takes to read.

    Example:
        batcher = Batcher(lambda texts: cascade.predict(texts, "reader"), cascade.reader.cost)
        (result,) = await batcher.read(["Love it"])
    """

    def __init__(
        self, read: Callable[[list[str]], Sequence[Result]], cost: Callable[[str], int]
    ) -> None:
        self._cost = cost
        self._read, self._thread = read, ThreadPoolExecutor(1, "reader")
        self._jobs: deque[_Job] = deque()
        self._waiting = 0
        self._draining: asyncio.Task[None] | None = None

    async def read(self, texts: list[str]) -> Sequence[Result]:
        """Return the texts' results, or raise a 503 at once if the queue is full."""
        cost = sum(map(self._cost, texts))
        if self._waiting and self._waiting + cost > limits.WAITING_COST:
            raise overloaded()
        self._waiting += cost
        job = _Job(texts, cost, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await job.results

    async def _drain(self) -> None:
        while self._jobs:
            batch = [self._jobs.popleft()]
            cost = batch[0].cost
            while self._jobs and cost + self._jobs[0].cost <= _BATCH_COST:
                batch.append(self._jobs.popleft())
                cost += batch[-1].cost
            await self._answer(batch, cost)
            self._waiting -= cost

    async def _answer(self, batch: list[_Job], cost: int) -> None:
        texts = [text for job in batch for text in job.texts]
        try:
            if cost <= _INLINE_COST:
                results = self._read(texts)
            else:
                results = await asyncio.wrap_future(self._thread.submit(self._read, texts))
        except Exception as error:
            for job in batch:
                if not job.results.cancelled():
                    job.results.set_exception(error)
            return
        end = 0
        for job in batch:
            start, end = end, end + len(job.texts)
            if not job.results.cancelled():
                job.results.set_result(results[start:end])
