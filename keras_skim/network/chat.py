"""Getting one completion from an OpenAI-compatible API, with retries and only options it accepts.

When a request fails, the cause may be its text or may be the service. A probe, which is the same
request with a harmless text, tells the two apart. So one user's text never costs others their
answers, and never changes the options that they are asked with.
"""

import json
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from keras_skim.errors import SkimError
from keras_skim.network.chat_messages import (
    Completion,
    Fault,
    Messages,
    NoAnswerError,
    RefusedTextError,
    read_reply,
)
from keras_skim.network.llm_keys import KEY_VARIABLE
from keras_skim.network.transport import Transport
from keras_skim.network.wire import is_loopback

_TRIES, _FIRST_WAIT, _LONGEST_WAIT = 3, 0.5, 20
_REQUEST_SECONDS, _PROBE_SECONDS = 60, 4
_THINKING_TOKENS = 4096
_NO_THINKING = {"reasoning_effort": "none"}
# The options that some API refuses, in the order in which they are given up if it names none.
_OPTIONAL = (
    "reasoning_effort",
    "logprobs",
    "temperature",
    "max_tokens",
    "response_format",
    "max_completion_tokens",
)


@dataclass
class TimeBudget:
    """How long one text may take, with its retries.

    Attributes:
        seconds: The time that it gets at first.
        longest: The most that it gets, when the API asks for a wait or has a queue of requests.
        outlasts_outages: Whether to keep trying a service that worked earlier, and is now down.
        stop: Set when the answer is no longer wanted.
    """

    seconds: float
    longest: float
    outlasts_outages: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.monotonic)

    def left(self) -> float:
        """Return the seconds that are left."""
        return self.started + self.seconds - time.monotonic()

    def extend(self, seconds: float) -> None:
        """Allow this much more time, up to `longest` in all."""
        self.seconds = min(self.seconds + seconds, self.longest)


class _RejectedError(Exception):
    """The API rejected a request. The argument is its `Fault`."""


class Chat:
    """One model, asked with one set of options. It is safe to use from several threads.

    Args:
        transport: The connections to the API.
        options: The request's fields apart from its messages. Those that are refused are dropped.
        count_request: Called before each request. It raises to keep the request from being sent.
    """

    def __init__(
        self, transport: Transport, options: Mapping[str, Any], count_request: Callable[[], None]
    ) -> None:
        self._transport, self._options, self._count = transport, dict(options), count_request
        self._negotiating, self._thinking_seen = threading.Lock(), False
        self._accepted: dict[str, Any] | None = None  # The options of the last completion.
        self._mistake: tuple[float, str] = (0.0, "")  # When a probe last found one, and what.
        self._resume = 0.0  # A rate limit pauses every thread until then.
        self._answered_at = self._latest_answered_request = 0.0
        if is_loopback(transport.url.host):  # A local model may think until the request times out.
            self._turn_thinking_off()

    def complete(self, messages: Messages, budget: TimeBudget) -> Completion:
        """Return the model's reply.

        Raises:
            NoAnswerError: If the service works, but has no answer to these messages.
            OSError: If it is out of reach, or overloaded.
            SkimError: If the key, the credit, the address or the model's name is at fault.
        """
        probe = [*messages[:-1], {"role": "user", "content": '{"text": "Hello"}'}]
        tries = _TRIES
        while True:
            options, began = self._options, time.monotonic()
            try:
                reply = self._with_retries(messages, options, budget, tries)
            except _RejectedError as rejected:
                self._negotiate(probe, options, rejected.args[0], budget, began)
                continue
            except OSError as error:
                late = isinstance(error, TimeoutError)
                others_answered = tries == 1 or (late and self._answered_at > began)
                if others_answered or self._is_up(probe, budget):
                    if late or tries == 1:
                        raise RefusedTextError(f"The request failed ({error}).") from None
                    tries = 1  # An outage may have ended just now.
                elif late or not (budget.outlasts_outages and self._accepted):
                    raise
                continue
            if reply.thought:
                self._turn_thinking_off()
            if reply.content or not reply.thought or self._options is options:
                return reply
            budget.extend(time.monotonic() - began)

    def _turn_thinking_off(self) -> None:
        """Ask for no thinking from now on. Hosted models that cannot think refuse this option."""
        with self._negotiating:
            if not self._thinking_seen:
                self._thinking_seen, self._options = True, self._options | _NO_THINKING

    def _negotiate(
        self, probe: Messages, sent: dict[str, Any], fault: Fault, budget: TimeBudget, began: float
    ) -> None:
        """After a rejection, find options that the API takes. Raise if they were not the cause."""
        status = fault.status
        with self._negotiating:
            if self._mistake[0] > began:
                raise SkimError(self._mistake[1])
            options = self._options
            unexplained = sent is not self._accepted or fault.no_credit or fault.wrong_key
            while unexplained and self._options is sent:
                try:
                    with suppress(NoAnswerError):
                        self._with_retries(probe, options, budget)
                    self._options = self._accepted = options
                    break
                except _RejectedError as rejected:
                    fault = rejected.args[0]
                fewer = _with_one_option_less(options, fault.said)
                if fault.no_credit or fault.wrong_key or not fewer:
                    self._mistake = time.monotonic(), self._explain(fault)
                    raise SkimError(self._mistake[1])
                options = fewer
        if self._options is sent:
            raise RefusedTextError(f"The API rejected the text (HTTP {status}).")

    def _is_up(self, probe: Messages, budget: TimeBudget) -> bool:
        if budget.stop.is_set() or self._resume > time.monotonic():
            return False
        seconds = max(budget.left(), min(_PROBE_SECONDS, budget.seconds))
        try:
            reply = self._post(probe, self._options, TimeBudget(seconds, seconds))
        except (OSError, NoAnswerError) as error:
            return isinstance(error, NoAnswerError)
        return isinstance(reply, Completion)

    def _with_retries(
        self, messages: Messages, options: dict[str, Any], budget: TimeBudget, tries: int = _TRIES
    ) -> Completion:
        """Try again after a failure. A rate limit uses no tries: it is waited out."""
        cause, failures, start, backoff = "HTTP 429", 0, 0.0, _FIRST_WAIT
        while failures < tries:
            wait = max(start, self._resume) - time.monotonic()
            if max(wait, 0) >= budget.left() or budget.stop.is_set():
                raise TimeoutError(cause)
            if wait > 0:
                budget.stop.wait(wait)
                continue
            try:
                reply = self._post(messages, options, budget)
            except OSError as error:
                reply, cause = Fault(503, "", 0), str(error)
            else:
                if isinstance(reply, Completion):
                    return reply
                cause = f"HTTP {reply.status}"
            if reply.rejection:
                raise _RejectedError(reply)
            if reply.no_credit or (reply.status < 500 and reply.status not in (408, 409, 429)):
                raise SkimError(self._explain(reply))
            start = time.monotonic() + max(reply.retry_delay, backoff * random.uniform(1, 1.5))
            backoff = min(2 * backoff, _LONGEST_WAIT)
            failures += reply.status != 429
            if reply.retry_delay:
                self._resume = max(self._resume, time.monotonic() + reply.retry_delay)
                budget.extend(reply.retry_delay)
        raise ConnectionError(cause)

    def _post(
        self, messages: Messages, options: dict[str, Any], budget: TimeBudget
    ) -> Completion | Fault:
        self._count()
        sent, seconds = time.monotonic(), min(budget.left(), _REQUEST_SECONDS)

        def time_in_queue() -> float:
            # Ollama answers one request at a time, in order. Until a later request overtakes this
            # one, its time counts from the last answer.
            queued = self._latest_answered_request < sent + 1
            return max(self._answered_at - sent, 0) if queued else 0

        body = json.dumps(options | {"messages": messages}).encode()
        spare = budget.longest - budget.seconds
        response = self._transport.post("/chat/completions", body, seconds, time_in_queue, spare)
        reply = read_reply(response.status, response.body)
        if isinstance(reply, Fault):
            return reply._replace(retry_delay=min(reply.retry_delay or response.retry_after, 600))
        self._accepted, self._answered_at = options, time.monotonic()
        self._latest_answered_request = max(self._latest_answered_request, sent)
        return reply

    def _explain(self, fault: Fault) -> str:
        url, model, status = self._transport.url, self._options["model"], f"HTTP {fault.status}"
        if fault.no_credit:
            return f"The account at {url} has no credit left ({status}). Add some, and try again."
        if fault.wrong_key or fault.status == 403:
            return (
                f"{url} refused the key ({status}). Set {KEY_VARIABLE} to a key that may use "
                f"{model!r}. OPENAI_API_KEY is sent only to OpenAI's own address."
            )
        if fault.rejection:
            return (
                f"{url} rejects every request ({status}). Check that it has the chat model "
                f"{model!r}, with a context that holds the labels and their descriptions."
            )
        return (
            f"{url} has no chat model {model!r} ({status}). Check the name, and --llm-url, which "
            "usually ends in /v1."
        )


def _with_one_option_less(options: dict[str, Any], said: str) -> dict[str, Any] | None:
    """Give up the option that an error names, or else the next one. None if none is left."""
    present = [name for name in _OPTIONAL if name in options]
    if not present:
        return None
    name = next((name for name in present if name in said), present[0])
    if name == "logprobs" and options["top_logprobs"] > 5:  # Some servers allow no more.
        return options | {"top_logprobs": 5}
    fewer = {key: value for key, value in options.items() if key not in (name, f"top_{name}")}
    if name == "max_tokens":  # OpenAI's reasoning models take it under another name.
        fewer["max_completion_tokens"] = options[name] + _THINKING_TOKENS
    return fewer
