"""Asking a chat model for JSON, over any OpenAI-compatible API.

Nothing that the API sends back is quoted in an error or a log, since it may repeat the key.
"""

import json
import math
import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import openai

from keras_skim.errors import SkimError
from keras_skim.network.endpoint import KEY_VARIABLE, Endpoint
from keras_skim.network.transport import checked_url
from keras_skim.network.wire import is_loopback

Messages = list[dict[str, str]]
_TRIES, _FIRST_WAIT, _REQUEST_SECONDS = 4, 0.5, 60
_LOGPROBS = {"logprobs": True, "top_logprobs": 20}
_STEADY = {"temperature": 0, "max_tokens": 1024}
# From the most that is of use to the least that will do. Reasoning models refuse log-probabilities,
# `temperature` and `max_tokens`, and some servers refuse `response_format`.
_DIALECTS: tuple[tuple[bool, dict[str, Any]], ...] = (
    (True, _STEADY | _LOGPROBS),
    (True, _STEADY),
    (True, {"max_completion_tokens": 4096}),
    (False, _STEADY),
)


class NoAnswerError(OSError):
    """The model refused this one request, or its reply was empty, cut or not what was asked."""


class Completion(NamedTuple):
    """A reply's text and, where the API gives them, its tokens with their log-probabilities."""

    content: str
    tokens: list[dict[str, Any]]


class _RejectedError(Exception):
    """A 400 or a 422: the fault of the request's options, or of its text."""


class Chat:
    """One model at one address. It is safe to use from several threads.

    Example:
        Chat(Endpoint.at("http://127.0.0.1:8080/v1"), "smol").complete(messages, schema, 25)
    """

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._model, self._url = model, checked_url(endpoint.url, "--llm-url")
        self._dialect, self._negotiating, self._resume = 0, threading.Lock(), 0.0
        try:
            # A redirect would send the text elsewhere, and so would a proxy for this machine.
            http = openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not is_loopback(self._url.host)
            )
        except (ImportError, ValueError):
            raise SkimError("The proxy in HTTPS_PROXY or ALL_PROXY cannot be used.") from None
        # The SDK's own retries know no deadline, and no other thread's Retry-After.
        self._client = openai.OpenAI(
            base_url=endpoint.url, api_key=endpoint.key or "none", max_retries=0, http_client=http
        )

    def complete(self, messages: Messages, schema: Mapping[str, Any], seconds: float) -> Completion:
        """Return the model's reply, within about this many seconds.

        Raises:
            NoAnswerError: If it has none for these messages.
            OSError: If it is out of reach, or overloaded.
            SkimError: If the key, the address or the model's name is wrong.
        """
        end, dialect = time.monotonic() + seconds, self._dialect
        with suppress(_RejectedError):
            return self._retrying(messages, schema, dialect, end)
        # A text of our own finds the options that the API takes, so no user's text changes them.
        probe = [*messages[:-1], {"role": "user", "content": '{"text": "Hello"}'}]
        with self._negotiating:
            if self._dialect == dialect:
                self._dialect = self._first_accepted(probe, schema, end)
        if self._dialect != dialect:
            with suppress(_RejectedError):
                return self._retrying(messages, schema, self._dialect, end)
        raise NoAnswerError("it rejected the text")

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _first_accepted(self, probe: Messages, schema: Mapping[str, Any], end: float) -> int:
        for dialect in range(self._dialect, len(_DIALECTS)):
            with suppress(_RejectedError):
                with suppress(NoAnswerError):
                    self._retrying(probe, schema, dialect, end)
                return dialect
        raise SkimError(
            f"{self._url} rejects every request (HTTP 400). Check that it has the chat model "
            f"{self._model!r}, with a context that holds the labels and their descriptions."
        )

    def _retrying(
        self, messages: Messages, schema: Mapping[str, Any], dialect: int, end: float
    ) -> Completion:
        cause, start = "it asked to be left alone", 0.0
        for attempt in range(_TRIES):
            while (start := max(start, self._resume)) > time.monotonic() and start < end:
                time.sleep(max(start - time.monotonic(), 0))
            if max(start, time.monotonic()) >= end:
                break
            try:
                return _completion(self._post(messages, schema, dialect, end))
            except openai.APIStatusError as error:
                status, wait = error.status_code, _retry_after(error.response.headers)
                cause, self._resume = f"HTTP {status}", max(self._resume, time.monotonic() + wait)
            except openai.OpenAIError as error:
                status, cause = 503, type(error).__name__
            self._raise_unless_passing(status)
            start = time.monotonic() + _FIRST_WAIT * 2**attempt * random.uniform(1, 1.5)
        raise ConnectionError(cause)

    def _post(self, messages: Any, schema: Mapping[str, Any], dialect: int, end: float) -> bytes:
        structured, options = _DIALECTS[dialect]
        if structured:
            named = {"name": "answer", "strict": True, "schema": schema}
            options = options | {"response_format": {"type": "json_schema", "json_schema": named}}
        timeout = min(end - time.monotonic(), _REQUEST_SECONDS)
        create = self._client.chat.completions.with_raw_response.create
        return create(model=self._model, messages=messages, timeout=timeout, **options).content

    def _raise_unless_passing(self, status: int) -> None:
        if status in (400, 413, 422):
            raise _RejectedError
        if status in (401, 403):
            raise SkimError(f"{self._url} refused the key (HTTP {status}). Set {KEY_VARIABLE}.")
        if status < 500 and status not in (408, 409, 429):
            raise SkimError(
                f"{self._url} has no chat model {self._model!r} (HTTP {status}). Check the name, "
                "and --llm-url, which usually ends in /v1."
            )


def _completion(body: bytes) -> Completion:
    try:
        choice = json.loads(body)["choices"][0]
        content, tokens = (
            choice["message"]["content"],
            (choice.get("logprobs") or {}).get("content"),
        )
        whole = choice.get("finish_reason") not in ("length", "content_filter")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise NoAnswerError("its reply is no chat completion") from None
    if not (whole and isinstance(content, str) and content):
        raise NoAnswerError("its reply was a refusal, empty or cut")
    return Completion(content, tokens or [])


def _retry_after(headers: Mapping[str, str]) -> float:
    """Read the seconds to wait, or a date. Over ten minutes counts as that."""
    value, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError):
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(value)
    return min(seconds, 600) if math.isfinite(seconds) else 0
