"""`reader.tflite`: the BiLSTM with a dynamic batch and length, in built-in ops.

Keras's own BiLSTM converts only at batch size 1, because it collects its states in a TensorList.
Here each direction is a loop that carries only what the pooling needs. Attention needs both
directions' states to weigh a step, so it reads the text again once it has the weights.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_skim.conversion.converter import constants, convert, dense, int8_table
from keras_skim.models import pooling as poolings
from keras_skim.policy.task import SINGLE_LABEL, Task

# Takes what is carried, a step's `[texts, units]` states, and the step's number.
Update = Callable[[list[tf.Tensor], tf.Tensor, tf.Tensor], list[tf.Tensor]]


def convert_bilstm(model: keras.Model, task: Task = SINGLE_LABEL) -> bytes:
    """Convert a model from `build_reader` whose embedding is folded."""

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32, "text")], autograph=False)
    def serving_default(text: tf.Tensor) -> dict[str, tf.Tensor]:
        ids = model.get_layer("tokenizer").call(text)
        kept = tf.transpose(tf.cast(model.get_layer("mask").call(ids), tf.float32))
        vectors = int8_table(model.get_layer("embedding"))(tf.transpose(ids))
        lstms = model.get_layer("bilstm").directions
        pooled = _pool(
            model.get_layer("pooling"), [_Direction(x, vectors, kept) for x in lstms], kept
        )
        logits = dense(model.get_layer("logits"), dense(model.get_layer("hidden"), pooled))
        return {"scores": getattr(tf.nn, task.activation)(logits)}

    return convert({"serving_default": serving_default}, int8_kernels=True)


class _Direction:
    """One LSTM over `[steps, texts, features]` vectors, with a `[steps, texts]` mask."""

    def __init__(self, lstm: keras.layers.LSTM, vectors: tf.Tensor, kept: tf.Tensor) -> None:
        self.kernel, self.recurrent, self.bias = constants(lstm)
        self.backward, self.vectors, self.kept = lstm.go_backwards, vectors, kept
        self.steps = tf.shape(kept)[0]
        self.zeros = tf.zeros([tf.shape(kept)[1], lstm.units])

    def sweep(self, update: Update, start: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Return the last state, and what `update` made of all of them."""

        def advance(count: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, carried: Any) -> Any:
            step = self.steps - 1 - count if self.backward else count
            # Two products, so that the small state is not rounded on the large vector's scale.
            gates = tf.gather(self.vectors, step) @ self.kernel + self.bias + state @ self.recurrent
            write, keep, new, read = tf.split(gates, 4, 1)
            live = _column(self.kept, step)
            # Padding is on the right: going backward the cell stays zero until the text starts.
            cell = (tf.sigmoid(keep) * cell + tf.sigmoid(write) * tf.tanh(new)) * live
            output = tf.sigmoid(read) * tf.tanh(cell)  # Zero at padding.
            return count + 1, output + state * (1 - live), cell, update(carried, output, step)

        _, last, _, carried = tf.while_loop(
            lambda count, *_: count < self.steps, advance, (0, self.zeros, self.zeros, start)
        )
        return last, carried

    def summary(self) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return the last state, the sum of the states and their maximum."""

        def update(carried: list[tf.Tensor], state: tf.Tensor, step: tf.Tensor) -> Any:
            # An LSTM's states are above -1, which is where padding is put.
            return [
                carried[0] + state,
                tf.maximum(carried[1], state + (_column(self.kept, step) - 1)),
            ]

        last, (total, peak) = self.sweep(update, [self.zeros, self.zeros - 1])
        return last, total, peak

    def products(self, query: tf.Tensor) -> tf.Tensor:
        """Return each state's dot product with the query and with itself: `[2, steps, texts]`."""

        def update(carried: list[tf.Tensor], state: tf.Tensor, step: tf.Tensor) -> Any:
            here = tf.expand_dims(tf.cast(tf.equal(tf.range(self.steps), step), tf.float32), 1)
            products = tf.stack([tf.reduce_sum(state * other, 1) for other in (query, state)])
            return [carried[0] + here * tf.expand_dims(products, 1)]

        return self.sweep(update, [tf.zeros([2, self.steps, tf.shape(self.kept)[1]])])[1][0]

    def weighted_sum(self, weights: tf.Tensor) -> tf.Tensor:
        """Return the sum of the states under `[steps, texts]` weights."""
        _, (total,) = self.sweep(
            lambda carried, state, step: [carried[0] + state * _column(weights, step)], [self.zeros]
        )
        return total


def _column(table: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
    return tf.expand_dims(tf.gather(table, step), 1)


def _pool(layer: keras.Layer, directions: list[_Direction], kept: tf.Tensor) -> tf.Tensor:
    if isinstance(layer, poolings.AttentionPooling):
        return _attend(directions, np.split(constants(layer)[0], 2), kept, None)
    lasts, totals, peaks = map(list, zip(*(d.summary() for d in directions), strict=True))
    if isinstance(layer, poolings.MaxAttentionPooling):
        return _attend(directions, peaks, kept, layer.epsilon)
    means = [total / tf.expand_dims(tf.reduce_sum(kept, 0), 1) for total in totals]
    parts = {
        poolings.LastPooling: lasts,
        poolings.MeanPooling: means,
        poolings.MaxPooling: peaks,
        poolings.MeanMaxPooling: means + peaks,
    }
    return tf.concat(parts[type(layer)], 1)


def _attend(
    directions: list[_Direction], queries: list[Any], kept: tf.Tensor, epsilon: float | None
) -> tf.Tensor:
    """Attend with a query for each direction. With an `epsilon`, score unit-length states."""
    forward, backward = (d.products(query) for d, query in zip(directions, queries, strict=True))
    scores = forward[0] + backward[0]
    if epsilon is not None:
        scores *= tf.math.rsqrt(forward[1] + backward[1] + epsilon)
    weights = tf.transpose(poolings.attention_weights(tf.transpose(scores), tf.transpose(kept), -1))
    return tf.concat([direction.weighted_sum(weights) for direction in directions], 1)
