"""What the readers that run a transformer share: their cost, and several texts a sequence."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.readers.protocol import SavedReader
from keras_skim.text.encoding import MAX_CHARS
from keras_skim.text.pieces import Pieces


class WordPieceReader(SavedReader):
    """A reader whose file holds its tokenizer, and whose time grows with a text's pieces."""

    def __init__(self, content: bytes, labels: list[str], threads: int = 1) -> None:
        self.content, self.labels, self._threads = content, labels, threads

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader of a `reader.tflite`."""
        return cls(content, labels)

    @property
    @abstractmethod
    def pieces(self) -> Pieces:
        """The tokenizer that the file holds."""

    def cost(self, text: str) -> int:
        """Estimate the microseconds from the text's bytes, four of which make about one piece."""
        pieces = len(text[:MAX_CHARS].encode(errors="replace")) / 4 + 4
        return math.ceil(self._piece_microseconds * min(pieces, self.pieces.limit))

    @cached_property
    def _piece_microseconds(self) -> float:
        sample = ["How long does it take to read these few words?"] * 8
        self(sample)
        started = time.thread_time()
        self(sample)
        return (time.thread_time() - started) * 1e6 / sum(map(len, self.pieces.tokenize(sample)))


def packed_inputs(rows: list[NDArray[np.int32]], most: int) -> Iterator[dict[str, NDArray[Any]]]:
    """Yield the inputs of `serving_pieces` for texts' ids, in sequences of up to `most`."""
    start = length = 0
    for end, row in enumerate(rows):
        if length and length + len(row) > most:
            yield _inputs(rows[start:end])
            start, length = end, 0
        length += len(row)
    yield _inputs(rows[start:])


def _inputs(rows: list[NDArray[np.int32]]) -> dict[str, NDArray[Any]]:
    return {"ids": np.concatenate(rows), **_layout(*map(len, rows))}


@lru_cache(maxsize=512)
def _layout(*lengths: int) -> dict[str, NDArray[Any]]:
    """Return the inputs that say where texts of these lengths are in their sequence."""
    starts = np.cumsum(lengths) - lengths
    return {
        "places": (np.arange(sum(lengths)) - np.repeat(starts, lengths)).astype(np.int32),
        "members": np.repeat(np.eye(len(lengths), dtype=np.float32), lengths, axis=1),
        "starts": starts.astype(np.int32),
    }
