"""The client for all LLM requests. It announces their cost, keeps to a limit and caches answers."""

import hashlib
import json
import logging
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakValueDictionary

from keras_skim.arguments import checked_llm_limit
from keras_skim.errors import SkimError, wrong_type
from keras_skim.network.breaker import Breaker
from keras_skim.network.chat import Chat, TimeBudget
from keras_skim.network.chat_messages import NoAnswerError, Question, RefusedTextError
from keras_skim.network.llm_cache import DiskCache, MemoryCache
from keras_skim.network.llm_keys import key_headers
from keras_skim.network.transport import Transport, checked_url
from keras_skim.options import DEFAULT_LLM_LIMIT
from keras_skim.terminal import note

_CONCURRENT_REQUESTS = 8
_SECONDS, _LONGEST_SECONDS = 25, 180  # For one text. Devices wait 30 seconds for the server.
# So many unusable replies in a row end a run: at its start, at its start if a moderation filter may
# have flagged those texts, and once the model has given good answers.
_UNUSABLE_AT_FIRST, _REFUSED_AT_FIRST, _UNUSABLE_LATER = 5, 12, 50
_DAY = 24 * 60 * 60
_QUIET_REQUESTS = 20  # After the first notice, fewer than this at a time get none of their own.
_THINKING = (
    "The model spent all its tokens on thinking. Turn thinking off on the server, or choose a "
    "model that does not think."
)
_log = logging.getLogger("keras_skim")


@dataclass
class _Batch:
    """What the requests of one call share. The first error stops them all."""

    size: int
    stop: threading.Event = field(default_factory=threading.Event)
    error: SkimError | None = None


class LLMClient:
    """An OpenAI-compatible API, and what one run may spend there. Threads may share it.

    Args:
        url: The API's address. Its key comes from the environment, and neither is ever saved.
        limit: The most requests to send, retries included, or None for no limit.
        mode: `training` waits minutes for an answer. `serving` never raises or prints: it logs a
            mistake or a reached limit, and gives no answer. It caches in memory only.
        period: The seconds after which the count starts again. By default it never does.

    Attributes:
        sent: The number of requests so far.
    """

    def __init__(
        self,
        url: object,
        limit: int | None = DEFAULT_LLM_LIMIT,
        mode: Literal["training", "predicting", "serving"] = "predicting",
        period: float = math.inf,
    ) -> None:
        if not isinstance(url, str):
            raise wrong_type("llm_url", "an address, as a string", url)
        headers = key_headers(checked_url(url, "--llm-url"), os.environ)
        self.url, self.limit, self.sent = url, checked_llm_limit("llm_limit", limit), 0
        self.seconds: float = _LONGEST_SECONDS if mode == "training" else _SECONDS
        self.cache = MemoryCache() if mode == "serving" else DiskCache("llm/answers")
        self._mode, self._transport = mode, Transport(url, headers)
        self._period, self._period_start = period, time.monotonic()
        self._chats: dict[str, Chat] = {}
        self._asking: WeakValueDictionary[bytes, threading.Lock] = WeakValueDictionary()
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_CONCURRENT_REQUESTS)
        self._breaker, self._logged = Breaker(), ""
        self._causes: set[str] = set()  # Of unusable replies. Each is logged once.
        self._announced, self._unusable, self._worked = 0, 0, False

    def __reduce__(self) -> tuple[Any, ...]:
        """Give another process the settings. It reads the key from its own environment."""
        return LLMClient, (self.url, self.limit, self._mode, self._period)

    def ask(self, questions: Sequence[Question]) -> Iterator[Any]:
        """Yield each question's answer, in order and as soon as it is there, or None for none.

        Raises:
            SkimError: If the requests would pass the limit, or if none can succeed.
        """
        keys = [*map(self._key, questions)]
        cached = self.cache.get(keys)
        new = {key: asked for key, asked in zip(keys, questions, strict=True) if key not in cached}
        self._worked |= bool(cached)
        if self._mode != "serving":
            self._announce([*new.values()], len(cached))
        batch, pool = _Batch(len(new)), ThreadPoolExecutor(_CONCURRENT_REQUESTS)
        try:
            coming = {key: pool.submit(self._answer, key, new[key], batch) for key in new}
            for key in keys:
                answer = cached[key] if key in cached else coming[key].result()
                if answer is None and batch.error:
                    raise batch.error
                yield answer and json.loads(answer)
        finally:
            batch.stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def announce(self, questions: Sequence[Question], later: int = 0) -> None:
        """Give one notice for several calls to come, or refuse them all before any is paid for.

        `later` is the most questions like these that are not known yet.
        """
        distinct = {self._key(question): question for question in questions}
        cached = self.cache.get([*distinct])
        new = [question for key, question in distinct.items() if key not in cached]
        self._announce([*new, *[*questions[:1]] * later], len(cached), "up to " * bool(later))

    def for_server(self, check: Question, workers: int) -> "LLMClient":
        """Ask one question, so that a mistake stops a server's start, and share out the limit.

        Whoever has an app's token can run up the bill, so a server always has a limit. If the user
        gave none, it has the default one for each day, since a server runs for months.
        """
        if self.limit is None:
            self.limit, self._period = DEFAULT_LLM_LIMIT, _DAY
        self.cache = MemoryCache()
        self._announced = 1
        note(
            f"LLM: a request of about {round(check.tokens, -1):,.0f} tokens for each new text that "
            "is escalated to it, and one now as a check."
        )
        self._say_where()
        if self.limit != 0:
            list(self.ask([check]))
        self.close()
        return LLMClient(self.url, (self.limit - self.sent) // workers, "serving", self._period)

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        self._transport.close()

    def _key(self, question: Question) -> bytes:
        request = [self.url.rstrip("/"), question.options, question.messages, question.sample]
        return hashlib.sha256(json.dumps(request).encode()).digest()

    def _announce(self, new: Sequence[Question], cached: int, bound: str = "") -> None:
        total, tokens = self.sent + len(new), sum(question.tokens for question in new)
        requests = f"{len(new):,} {'more ' * bool(self.sent)}request{'s' * (len(new) != 1)}"
        cost = f"{bound}{requests} and about {round(tokens, -2):,.0f} tokens"
        if self.limit is not None and total > self.limit:
            raise SkimError(
                f"The LLM would take {cost}, and the limit is {self.limit:,} requests. "
                + (f"{self.sent:,} were sent. " if self.sent else "Nothing was sent. ")
                + f"To go ahead, pass --llm-limit {total + total // 10 + 20}, which allows retries."
            )
        if not (new or cached):
            return
        if not self._announced or total - self._announced >= _QUIET_REQUESTS:
            note(f"LLM: {cost}" + f", beside {cached:,} cached answers" * bool(cached) + ".")
        if not self._announced:
            self._say_where()
        self._announced = max(self._announced, total, 1)

    def _say_where(self) -> None:
        limit = "There is no --llm-limit"
        if self.limit is not None:
            limit = f"--llm-limit is {self.limit:,}{' a day' * (self._period == _DAY)}"
        note(
            "  Those texts, the labels, their descriptions and a few training rows go to "
            f"{self._transport.url}. {limit}."
        )
        note(f"  {self.cache.description}")

    def _answer(self, key: bytes, question: Question, batch: _Batch) -> str | None:
        """Return a new question's answer as JSON, and cache it."""
        with self._lock:
            same_question = self._asking.setdefault(key, threading.Lock())
        try:
            with same_question, self._slots:
                answer = self.cache.get([key]).get(key)  # Another thread may have just asked.
                if answer or batch.stop.is_set():
                    return answer
                began = time.monotonic()
                if answer := self._request(question, batch):
                    self.cache.put({key: answer}, time.monotonic() - began)
                return answer
        except SkimError as error:
            if self._mode != "serving":
                batch.error = batch.error or error
                batch.stop.set()
            elif self._logged != (message := str(error)):
                self._logged = message
                _log.error("%s", message)
            return None

    def _request(self, question: Question, batch: _Batch) -> str | None:
        if (started := self._breaker.attempt(self.seconds)) is None:
            return None
        # A user is waiting for a single text or for a server. A list of texts may take longer.
        hurried = self._mode == "serving" or batch.size == 1
        longest = self.seconds * (1 if hurried else _CONCURRENT_REQUESTS)
        budget = TimeBudget(self.seconds, longest, self._mode == "training", batch.stop)
        try:
            reply = self._chat(question.options).complete(question.messages, budget)
            if not reply.content:
                raise NoAnswerError(
                    _THINKING if reply.thought and reply.cut else "The reply is empty."
                )
            answer = json.dumps(question.read(reply))
        except NoAnswerError as error:
            self._breaker.succeeded()
            self._count_unusable(error)
            return None
        except OSError as error:
            if not batch.stop.is_set() and self._breaker.failed(started):
                _log.warning("No answer from the LLM (%s).", error)
            return None
        self._breaker.succeeded()
        self._unusable, self._worked, self._logged = 0, True, ""
        return answer

    def _count_unusable(self, error: NoAnswerError) -> None:
        """End the run once so many replies in a row are useless that the rest would be too."""
        with self._lock:
            self._unusable += 1
            at_first = _REFUSED_AT_FIRST if type(error) is RefusedTextError else _UNUSABLE_AT_FIRST
            most = _UNUSABLE_LATER if self._worked else at_first
            if str(error) not in self._causes:
                self._causes.add(str(error))
                _log.warning("A text got no answer from the LLM. %s", error)
            if self._unusable >= most:
                raise SkimError(f"The LLM gave no usable answer {most} times in a row. {error}")

    def _chat(self, options: Mapping[str, Any]) -> Chat:
        chat = Chat(self._transport, options, self._count_request)
        return self._chats.setdefault(json.dumps(options), chat)

    def _count_request(self) -> None:
        with self._lock:
            if time.monotonic() - self._period_start > self._period:
                self.sent, self._period_start = 0, time.monotonic()
            if self.limit is not None and self.sent >= self.limit:
                raise SkimError(
                    "The LLM has been sent all the requests that --llm-limit allows, retries "
                    "included. Raise the limit to go on."
                )
            self.sent += 1
