"""A frozen sentence encoder on LiteRT, and the archive that holds it.

The file is a `.tflite` graph with a NumPy `.npz` archive appended, which LiteRT ignores. The word
table is in the archive, since the converter would take gigabytes to copy a multilingual one.
"""

import io
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.interpreter import Signatures
from keras_skim.readers.word_pieces import packed_inputs
from keras_skim.text.pieces import Pieces

Arrays = Mapping[str, NDArray[Any]]
_SHORTEST_SHARE = 16  # Texts. Fewer are not worth a thread.


def archive(graph: bytes, arrays: Arrays) -> bytes:
    """Return a graph with arrays appended."""
    buffer = io.BytesIO()
    parts: dict[str, Any] = {"graph_bytes": len(graph), **arrays}
    np.savez(buffer, **parts)
    return graph + buffer.getvalue()


def unarchive(content: bytes) -> tuple[bytes, dict[str, NDArray[Any]]]:
    """Undo `archive`."""
    with np.lib.npyio.NpzFile(io.BytesIO(content)) as file:
        arrays = dict(file)
    return content[: int(arrays.pop("graph_bytes"))], arrays


def json_array(value: Any) -> NDArray[np.uint8]:
    """Return a value as an array that `json.loads(array.tobytes())` reads."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


class Encoded(NamedTuple):
    """What the encoder makes of some texts.

    Attributes:
        means: `[texts, 2 * width]`: the mean state of a middle block, and of the last.
        steps: If asked for, each text's `[pieces, 2 * width]` last states and input vectors.
    """

    means: NDArray[np.float32]
    steps: list[NDArray[np.float16]]

    @classmethod
    def joined(cls, parts: Sequence["Encoded"]) -> Self:
        """Put the texts of several parts in one, in order."""
        means, steps = zip(*parts, strict=True)
        return cls(np.concatenate(means), list(chain.from_iterable(steps)))


class FrozenEncoder:
    """Runs a graph from `convert_encoder`.

    Args:
        graph: The transformer's blocks.
        arrays: The int8 `table`, its `row_scales`, and `about` with the tokenizer and the prefix.
        threads: How many interpreters may share a list of texts.
    """

    def __init__(self, graph: bytes, arrays: Arrays, threads: int = 1) -> None:
        self.graph, self.arrays = graph, {k: arrays[k] for k in ("about", "table", "row_scales")}
        about = json.loads(arrays["about"].tobytes())
        self.pieces, self._prefix = Pieces(about["tokenizer"], about["limit"]), about["prefix"]
        self._interpreters = [Signatures(graph) for _ in range(threads)]

    def tokenize(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        """Return each text's pieces, after the encoder's prefix."""
        return self.pieces.tokenize(self._prefix + text for text in texts)

    def __call__(self, texts: Sequence[str], steps: bool = False) -> Encoded:
        """Encode one text or more."""
        rows = self.tokenize(texts)
        size = max(-(-len(rows) // len(self._interpreters)), _SHORTEST_SHARE)
        if size >= len(rows):
            return self._encode(self._interpreters[0], rows, steps)
        shares = [rows[start : start + size] for start in range(0, len(rows), size)]
        with ThreadPoolExecutor(len(shares)) as pool:
            parts = list(pool.map(self._encode, self._interpreters, shares, [steps] * len(shares)))
        return Encoded.joined(parts)

    def _encode(self, graph: Signatures, rows: list[NDArray[np.int32]], steps: bool) -> Encoded:
        means, kept = [], []
        for inputs in packed_inputs(rows):
            ids = inputs.pop("ids") - 1
            vectors = self.arrays["table"][ids] * self.arrays["row_scales"][ids]
            outputs = graph.run("serving_states", vectors=vectors, **inputs)
            means.append(outputs["means"])
            if steps:
                joined = np.hstack([outputs["states"], vectors], dtype=np.float16)
                kept += np.split(joined, inputs["starts"][1:])
        return Encoded(np.concatenate(means), kept)
