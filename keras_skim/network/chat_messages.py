"""A question for a chat API, and reading the reply: the completion, or why there is none.

Services report the same fault with different statuses, so the error's body is read too. None of it
is ever quoted in a message or a log, since it may repeat the key or a user's text.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

Messages = list[dict[str, str]]
_BYTES_A_TOKEN, _TOKENS_A_MESSAGE = 3.5, 5
_NO_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit|credit balance", re.IGNORECASE)
_WRONG_KEY = re.compile(
    r"(invalid|incorrect|a valid)[ _]api[ _]key|api[ _]key[ _](not valid|invalid|expired)",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(rb'"retryDelay"\s*:\s*"(\d{1,6}(?:\.\d+)?)s"')
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class NoAnswerError(Exception):
    """The API is up, but gave no usable answer to this one request. The message says why."""


class RefusedTextError(NoAnswerError):
    """The request failed because of its text, which a moderation filter may have flagged."""


class Completion(NamedTuple):
    """A model's reply.

    Attributes:
        content: Its text, without the thinking that may come before it.
        tokens: Its tokens with their log-probabilities, where the API gives them.
        cut: It reached the limit on tokens, so its text may be unfinished or empty.
        thought: The model spent tokens on thinking.
    """

    content: str
    tokens: list[dict[str, Any]]
    cut: bool = False
    thought: bool = False


@dataclass(frozen=True)
class Question:
    """One request to a chat model.

    Attributes:
        options: The request's other fields, such as `model` and `temperature`.
        read: Makes the answer, a value that JSON can hold, of a reply. It raises `NoAnswerError`
            for a reply that is of no use.
        reply_tokens: About how long the reply will be, for the notice.
        sample: Questions that differ in this are asked apart, though their requests are the same.
    """

    messages: Messages
    options: Mapping[str, Any]
    read: Callable[[Completion], Any]
    reply_tokens: int
    sample: object = None

    @property
    def tokens(self) -> float:
        """About how many tokens the request and its reply take."""
        sizes = (len(message["content"].encode(errors="replace")) for message in self.messages)
        return self.reply_tokens + sum(size / _BYTES_A_TOKEN + _TOKENS_A_MESSAGE for size in sizes)


class Fault(NamedTuple):
    """An error that the API answered with. `said` is its message and codes, to be searched."""

    status: int
    said: str
    retry_delay: float

    @property
    def no_credit(self) -> bool:
        """OpenRouter says this with a 402, OpenAI with a 429, and Anthropic with a 400."""
        return self.status == 402 or bool(_NO_CREDIT.search(self.said))

    @property
    def wrong_key(self) -> bool:
        """Gemini says this with a 400."""
        return self.status == 401 or bool(_WRONG_KEY.search(self.said))

    @property
    def rejection(self) -> bool:
        """Whether the cause may be the request's text, or one of its options."""
        return self.status in (400, 403, 413, 422)


def read_reply(status: int, body: bytes) -> Completion | Fault:
    """Return the completion in a response, or the error.

    Raises:
        NoAnswerError: If a response with status 200 holds neither.
    """
    parsed: Any = None
    with suppress(*_MALFORMED):
        parsed = json.loads(body)
        parsed = parsed[0] if isinstance(parsed, list) else parsed  # Gemini wraps errors in a list.
    error = parsed.get("error", parsed) if isinstance(parsed, dict) else body[:2000]
    if isinstance(error, dict):
        if status == 200 and type(error.get("code")) is int:  # OpenRouter's, once it has started.
            status = error["code"]
        error = [error.get(field) for field in ("message", "code", "type", "param", "detail")]
    if status == 200:
        return _completion(parsed)
    delay = _RETRY_DELAY.search(body)  # Gemini sends no Retry-After header.
    return Fault(status, str(error), float(delay[1]) if delay else 0)


def _completion(reply: Any) -> Completion:
    try:
        choice, tokens, counted = reply["choices"][0], [], 0
        message, finish = choice["message"], choice.get("finish_reason")
        # A chat template may write the opening tag itself, and a cut reply has no closing one.
        _, closed, content = (message.get("content") or "").rpartition("</think>")
    except _MALFORMED:
        raise NoAnswerError(
            "The reply is not a chat completion. Check --llm-url, which usually ends in /v1."
        ) from None
    if finish == "content_filter" or message.get("refusal"):
        raise RefusedTextError("The model refused the text.")
    with suppress(*_MALFORMED):
        tokens = list(choice["logprobs"]["content"])
    with suppress(*_MALFORMED):
        counted = reply["usage"]["completion_tokens_details"]["reasoning_tokens"]
    unclosed = content.lstrip().startswith("<think>")
    content, cut = "" if unclosed else content.strip(), finish == "length" or unclosed
    reasoning = message.get("reasoning") or message.get("reasoning_content")
    thought = closed or unclosed or counted or reasoning or (cut and not content)
    return Completion(content, tokens, cut, bool(thought))
