"""The peer of a MiniLM reader: its published int8 ONNX export, on ONNX Runtime and one thread."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.text.encoding import pad
from keras_skim.text.pieces import Pieces

_EXPORT, _BATCH = "Xenova/all-MiniLM-L6-v2", 16


class OnnxPeer:
    """The mean of MiniLM's states under logistic regression, with the same tokenizer as ours."""

    def __init__(self, rows: Rows) -> None:
        from sklearn.linear_model import LogisticRegression

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        file = hf_hub_download(_EXPORT, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(file, options)
        tokenizer = Path(hf_hub_download(_EXPORT, "tokenizer.json")).read_text("utf-8")
        self._pieces = Pieces(tokenizer, limit=512)
        head = LogisticRegression(max_iter=500).fit(self._means(rows.texts), rows.labels)
        self.labels, self._kernel, self._bias = (
            head.classes_.tolist(),
            head.coef_.T,
            head.intercept_,
        )

    def __call__(self, texts: list[str]) -> NDArray[Any]:
        """Return probabilities, for three labels or more."""
        odds = np.exp(self._means(texts) @ self._kernel + self._bias)
        return odds / odds.sum(1, keepdims=True)

    def _means(self, texts: list[str]) -> NDArray[Any]:
        """Read the texts in batches of similar length, which is the quickest way."""
        rows = self._pieces.tokenize(texts)
        order, means = np.argsort([*map(len, rows)]), np.empty((len(rows), 384), np.float32)
        for start in range(0, len(rows), _BATCH):
            ids = pad([rows[row] for row in order[start : start + _BATCH]]).astype(np.int64)
            mask = np.sign(ids)
            inputs = {"input_ids": ids - mask, "attention_mask": mask, "token_type_ids": 0 * mask}
            (states,) = self._session.run(None, inputs)
            means[order[start : start + _BATCH]] = np.einsum(
                "tp,tpw->tw", mask / mask.sum(1, keepdims=True), states
            )
        return means
