"""Raw text as the code points that every model takes, in training and in the exported files."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

# The models read this many code points and ignore the rest. IMDB's longest review has 13,704.
MAX_CHARS = 20_000
MARKER = -1  # In a packed vector, this stands before each text.
_PACKED_CHARS = 65_536  # LiteRT takes about 0.1 ms to plan its memory for each vector.
_SURROGATE = re.compile("[\ud800-\udfff]")


def code_points(text: str) -> NDArray[np.int32]:
    """Return the first `MAX_CHARS` code points of a text. Lone surrogates pass through."""
    return _decode(text[:MAX_CHARS])


def without_surrogates(text: str) -> str:
    """Write lone surrogates as the spaces that the models read them as, for UTF-8 and JSON."""
    return _SURROGATE.sub(" ", text)


def pad(rows: Sequence[NDArray[np.int32]]) -> NDArray[np.int32]:
    """Stack rows of any length into one array, at least one wide, with zeros on the right."""
    padded = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def encode(texts: Sequence[str]) -> NDArray[np.int32]:
    """Return the `[texts, characters]` input of the Keras models."""
    return pad([code_points(text) for text in texts])


def packed_batches(texts: Iterable[str]) -> Iterator[NDArray[np.int32]]:
    """Join texts end to end, each after a `MARKER`, in vectors of a bounded size."""
    texts = list(texts)
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    if sizes.max(initial=0) > MAX_CHARS:
        texts, sizes = [text[:MAX_CHARS] for text in texts], np.minimum(sizes, MAX_CHARS)
    starts, first = np.append(0, np.cumsum(sizes + 1)), 0
    while first < len(texts):
        last = min(int(np.searchsorted(starts, starts[first] + _PACKED_CHARS)), len(texts))
        packed = _decode(" " + " ".join(texts[first:last])).copy()
        packed[starts[first:last] - starts[first]] = MARKER
        yield packed
        first = last


def _decode(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")
