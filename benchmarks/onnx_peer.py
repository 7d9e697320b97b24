"""The alternative to a cascade: the same encoder for every text, on ONNX Runtime in int8."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx_encoder import int8_encoder
from platformdirs import user_cache_path

from keras_skim import Rows
from keras_skim.pretrained.encoders import SentenceEncoder, choose_encoder
from keras_skim.text.encoding import pad
from keras_skim.text.pieces import Pieces

_BATCH = 8  # Texts of similar length. Batches of 16 are slower.
_PENALTIES = (0.03, 0.1, 0.3, 1.0)


class OnnxPeer:
    """Kernel ridge regression on the encoder's mean state, on one thread.

    It has our tokenizer and our kernel, without the TF-IDF part, which would slow it. By default
    its encoder is the one that `train` picks for these rows.
    """

    def __init__(self, rows: Rows, encoder: SentenceEncoder | None = None) -> None:
        encoder = encoder or choose_encoder(rows.texts)[0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        file = int8_encoder(encoder.name, user_cache_path("keras_skim_benchmarks"))
        slower = ["SkipLayerNormFusion"]
        self._session = onnxruntime.InferenceSession(file, options, disabled_optimizers=slower)
        tokenizer = Path(hf_hub_download(encoder.name, "tokenizer.json")).read_text("utf-8")
        self._pieces, self._prefix = Pieces(tokenizer, encoder.limit), encoder.prefix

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

    def _means(self, texts: list[str]) -> NDArray[Any]:
        rows = self._pieces.tokenize(self._prefix + text for text in texts)
        order, parts = np.argsort([*map(len, rows)]), []
        for start in range(0, len(rows), _BATCH):
            ids = pad([rows[row] for row in order[start : start + _BATCH]])
            mask = np.sign(ids)
            (states,) = self._session.run(None, {"ids": ids - mask, "mask": mask})
            shares = (mask / mask.sum(1, keepdims=True)).astype(np.float32)
            parts.append((shares[:, None] @ states)[:, 0])
        return np.concatenate(parts)[np.argsort(order)]


def _ridge(kernel: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
    """Return the dual coefficients of the penalty with the lowest leave-one-out error."""
    eye = np.eye(len(kernel), dtype=np.float32)
    inverses = (np.linalg.inv(kernel + penalty * eye) for penalty in _PENALTIES)
    best = min(inverses, key=lambda own: np.square(own @ targets / own.diagonal()[:, None]).sum())
    return best @ targets
