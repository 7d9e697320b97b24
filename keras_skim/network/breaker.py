"""Leaving a failed server alone for a while, so that it does not cost a timeout on every call."""

import threading
import time
from collections.abc import Callable

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0


class Breaker:
    """After a failure, lets one call try again after a pause that doubles while failures last.

    Call `attempt` before each call, and `succeeded` or `failed` after it.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._pause = self._resume = self._failed = 0.0

    def attempt(self, seconds: float) -> float | None:
        """Return the time if a call that lasts at most `seconds` may go ahead, or else None."""
        with self._lock:
            now = self._clock()
            if self._pause:
                if now < self._resume:
                    return None
                self._resume = now + min(seconds, LONGEST_PAUSE)  # The others wait for its outcome.
            return now

    def succeeded(self) -> None:
        """Let every call through again."""
        with self._lock:
            self._pause = 0.0

    def failed(self, started: float, retry_after: float = 0.0) -> bool:
        """Record that an attempt failed, and tell whether that starts an outage."""
        with self._lock:
            first = not self._pause
            if first or started >= self._failed:  # Calls that fail together count once.
                self._pause = min(max(2 * self._pause, FIRST_PAUSE, retry_after), LONGEST_PAUSE)
                self._failed = self._clock()
                self._resume = self._failed + self._pause
            return first
