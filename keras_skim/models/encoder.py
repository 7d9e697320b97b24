"""The transformer encoder of Devlin et al. 2019, "BERT", as a reader."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray

from keras_skim.errors import SkimError
from keras_skim.models.pooling import MeanPooling
from keras_skim.pretrained.checkpoint import Checkpoint

Weights = Mapping[str, NDArray[np.float32]]
UNSEEN = -1e4  # Added to the attention score of a piece that must not be seen.
_DROPOUT = 0.1


class EncoderBlock(keras.layers.Layer):
    """Self-attention and then a two-layer network, each added to its input and normalised."""

    def __init__(self, weights: Weights, number: int, heads: int, epsilon: float) -> None:
        super().__init__(name=f"block_{number}")
        self.heads = heads
        self.query, self.key, self.value, self.attention_output, self.down = (
            _dense(weights, f"{number}.{name}")
            for name in ("query", "key", "value", "attention_output", "down")
        )
        self.up = _dense(weights, f"{number}.up", "gelu")
        self.first_norm, self.second_norm = (
            _norm(weights, f"{number}.{name}_norm", epsilon) for name in ("first", "second")
        )
        self.dropout = layers.Dropout(_DROPOUT)
        self.built = True

    def call(self, states: tf.Tensor, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Transform `[texts, pieces, width]` states. Padding is not attended to."""
        texts, width = tf.shape(states)[0], self.attention_output.units
        bias = tf.cast(tf.equal(ids, 0), tf.float32)[:, None, None] * UNSEEN

        def apply(layer: keras.Layer, inputs: tf.Tensor) -> tf.Tensor:
            return layer(inputs, training=training) if layer is self.dropout else layer(inputs)

        flat = tf.reshape(states, [-1, width])
        return tf.reshape(self.transform(apply, flat, flat, bias, texts), [texts, -1, width])

    def transform(
        self,
        apply: Callable[[keras.Layer, tf.Tensor], tf.Tensor],
        queries: tf.Tensor,
        states: tf.Tensor,
        bias: tf.Tensor,
        sequences: Any,
    ) -> tf.Tensor:
        """Transform the `queries` states, which attend to `states`. Both are `[pieces, width]`.

        Training and the exported file differ only in how they `apply` a layer.
        """
        size = self.attention_output.units // self.heads
        query, key, value = (
            tf.transpose(
                tf.reshape(apply(layer, x), [sequences, -1, self.heads, size]), [0, 2, 1, 3]
            )
            for layer, x in ((self.query, queries), (self.key, states), (self.value, states))
        )  # [sequences, heads, pieces, size]
        attention = tf.nn.softmax(tf.matmul(query * size**-0.5, key, transpose_b=True) + bias)
        seen = tf.reshape(
            tf.transpose(attention @ value, [0, 2, 1, 3]), [-1, self.attention_output.units]
        )
        queries = apply(
            self.first_norm, queries + apply(self.dropout, apply(self.attention_output, seen))
        )
        change = apply(self.down, apply(self.up, queries))
        return apply(self.second_norm, queries + apply(self.dropout, change))

    def compute_output_spec(self, states: keras.KerasTensor, *_: Any, **__: Any) -> Any:
        """Keep the shape."""
        return keras.KerasTensor(states.shape)


def build_encoder(
    checkpoint: Checkpoint, classes: int, weights: Weights | None = None
) -> keras.Model:
    """Build a checkpoint's model: `[texts, pieces]` ids from `Pieces` in, logits out.

    A ready classifier keeps its head, which reads the first piece. An encoder gets a new one, on
    the mean of the pieces or on the first, as its makers pool. The tables of words and positions
    are frozen. `weights` replace the checkpoint's own.
    """
    try:
        return _build(checkpoint, weights or checkpoint.weights(), classes)
    except KeyError as error:
        raise SkimError(f"The weights of {checkpoint.name} lack {error}.") from error


def _build(checkpoint: Checkpoint, weights: Weights, classes: int) -> keras.Model:
    words = np.pad(weights["word.weight"], ((1, 0), (0, 0)))
    positions = weights["position.weight"][checkpoint.first_position :][: checkpoint.pieces.limit]
    if "token_type.weight" in weights:
        positions = positions + weights["token_type.weight"][0]

    ids = keras.Input((None,), dtype="int32", name="ids")
    position = keras.ops.cumsum(keras.ops.ones_like(ids), axis=1) - 1
    states = _table(words, "words")(ids) + _table(positions, "positions")(position)
    states = layers.Dropout(_DROPOUT)(_norm(weights, "LayerNorm", checkpoint.epsilon, 3)(states))
    for number in range(sum(name.endswith(".query.weight") for name in weights)):
        states = EncoderBlock(weights, number, checkpoint.heads, checkpoint.epsilon)(states, ids)
    if checkpoint.columns is None:
        mean = MeanPooling(name="pooling")
        pooled = mean(states, mask=ids > 0) if checkpoint.averaged else states[:, 0]
        logits = layers.Dense(classes, name="logits")(pooled)
    else:
        activation = "relu" if checkpoint.family == "distilbert" else "tanh"
        logits = _dense(weights, "logits")(_dense(weights, "hidden", activation)(states[:, 0]))
    return keras.Model(ids, logits, name="encoder")


def _table(rows: NDArray[np.float32], name: str) -> keras.Layer:
    return layers.Embedding(*rows.shape, "zeros", weights=[rows], trainable=False, name=name)


def _dense(weights: Weights, name: str, activation: str | None = None) -> keras.Layer:
    kernel = weights[f"{name}.weight"].T
    layer = layers.Dense(kernel.shape[1], activation, kernel_initializer="zeros", name=name)
    layer.build((None, len(kernel)))
    layer.set_weights([kernel, weights[f"{name}.bias"]])
    return layer


def _norm(weights: Weights, name: str, epsilon: float, rank: int = 2) -> keras.Layer:
    layer = layers.LayerNormalization(epsilon=epsilon, name=name)
    layer.build((None,) * (rank - 1) + weights[f"{name}.weight"].shape)
    layer.set_weights([weights[f"{name}.weight"], weights[f"{name}.bias"]])
    return layer
