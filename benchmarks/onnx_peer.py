"""The alternative to a cascade: the same encoder for every text, on ONNX Runtime in int8."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from encoders import Encoder
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx_encoder import int8_encoder
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from keras_skim import Rows

_BATCH = 8  # Texts of similar length. Batches of 16 are slower.
_PENALTIES = (0.03, 0.1, 0.3, 1.0)


class OnnxEncoder:
    """Gives the mean of each text's last states, on one thread."""

    def __init__(self, encoder: Encoder) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        file = int8_encoder(encoder.name, user_cache_path("keras_skim_benchmarks"))
        slower = ["SkipLayerNormFusion"]
        self._session = onnxruntime.InferenceSession(file, options, disabled_optimizers=slower)
        description = json.loads(Path(hf_hub_download(encoder.name, "tokenizer.json")).read_bytes())
        plain = json.dumps(description | {"padding": None, "truncation": None})
        self._tokenizer, self._encoder = Tokenizer.from_str(plain).compile(), encoder

    def __call__(self, texts: list[str]) -> NDArray[Any]:
        """Return `[texts, width]` means."""
        *_, prefix, limit = self._encoder
        rows = [self._tokenizer.encode(prefix + text).ids[:limit] for text in texts]
        order, parts = np.argsort([*map(len, rows)]), []
        for start in range(0, len(rows), _BATCH):
            batch = [rows[row] for row in order[start : start + _BATCH]]
            ids, mask = np.zeros((2, len(batch), len(batch[-1])), np.int32)
            for number, row in enumerate(batch):
                ids[number, : len(row)], mask[number, : len(row)] = row, 1
            (states,) = self._session.run(None, {"ids": ids, "mask": mask})
            shares = (mask / mask.sum(1, keepdims=True)).astype(np.float32)
            parts.append((shares[:, None] @ states)[:, 0])
        return np.concatenate(parts)[np.argsort(order)]


class OnnxPeer:
    """Kernel ridge regression on the encoder's mean state.

    It has our kernel, without the TF-IDF part, which would slow it.
    """

    def __init__(self, rows: Rows, encoder: Encoder) -> None:
        self._means = OnnxEncoder(encoder)
        self.labels, means = sorted(rows.counts()), self._means(rows.texts)
        self._centre = means.mean(0)
        self._anchors = self._units(means)
        self._dual = _ridge(self._kernel(means), rows.flags(self.labels).astype(np.float32))

    def __call__(self, texts: list[str]) -> NDArray[Any]:
        """Return a score for each label."""
        return self._kernel(self._means(texts)) @ self._dual

    def _kernel(self, means: NDArray[Any]) -> NDArray[Any]:
        return np.exp(self._units(means) @ self._anchors.T - 1)

    def _units(self, means: NDArray[Any]) -> NDArray[Any]:
        centred = means - self._centre
        return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def _ridge(kernel: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
    """Return the dual coefficients of the penalty with the lowest leave-one-out error."""
    eye = np.eye(len(kernel), dtype=np.float32)
    inverses = (np.linalg.inv(kernel + penalty * eye) for penalty in _PENALTIES)
    best = min(inverses, key=lambda own: np.square(own @ targets / own.diagonal()[:, None]).sum())
    return best @ targets
