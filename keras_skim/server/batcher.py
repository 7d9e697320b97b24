"""Reading the texts of concurrent requests together, with long requests taking turns."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from keras_skim.runtime.results import Result
from keras_skim.server import limits
from keras_skim.server.admission import admit

# Costs are estimated microseconds of reading.
_INLINE_COST = 8_000  # A lone request this small is read on the event loop, which is quicker.
_BATCH_COST = 32_000  # Larger batches are hardly quicker a text, and keep others waiting.


@dataclass(eq=False)
class _Job:
    """One request: the texts that are still unread, each with its cost, and the results so far."""

    unread: deque[tuple[str, int]]
    cost: int
    done: asyncio.Future[list[Result]]
    results: list[Result] = field(default_factory=list)


class Batcher:
    """A bounded queue in front of the reading threads.

    A batch is whatever came while the last one was read, so a lone request waits for nothing. A
    request that does not fit in one batch goes to the back of the queue after each of its turns.

    Args:
        read: Answers a list of texts.
        cost: Estimates the microseconds that a text takes to read.
        threads: How many batches may be read at once.
    """

    def __init__(
        self,
        read: Callable[[list[str]], Sequence[Result]],
        cost: Callable[[str], int],
        threads: int = 1,
    ) -> None:
        self._read, self._cost = read, cost
        self._threads, self._pool = threads, ThreadPoolExecutor(threads, "reader")
        self._queue: deque[_Job] = deque()
        self._unanswered: set[_Job] = set()  # The queue, and the batches that are being read.
        self._draining: list[asyncio.Task[None]] = []

    async def read(self, texts: list[str]) -> Sequence[Result]:
        """Return the texts' results, or raise a 503 at once if they would wait too long."""
        costs = [*map(self._cost, texts)]
        unread = deque(zip(texts, costs, strict=True))
        job = _Job(unread, sum(costs), asyncio.get_running_loop().create_future())
        others = (other.cost for other in self._unanswered)
        admit(max(job.cost, _BATCH_COST), others, limits.WAITING_COST)
        self._queue.append(job)
        self._unanswered.add(job)
        self._draining = [task for task in self._draining if not task.done()]
        if len(self._draining) < self._threads:
            self._draining.append(asyncio.create_task(self._drain()))
        try:
            return await job.done
        finally:
            self._unanswered.remove(job)

    async def _drain(self) -> None:
        while self._queue:
            owners, texts, costs = zip(*self._next_batch(), strict=True)
            try:
                if sum(costs) <= _INLINE_COST and len(self._unanswered) == 1:
                    results = self._read([*texts])
                else:
                    results = await asyncio.wrap_future(self._pool.submit(self._read, [*texts]))
            except Exception as error:
                for job in owners:
                    if not job.done.done():
                        job.done.set_exception(error)
                continue
            for job, result, cost in zip(owners, results, costs, strict=True):
                job.results.append(result)
                job.cost -= cost
            for job in dict.fromkeys(owners):
                if job.done.cancelled():
                    continue
                if job.unread:
                    self._queue.append(job)
                else:
                    job.done.set_result(job.results)

    def _next_batch(self) -> list[tuple[_Job, str, int]]:
        """Take texts from the front of the queue until the batch is full, and at least one.

        A batch holds no more than its thread's share of the work, or the other threads would idle.
        """
        batch, room = [], float(_BATCH_COST)
        if len(self._queue) > 1:
            share = sum(job.cost for job in self._unanswered) / self._threads
            room = min(room, max(share, 1))
        while self._queue and room > 0:
            job = self._queue.popleft()
            while job.unread and room > 0:
                text, cost = job.unread.popleft()
                batch.append((job, text, cost))
                room -= cost
        return batch
