"""The BiLSTM as a reader."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.interpreter import Signatures
from keras_skim.readers.protocol import Probabilities, SavedReader
from keras_skim.text.batching import map_batches
from keras_skim.text.encoding import code_points, pad

# Starting a batch costs as much as this many rows, so more padding than that is worth a new batch.
_PADDING_ROWS = 2


class BiLSTMReader(SavedReader):
    """Runs a file from `convert_bilstm` on LiteRT."""

    kind, format_version = "bilstm", 1

    def __init__(self, content: bytes, labels: list[str]) -> None:
        self.content, self.labels = content, labels

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader of a `reader.tflite`."""
        return cls(content, labels)

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Read the texts in batches of similar length."""
        rows = [code_points(text) for text in texts]
        if len(rows) == 1:
            return self._run(pad(rows))
        return map_batches(self._run, rows, padding=_PADDING_ROWS)

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures(self.content)

    def _run(self, text: NDArray[np.int32]) -> Probabilities:
        return self._signatures.run("serving_default", text=text)["scores"]
