"""A frozen sentence encoder on LiteRT, and the archive that holds it.

The encoder is a list of stages, each a `.tflite` graph of a few blocks. The file is the first stage
with a NumPy `.npz` archive appended, which LiteRT ignores. The other stages are in the archive. So
is the word table, since the converter would take gigabytes to copy a multilingual one.
"""

import io
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_skim.interpreter import Signatures
from keras_skim.readers.word_pieces import packed_inputs
from keras_skim.text.pieces import Pieces

Arrays = Mapping[str, NDArray[Any]]
_SHARE = 64  # The texts that go through one stage before the next starts.
_SEQUENCE = 64  # Longer ones waste attention between texts, and shorter ones multiply less quickly.


def archive(stages: Sequence[bytes], arrays: Arrays) -> bytes:
    """Return the first stage with the others and the arrays appended."""
    buffer, (first, *later) = io.BytesIO(), stages
    parts: dict[str, Any] = {"graph_bytes": len(first), **arrays}
    parts |= {f"stage_{n}": np.frombuffer(stage, np.uint8) for n, stage in enumerate(later)}
    np.savez(buffer, **parts)
    return first + buffer.getvalue()


def unarchive(content: bytes) -> tuple[list[bytes], dict[str, NDArray[Any]]]:
    """Undo `archive`."""
    with np.lib.npyio.NpzFile(io.BytesIO(content)) as file:
        arrays = dict(file)
    later = [arrays.pop(name).tobytes() for name in [*arrays] if name.startswith("stage_")]
    return [content[: int(arrays.pop("graph_bytes"))], *later], arrays


def json_array(value: Any) -> NDArray[np.uint8]:
    """Return a value as an array that `json.loads(array.tobytes())` reads."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


class Encoded(NamedTuple):
    """What the encoder makes of some texts.

    Attributes:
        means: `[texts, stages, width]`: the mean state after each stage. A file from before 0.6.0
            has one stage, which gives the means of a middle block and of the last.
        steps: If asked for, each text's `[pieces, 2 * width]` last states and input vectors.
    """

    means: NDArray[np.float32]
    steps: list[NDArray[np.float16]]


def last_two(means: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the means of the last two stages side by side, which is what the head reads."""
    return means[:, -2:].reshape(len(means), -1)


def standardizing(means: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the factors that even out the features of `last_two`. A few are very large."""
    variances = means.var(0).reshape(2, -1)
    return (variances + 0.1 * variances.mean(1, keepdims=True) + 1e-12).ravel() ** -0.5


class FrozenEncoder:
    """Runs the stages from `convert_encoder`.

    A stage reads many texts before the next one starts, so that its weights stay in the CPU's
    cache. That is quicker than taking a few texts through the whole encoder at a time.

    Args:
        stages: The transformer's blocks.
        arrays: The int8 `table`, its `row_scales`, and `about` with the tokenizer and the prefix.
        threads: How many threads may share a list of texts.
    """

    def __init__(self, stages: Sequence[bytes], arrays: Arrays, threads: int = 1) -> None:
        self.stages, self.arrays = stages, {k: arrays[k] for k in ("about", "table", "row_scales")}
        about = json.loads(arrays["about"].tobytes())
        self.pieces, self._prefix = Pieces(about["tokenizer"], about["limit"]), about["prefix"]
        self._graphs, self._threads = [*map(Signatures, stages)], threads

    def tokenize(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        """Return each text's pieces, after the encoder's prefix."""
        return self.pieces.tokenize(self._prefix + text for text in texts)

    def __call__(
        self, texts: Sequence[str], depth: int | None = None, steps: bool = False
    ) -> Encoded:
        """Encode one text or more, with the first `depth` stages or else with all."""
        rows = self.tokenize(texts)
        encode = partial(self._encode, self._graphs[:depth], steps=steps)
        if len(rows) == 1:
            return encode(rows)
        # Texts of one length make sequences of one shape, for which LiteRT need not plan again.
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]))
        shares = [[rows[row] for row in order[n : n + _SHARE]] for n in range(0, len(rows), _SHARE)]
        if min(self._threads, len(shares)) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                parts = list(pool.map(encode, shares))
        else:
            parts = list(map(encode, shares))
        places, kept = np.argsort(order), [own for part in parts for own in part.steps]
        means = np.concatenate([part.means for part in parts])
        return Encoded(means[places], [kept[place] for place in places] if steps else [])

    def _encode(
        self, stages: list[Signatures], rows: list[NDArray[np.int32]], steps: bool
    ) -> Encoded:
        sequences = list(packed_inputs(rows, _SEQUENCE))
        ids = (inputs.pop("ids") - 1 for inputs in sequences)
        vectors = [self.arrays["table"][own] * self.arrays["row_scales"][own] for own in ids]
        states, means = vectors, []
        for stage in stages:
            outputs = [
                stage.run("serving_states", vectors=own, **inputs)
                for own, inputs in zip(states, sequences, strict=True)
            ]
            states = [output["states"] for output in outputs]
            means.append(np.concatenate([output["means"] for output in outputs]))
        kept = []
        if steps:
            joined = np.hstack([np.concatenate(states), np.concatenate(vectors)], dtype=np.float16)
            kept = np.split(joined, np.cumsum([*map(len, rows)])[:-1])
        return Encoded(np.hstack(means).reshape(len(rows), -1, states[0].shape[1]), kept)
