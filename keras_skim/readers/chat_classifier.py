"""Classifying texts with a chat model."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Self

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.network.chat_messages import Completion, NoAnswerError, Question
from keras_skim.readers.prompt import Prompt

if TYPE_CHECKING:  # httpx would slow the start of every model that has no LLM.
    from keras_skim.network.llm import LLMClient

_REPLY_TOKENS, _MOST_REPLY_TOKENS = 12, 1024


class ChatClassifier:
    """Asks about each text in a request of its own, so that no text can sway another's answer.

    Attributes:
        prompt: What it asks. This is all that a model folder saves.
        client: Where it asks. Only the user gives that, so a loaded one has none at first.
    """

    def __init__(self, prompt: Prompt, client: "LLMClient | None" = None) -> None:
        self.prompt, self.client = prompt, client
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        self._options = {
            "model": prompt.model,
            "temperature": 0,
            "max_tokens": _MOST_REPLY_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": schema},
        } | ({} if prompt.multilabel else {"logprobs": True, "top_logprobs": 20})

    @classmethod
    def from_json(cls, content: bytes, labels: list[str]) -> Self:
        """Undo `to_json`, and check that the prompt has these labels."""
        try:
            classifier = cls(Prompt(**json.loads(content)))
        except (ValueError, TypeError) as error:
            raise SkimError("The model's prompt is damaged. Copy the model again.") from error
        if list(classifier.prompt.descriptions) != labels:
            raise SkimError("The model's prompt has other labels than the model. Copy it again.")
        return classifier

    def to_json(self) -> bytes:
        """Return the prompt, to be saved."""
        return json.dumps(asdict(self.prompt)).encode()

    def answers(self, texts: Sequence[str]) -> Iterator[Floats]:
        """Yield each text's probabilities as soon as they are there, or NaN if it got none."""
        blank = [np.nan] * len(self.prompt.descriptions)
        for answer in self._connected().ask([*map(self.question, texts)]):
            yield np.array(answer or blank, np.float32)

    def question(self, text: str) -> Question:
        """Return the request about a text."""
        return Question(self.prompt.messages(text), self._options, self._read, _REPLY_TOKENS)

    def for_server(self, workers: int) -> "LLMClient":
        """Check the address and the key, and return the client for each worker of a server."""
        return self._connected().for_server(self.question("ready"), workers)

    def close(self) -> None:
        """Close the connections."""
        if self.client:
            self.client.close()

    def _connected(self) -> "LLMClient":
        if self.client is None:
            raise SkimError(
                "This model's reader is an LLM, or asks one, and no folder holds its address. "
                "Give it with --llm-url, or predict with --use skim."
            )
        return self.client

    def _read(self, reply: Completion) -> list[float]:
        if reply.cut:
            raise NoAnswerError(f"The reply was cut off after {_MOST_REPLY_TOKENS:,} tokens.")
        if (row := self.prompt.probabilities(reply.content, reply.tokens)) is None:
            raise NoAnswerError(
                "The reply is not JSON with the labels that were asked for. Choose a model that "
                "follows instructions."
            )
        return [float(f"{value:.7g}") for value in row]


def connect(llm_url: "str | LLMClient | None", limit: int | None) -> "LLMClient | None":
    """Return a client for an address, if one is given. A client is returned as it is."""
    if llm_url is None:
        return None
    from keras_skim.network.llm import LLMClient

    return llm_url if isinstance(llm_url, LLMClient) else LLMClient(llm_url, limit)
