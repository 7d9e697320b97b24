"""Timing contenders that take turns, so that a change in the machine's speed slows all alike."""

import os
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits

os.environ["OMP_NUM_THREADS"] = "1"  # A reader that is loaded from now on uses one thread.


def milliseconds(
    contenders: Sequence[Callable[[list[str]], Any]], calls: list[list[str]], rounds: int
) -> list[float]:
    """Return each contender's CPU time for a text on one thread, as the median of the rounds."""
    times: list[list[float]] = [[] for _ in contenders]
    with threadpool_limits(1):
        for _ in range(rounds):
            for contender, own in zip(contenders, times, strict=True):
                started = time.process_time()
                for texts in calls:
                    contender(texts)
                own.append(time.process_time() - started)
    return [1e3 * median(own) / sum(map(len, calls)) for own in times]
