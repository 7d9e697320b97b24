"""What every reader can do, and what a reader needs in order to be saved in a model folder."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.policy.answers import Answers, Scores
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.text.encoding import MAX_CHARS

Probabilities = NDArray[np.float32]  # [texts, labels]
_EMPTY_TEXT_MICROSECONDS = 20


class ReaderUnavailableError(OSError):
    """A reader could not be reached, so the cascade falls back on the skim model.

    Attributes:
        answered: The probabilities of the first texts, as many as it got to. A text among them
            that it could not answer has a row of NaN.
    """

    def __init__(self, answered: Probabilities) -> None:
        super().__init__("The reader could not be reached.")
        self.answered = answered


class Reader(Protocol):
    """Texts in, probabilities out. A reader implements `read`, and inherits the rest.

    Attributes:
        labels: The order of the probabilities.
        llm: The LLM that it asks, if it asks one. Such a reader is slow, and costs money.
    """

    labels: list[str]
    llm: ChatClassifier | None = None

    @abstractmethod
    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the probabilities of one text or more. Callers use `reader(texts)`."""

    def __call__(self, texts: Sequence[str]) -> Probabilities:
        """Return a row of probabilities for each text, in order.

        Raises:
            ReaderUnavailableError: If the model is out of reach for now.
        """
        return self.read(texts) if len(texts) else np.zeros((0, len(self.labels)), np.float32)

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Scores | Answers:
        """Return the probabilities of one text or more, and their typicality if it measures that.

        A server gives finished answers instead. Without `all_scores`, those may have only the
        best label's score.
        """
        return Scores(self(texts))

    def cost(self, text: str) -> int:
        """Estimate the microseconds that a text takes. The server bounds its queue by this."""
        return min(len(text), MAX_CHARS) + _EMPTY_TEXT_MICROSECONDS

    def close(self) -> None:
        """Release its connections, if it has any."""
        if self.llm:
            self.llm.close()


class SavedReader(Reader, Protocol):
    """A kind of reader that a model folder can name. Loading it must be cheap.

    Attributes:
        kind: Its name in `KINDS` and in `model.json`.
        format_version: The oldest folder format whose releases can run a newly trained one.
        content: What `load` needs, saved as `reader.tflite`. If it is empty, there is no such file.
    """

    kind: str
    format_version: int
    content: bytes = b""

    @classmethod
    @abstractmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader whose `content` this is. It starts its model at the first text."""
