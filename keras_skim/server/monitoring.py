"""Prometheus metrics. Their labels come from the routes and the model, never from a request."""

import os
import time
from collections.abc import Iterable
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.runtime.results import Result

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """One worker's Prometheus metrics."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "keras_skim_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "keras_skim_request_seconds",
            "From a request's headers to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.batches = Histogram(
            "keras_skim_batch_texts",
            "Texts read together. The sum is all the texts read.",
            buckets=[2**power for power in range(10)],
            registry=registry,
        )
        self.cache_hits = Counter(
            "keras_skim_cache_hits", "Texts answered from the cache, unread.", registry=registry
        )
        self.stale = Counter(
            "keras_skim_stale_requests", "Reads for another model's skim file.", registry=registry
        )
        self._answers = Counter(
            "keras_skim_answers",
            "Answers by label, and by whether the text was familiar.",
            ["label", "familiarity"],
            registry=registry,
        )
        self._answer_counter = cache(self._answers.labels)
        self.fallbacks = Counter(
            "keras_skim_fallbacks", "Texts that an LLM did not answer.", registry=registry
        )
        captures = Counter(
            "keras_skim_captured_texts",
            "Texts that were kept, declined by the caller, or lost to the limit or a disk error.",
            ["outcome"],
            registry=registry,
        )
        self.captured = cache(captures.labels)

    def count(self, results: Iterable[Result]) -> None:
        """Count each label that was given. A text with none counts under an empty one."""
        for result in results:
            if result.source == "fallback":
                self.fallbacks.inc()
                continue
            familiarity = "unmeasured"
            if result.familiarity is not None:
                familiarity = "unfamiliar" if result.familiarity < UNFAMILIAR else "familiar"
            for label in result.labels or [""]:
                self._answer_counter(label, familiarity).inc()

    def text(self) -> bytes:
        """Return the counts of all the workers, in Prometheus's format."""
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry)


class Measured:
    """ASGI middleware that counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: frozenset[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, and note its status."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route = scope["path"] if scope["path"] in self._routes else "other"
        started, status = time.perf_counter(), 500

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noted)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
