"""A frozen sentence encoder under heads fitted to the user's labels, as a reader."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.interpreter import MOST_AT_ONCE, Signatures
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.answers import Scores
from keras_skim.policy.task import task_for
from keras_skim.readers.protocol import Probabilities
from keras_skim.readers.sentence_encoder import FrozenEncoder, last_two, unarchive
from keras_skim.readers.typicality import Centroids
from keras_skim.readers.word_pieces import WordPieceReader
from keras_skim.text.batching import length_batches
from keras_skim.text.normalization import Normalizer
from keras_skim.text.pieces import Pieces

_BLOCK = 512  # Texts at a time, which bounds the memory of their states.


class EncoderReader(WordPieceReader):
    """A kernel head on a frozen encoder. A file from before 0.5.0 may add a BiLSTM head."""

    kind, format_version = "encoder", 6

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return a reader that shares a long list among the cores, or `OMP_NUM_THREADS` of them."""
        asked = os.environ.get("OMP_NUM_THREADS", "")
        return cls(content, labels, max(int(asked), 1) if asked.isdecimal() else MOST_AT_ONCE)

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the texts' probabilities."""
        return self.assess(texts).probabilities.astype(np.float32)

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Scores:
        """Encode each text once, for its probabilities and for its typicality."""
        blocks = (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK))
        return _joined(self._model.assess(block)[0] for block in blocks)

    def embed(self, blocks: Iterable[Sequence[str]]) -> tuple[Scores, Floats, Floats]:
        """Return the texts' scores, unit vectors, and cosines with the nearest training text."""
        model, parts = self._model, []
        for block in blocks:
            scores, means = model.assess(block)
            vectors, anchors = model.anchors.units(means), model.anchors.states
            parts.append((scores, vectors / 2**0.5, (vectors @ anchors.T).max(1) / 2))
        scored, embedded, nearest = zip(*parts, strict=True)
        return _joined(scored), np.concatenate(embedded), np.concatenate(nearest)

    @property
    def pieces(self) -> Pieces:
        """The tokenizer that the file holds."""
        return self._model.encoder.pieces

    @cached_property
    def _model(self) -> "_Model":
        return _Model(self.content, self._threads)


class _Model:
    """The file's parts, started."""

    def __init__(self, content: bytes, threads: int) -> None:
        from keras_skim.readers.kernel import Anchors  # SciPy would slow the start of `predict`.

        stages, arrays = unarchive(content)
        self.encoder = FrozenEncoder(stages, arrays, threads)
        self.normalize = Normalizer(**json.loads(arrays["normalizer"].tobytes()))
        self.anchors = Anchors.from_arrays(arrays)
        self.middle_share, self.dual = float(arrays["middle_share"]), arrays["dual"]
        self.bilstm = Signatures(arrays["bilstm"].tobytes()) if "bilstm" in arrays else None
        # Files from before 0.4.0 have none of these three.
        self.bias, self.task = arrays.get("bias", 0), task_for(bool(arrays.get("multilabel")))
        self.centroids = Centroids.from_arrays(arrays)

    def assess(self, texts: Sequence[str]) -> tuple[Scores, NDArray[np.float32]]:
        texts = list(map(self.normalize, texts))
        encoded = self.encoder(texts, steps=self.bilstm is not None)
        means, steps = last_two(encoded.means), encoded.steps
        shared = self.anchors.shared_terms(texts)
        logits = self.anchors.kernel(means, shared, self.middle_share) @ self.dual
        logits = logits + self.bias + (_bilstm_logits(self.bilstm, steps) if self.bilstm else 0)
        typicality = self.centroids.typicality(means) if self.centroids else None
        return Scores(self.task.probabilities(logits), typicality), means


def _joined(parts: Iterable[Scores]) -> Scores:
    scores, typicality, _ = zip(*parts, strict=True)
    known = typicality[0] is not None
    return Scores(np.concatenate(scores), np.concatenate(typicality) if known else None)


def _bilstm_logits(graph: Signatures, steps: Sequence[NDArray[Any]]) -> NDArray[np.float32]:
    """Run the BiLSTM head of a file from 0.3.0 or 0.4.0 on each text's `Encoded.steps`."""
    batches, logits = list(length_batches([*map(len, steps)], 64, 4_096, padding=2)), []
    for batch in batches:
        kept = np.zeros((len(steps[batch[-1]]), len(batch)), np.float32)
        padded = np.zeros((*kept.shape, steps[0].shape[1]), np.float32)
        for column, row in enumerate(batch):
            padded[: len(steps[row]), column], kept[: len(steps[row]), column] = steps[row], 1
        logits.append(graph.run("serving_default", steps=padded, kept=kept)["logits"])
    return np.concatenate(logits)[np.argsort(np.concatenate(batches))]
