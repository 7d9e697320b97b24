"""What stands for the reader when a skim file runs by itself."""

from collections.abc import Sequence

from keras_skim.errors import SkimError
from keras_skim.readers.protocol import Probabilities, Reader


class NoReader(Reader):
    """A cascade with this reader escalates nothing. Asking it anyway is the caller's mistake."""

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Say where a reader can be had."""
        raise SkimError(
            "A skim file by itself has no reader. Pass the model's folder, or a server's address."
        )
