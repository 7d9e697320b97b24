"""The check that the exported files answer as the Keras models do."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.conversion.skim_file import lengths
from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.answers import Scores
from keras_skim.policy.policy import Policy
from keras_skim.policy.task import SINGLE_LABEL, Task
from keras_skim.readers import Reader, TransformerReader
from keras_skim.runtime.skim_file import SkimFile
from keras_skim.text.batching import map_batches
from keras_skim.text.encoding import code_points

_EDGE_CASES = ["", "\0", "qzxv \ud800", "Ça va? İYİ 好吃 ❤️"]
_MOST_TEXTS = 2_000
# Rounding to int8 moves a probability by about 0.003, which can only flip a near tie.
_MEAN_GAP, _WIDE_GAP, _WIDE_SHARE = 0.02, 0.15, 0.005
_STEEP_SHARE = 0.08  # The gate jumps where a text turns unfamiliar, and some texts are near there.
# A transformer is rounded at every layer, and one text in a hundred is that far out.
_TRANSFORMER_WIDE_SHARE, _TRANSFORMER_PIECES = 0.1, 5_000


def skim_outputs(model: keras.Model, texts: Sequence[str]) -> tuple[Floats, Floats]:
    """Return the scores and the gates of a model from `add_gate`."""

    def outputs(text: tf.Tensor) -> tf.Tensor:
        skimmed = model(text)
        return tf.concat([skimmed["scores"], skimmed["gate"]], 1)

    both = _run(outputs, [*map(code_points, texts)])
    return both[:, :-1], both[:, -1]


def check_skim(
    model: keras.Model,
    typicality: Callable[[Any], Floats],
    policy: Policy,
    file: SkimFile,
    texts: Sequence[str],
) -> float:
    """Return the share of texts on which the file gives Keras's label, or fail if scores differ.

    The file must do what the policy makes of the Keras model's probabilities. It differs on
    purpose for unusually long texts and for must-pass phrases, so those are left out.
    """
    everything = _sample(texts)
    plain = lengths(model, everything) <= (policy.usual_length or np.inf)
    plain &= (file(everything).gate > 0) | (not policy.must_pass)
    everything = [*compress(everything[: -len(_EDGE_CASES)], plain), *_EDGE_CASES]
    probabilities, head = skim_outputs(model, everything)
    reading = Scores(probabilities, typicality(model.get_layer("tokenizer").tokenize(everything)))
    logits, familiar = policy.ordinary_logits(reading), policy.familiar(reading)
    expected, skimmed = policy.kept(logits, familiar, head), file(everything)
    _compare("skim.tflite's scores", skimmed.scores, expected.scores)
    _compare("skim.tflite's familiarities", skimmed.familiarity, expected.familiarity, _STEEP_SHARE)
    _compare("skim.tflite's gates", skimmed.gate, expected.gate, _STEEP_SHARE)
    if "chosen" in policy.task.outputs:
        _compare("skim.tflite's labels", skimmed.chosen.ravel() * 1, expected.chosen.ravel(), 0.02)
    alone = np.array([file.alone(text)[0] for text in everything])
    _compare("skim.tflite's single scores", alone, expected.scores)
    return _same_label(skimmed.scores, expected.scores)


def check_bilstm(
    model: keras.Model, file: Reader, texts: Sequence[str], task: Task = SINGLE_LABEL
) -> float:
    """Return the share of texts on which the BiLSTM's file gives Keras's label, or fail."""
    everything = _sample(texts)
    expected = task.probabilities(_run(model, [*map(code_points, everything)]))
    _compare("reader.tflite's scores", scores := file(everything), expected)
    return _same_label(scores, expected)


def check_transformer(
    model: keras.Model,
    columns: list[int],
    file: TransformerReader,
    texts: Sequence[str],
    task: Task = SINGLE_LABEL,
) -> float:
    """Check a transformer as `check_bilstm` does, on a sample that takes Keras a few seconds."""
    step = 1 + sum(map(len, file.pieces.tokenize(texts))) // _TRANSFORMER_PIECES
    everything = [*texts[::step], *_EDGE_CASES]
    expected = task.probabilities(_run(model, file.pieces.tokenize(everything)))[:, columns]
    _compare(
        "the transformer's scores", scores := file(everything), expected, _TRANSFORMER_WIDE_SHARE
    )
    return _same_label(scores, expected)


def _sample(texts: Sequence[str]) -> list[str]:
    return [*texts[:: 1 + (len(texts) - 1) // _MOST_TEXTS], *_EDGE_CASES]


def _run(function: Callable[[tf.Tensor], tf.Tensor], rows: list[NDArray[np.int32]]) -> Floats:
    ids = tf.TensorSpec([None, None], tf.int32)
    traced = tf.function(lambda batch: function(batch), autograph=False)
    return map_batches(traced.get_concrete_function(ids), rows)


def _same_label(actual: Floats, expected: Floats) -> float:
    return float(np.mean((actual.argmax(1) == expected.argmax(1))[: -len(_EDGE_CASES)]))


def _compare(what: str, actual: Any, expected: Any, wide_share: float = _WIDE_SHARE) -> None:
    gaps = np.abs(actual - expected).reshape(len(actual), -1).max(axis=1)
    mean_gap = _MEAN_GAP + (wide_share == _STEEP_SHARE) * _STEEP_SHARE
    if not (gaps.mean() <= mean_gap and np.mean(gaps > _WIDE_GAP) <= wide_share):
        raise SkimError(
            f"Export failed, and nothing was written: {what} differ from Keras's by "
            f"{gaps.mean():.3f} on average and up to {gaps.max():.3f}. This is a fault in "
            "keras_skim or the converter, so please report it with your TensorFlow version."
        )
