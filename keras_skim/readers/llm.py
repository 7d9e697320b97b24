"""A chat model behind an OpenAI-compatible API, as a reader or a teacher."""

import json
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import TYPE_CHECKING, Self

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.network.breaker import Breaker
from keras_skim.network.endpoint import Endpoint
from keras_skim.readers.prompt import Prompt
from keras_skim.readers.protocol import Probabilities, Reader, ReaderUnavailableError

if TYPE_CHECKING:
    from keras_skim.network.chat import Chat

_SPARE_SECONDS = 5  # Of a client's deadline, for the way there and back.
_log = logging.getLogger("keras_skim")


class LLMReader(Reader):
    """Asks about each text in a request of its own, so that no text can sway another's answer.

    Attributes:
        patience: The most seconds for one text, with its retries.

    Example:
        reader = LLMReader(Prompt("smol", {"bad": "", "good": ""}, [], False))
        reader.connect(Endpoint.at("http://127.0.0.1:8080/v1"))
        reader(["Love it"])  # array([[0.02, 0.98]])
    """

    kind, format_version = "llm", 4
    concurrency, deadline = 8, 30.0

    def __init__(self, prompt: Prompt) -> None:
        self.prompt, self.labels = prompt, list(prompt.descriptions)
        self.content = json.dumps(asdict(prompt)).encode()
        self.patience = self.deadline - _SPARE_SECONDS
        self._endpoint: Endpoint | None = None
        self._chat: Chat | None = None
        self._breaker, self._starting = Breaker(), threading.Lock()
        self._slots = threading.Semaphore(self.concurrency)

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader of a saved prompt. It asks nobody until it is given an address."""
        try:
            reader = cls(Prompt(**json.loads(content)))
        except (ValueError, TypeError) as error:
            raise SkimError("The model's prompt is damaged. Copy the model again.") from error
        if reader.labels != labels:
            raise SkimError("The model's prompt has other labels than the model. Copy it again.")
        return reader

    def connect(self, endpoint: Endpoint) -> None:
        """Say where the model is."""
        self._endpoint = endpoint

    def anew(self) -> Self:
        """Return a reader of the same prompt and address, with the usual `patience`."""
        reader = type(self)(self.prompt)
        reader._endpoint = self._endpoint
        return reader

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Send a request for each different text, side by side."""
        distinct = list(dict.fromkeys(texts))
        pool = ThreadPoolExecutor(min(self.concurrency, len(distinct)))
        try:
            rows = dict(zip(distinct, pool.map(self._ask, distinct), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        scores = np.array([rows[text] for text in texts], np.float32)
        if np.isnan(scores).any():
            raise ReaderUnavailableError(scores)
        return scores

    def close(self) -> None:
        """Close the connections."""
        with self._starting:
            if self._chat:
                self._chat.close()
            self._chat = None

    def _ask(self, text: str) -> Floats:
        """Return a text's probabilities, or NaN."""
        from keras_skim.network.chat import NoAnswerError

        chat, row = self._started(), None
        with self._slots:
            if (started := self._breaker.attempt(self.patience)) is not None:
                try:
                    messages, schema = self.prompt.messages(text), self.prompt.schema
                    row = self.prompt.probabilities(*chat.complete(messages, schema, self.patience))
                    self._breaker.succeeded()
                except NoAnswerError:
                    self._breaker.succeeded()  # One text's refusal must not cost others theirs.
                except OSError as error:
                    if self._breaker.failed(started):
                        _log.warning("No answer from the LLM (%s).", error)
        return np.full(len(self.labels), np.nan) if row is None else row

    def _started(self) -> "Chat":
        from keras_skim.network.chat import Chat  # The SDK takes half a second to import.

        if self._endpoint is None:
            raise SkimError(
                "This model's reader is an LLM, whose address no folder holds. Give it with "
                "--llm-url, or predict with --use skim."
            )
        with self._starting:
            self._chat = self._chat or Chat(self._endpoint, self.prompt.model)
            return self._chat
