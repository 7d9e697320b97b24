"""What every reader can do."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.network.endpoint import Endpoint
from keras_skim.policy.answers import Answers, Scores
from keras_skim.text.encoding import MAX_CHARS

Probabilities = NDArray[np.float32]  # [texts, labels]
DEFAULT_DEADLINE = 2.0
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
    """Texts in, probabilities out. A teacher is a `Reader` too.

    A kind implements `load` and `read`, and inherits the rest. Creating one must be cheap: start
    a model when the first text needs it.

    Attributes:
        kind: Its name in `KINDS` and in `model.json`.
        format_version: The oldest folder format whose releases know this kind.
        labels: The order of the probabilities.
        has_file: Whether a folder with this kind must hold `reader.tflite`.
        content: What `load` needs, saved as `reader.tflite`. Empty if nothing can be saved.
        stale: Whether its last answer came from another model than the skim file's.
        concurrency: How many texts to ask about side by side. Over 1 for another service.
        deadline: The seconds that a client should wait for a server that runs it.

    Example:
        reader = KINDS["bilstm"].load(Path("reader.tflite").read_bytes(), ["bad", "good"])
        reader(["Love it"])  # array([[0.02, 0.98]])
    """

    kind: str
    format_version: int
    labels: list[str]
    has_file: bool = True
    content: bytes = b""
    stale: bool = False
    concurrency: int = 1
    deadline: float = DEFAULT_DEADLINE

    @classmethod
    @abstractmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader whose `content` this is."""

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
        """Return all that it can tell of one text or more: by default, their probabilities.

        A reader that has a measure of typicality adds it. One that is a whole cascade's other half
        gives finished answers, which without `all_scores` may have only the best label's score.
        """
        return Scores(self(texts))

    def cost(self, text: str) -> int:
        """Estimate the microseconds that a text takes. The server bounds its queue by this."""
        return min(len(text), MAX_CHARS) + _EMPTY_TEXT_MICROSECONDS

    def connect(self, endpoint: Endpoint) -> None:
        """Say where its model is. A kind that runs here ignores that."""
        return

    def close(self) -> None:
        """Release its connections, if it has any."""
        return
