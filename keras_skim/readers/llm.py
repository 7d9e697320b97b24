"""A chat model that answers every escalated text, as a reader or a teacher."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.protocol import Probabilities, ReaderUnavailableError, SavedReader


class LLMReader(SavedReader):
    """An LLM alone, as 0.4.0 saved it. Training saves a `ChainReader`."""

    kind, format_version = "llm", 4
    llm: ChatClassifier

    def __init__(self, llm: ChatClassifier) -> None:
        self.llm, self.labels, self.content = llm, list(llm.prompt.descriptions), llm.to_json()

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader of a saved prompt. It asks nobody until it is given an address."""
        return cls(ChatClassifier.from_json(content, labels))

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Send a request for each different text, side by side."""
        scores = np.array([*self.llm.answers(texts)], np.float32)
        if np.isnan(scores).any():
            raise ReaderUnavailableError(scores)
        return scores
