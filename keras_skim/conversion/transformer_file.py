"""`reader.tflite` for a transformer: int8, with its tokenizer inside.

Several texts go in as one sequence, in which each attends only to itself. So nothing is padded,
and no op computes a shape, which would keep XNNPACK from running the graph.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.conversion.converter import constants, convert, dense, info_outputs, int8_table
from keras_skim.models.encoder import UNSEEN, EncoderBlock
from keras_skim.policy.task import SINGLE_LABEL, Task
from keras_skim.text.pieces import Pieces

_SAMPLE_TEXTS, _SAMPLE_PIECES = 64, 1024
_STAGE_ENDS = (3, 4, 5, 6)  # In sixths of the blocks: after blocks 6, 8, 10 and 12 of twelve.
_POSITIONS = tf.TensorSpec([None], tf.int32, "places")
_MEMBERS = tf.TensorSpec([None, None], tf.float32, "members")  # [texts, pieces], 1 or 0
_STARTS = tf.TensorSpec([None], tf.int32, "starts")


def convert_transformer(
    model: keras.Model,
    pieces: Pieces,
    columns: list[int],
    sample: Sequence[str],
    task: Task = SINGLE_LABEL,
) -> bytes:
    """Convert a model from `build_encoder`. Its logits come out in the order of `columns`."""
    blocks = _SmoothedBlocks(model, pieces.tokenize(sample[:: 1 + len(sample) // _SAMPLE_TEXTS]))
    ids = tf.TensorSpec([None], tf.int32, "ids")

    @tf.function(input_signature=[ids, _POSITIONS, _MEMBERS, _STARTS], autograph=False)
    def serving_pieces(
        ids: tf.Tensor, positions: tf.Tensor, members: tf.Tensor, starts: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        vectors = int8_table(model.get_layer("words"))(ids)
        names = {layer.name for layer in model.layers}
        averaged = "pooling" in names
        states = blocks.states(blocks.all, vectors, positions, members, starts, not averaged)
        pooled = _mean(members, states) if averaged else states
        pooled = dense(model.get_layer("hidden"), pooled) if "hidden" in names else pooled
        kernel, offset = constants(model.get_layer("logits"))
        return {
            "scores": getattr(tf.nn, task.activation)(pooled @ kernel[:, columns] + offset[columns])
        }

    @tf.function(input_signature=[tf.TensorSpec([1], tf.int32, "zero")], autograph=False)
    def serving_info(zero: tf.Tensor) -> dict[str, tf.Tensor]:
        return info_outputs({"tokenizer": pieces.description, "limit": pieces.limit}, zero)

    return blocks.convert({"serving_pieces": serving_pieces, "serving_info": serving_info})


def convert_encoder(model: keras.Model, sample: list[NDArray[np.int32]]) -> list[bytes]:
    """Convert a model from `build_encoder` without its word table and its head.

    Each graph is a stage of a few blocks. It takes each piece's vector, which after the first stage
    is the `states` of the stage before. It also gives the `means` of each text's states.
    """
    blocks = _SmoothedBlocks(model, sample)
    vectors = tf.TensorSpec([None, model.get_layer("words").output_dim], tf.float32, "vectors")

    def convert_stage(stage: Sequence[EncoderBlock]) -> bytes:
        @tf.function(input_signature=[vectors, _POSITIONS, _MEMBERS, _STARTS], autograph=False)
        def serving_states(
            vectors: tf.Tensor, positions: tf.Tensor, members: tf.Tensor, starts: tf.Tensor
        ) -> dict[str, tf.Tensor]:
            states = blocks.states(stage, vectors, positions, members, starts)
            return {"states": states, "means": _mean(members, states)}

        return blocks.convert({"serving_states": serving_states})

    ends = sorted({math.ceil(len(blocks.all) * sixths / 6) for sixths in _STAGE_ENDS})
    return [convert_stage(blocks.all[start:end]) for start, end in pairwise([0, *ends])]


class _SmoothedBlocks:
    """A transformer's blocks, ready for int8.

    A few of a transformer's features are far larger than the rest, which int8 would round away.
    So each dense layer moves half of that spread, as `sample` shows it, from its input into its
    kernel (Xiao et al. 2023, "SmoothQuant").
    """

    def __init__(self, model: keras.Model, sample: list[NDArray[np.int32]]) -> None:
        self._model, self._scales, self._kernels = model, {}, {}
        self.all = [layer for layer in model.layers if isinstance(layer, EncoderBlock)]
        for layer, peak in self._input_peaks(sample).items():
            kernel = layer.kernel.numpy()
            self._scales[layer.name] = np.sqrt((peak + 0.1) / (np.abs(kernel).max(axis=1) + 0.01))
            self._kernels[layer.name] = tf.Variable(kernel * self._scales[layer.name][:, None])

    def states(
        self,
        blocks: Sequence[EncoderBlock],
        states: tf.Tensor,
        positions: tf.Tensor,
        members: tf.Tensor,
        starts: tf.Tensor,
        first_only: bool = False,
    ) -> tf.Tensor:
        """Run some neighbouring blocks. With `first_only`, return each text's first state alone."""
        apply = partial(self._apply, starts[:1])
        if blocks[0] is self.all[0]:
            states += tf.gather(constants(self._model.get_layer("positions"))[0], positions)
            states = apply(self._model.get_layer("LayerNorm"), states)
        bias = (1 - tf.transpose(members) @ members) * UNSEEN
        for block in blocks:
            queries = states
            if first_only and block is blocks[-1]:
                queries, bias = tf.gather(states, starts), (1 - members) * UNSEEN
            states = block.transform(apply, queries, states, bias, 1)
        return states

    def convert(self, signatures: dict[str, Any]) -> bytes:
        """Convert functions that call `states`."""
        return convert(signatures, int8_kernels=True, variables=list(self._kernels.values()))

    def _apply(self, zero: tf.Tensor, layer: keras.Layer, inputs: tf.Tensor) -> tf.Tensor:
        if isinstance(layer, keras.layers.Dense):
            # The converter would fold a constant factor back into the kernel.
            inputs *= tf.gather(1 / self._scales[layer.name][None], zero)
            return layer.activation(inputs @ self._kernels[layer.name] + constants(layer)[1])
        return inputs if isinstance(layer, keras.layers.Dropout) else _normalised(layer, inputs)

    def _input_peaks(self, rows: list[NDArray[np.int32]]) -> dict[keras.Layer, Any]:
        """Return the largest size of each input feature of each of the blocks' dense layers."""
        peaks, layer_named = {}, self._model.get_layer

        def apply(layer: keras.Layer, inputs: tf.Tensor) -> tf.Tensor:
            if isinstance(layer, keras.layers.Dense):
                peaks[layer] = np.abs(inputs).max(axis=0)
            return layer(inputs)

        lengths = np.array([len(row) for row in rows])
        ids = np.concatenate(rows)[:_SAMPLE_PIECES]
        owner = np.repeat(np.arange(len(rows)), lengths)[:_SAMPLE_PIECES]
        positions = np.arange(len(ids)) - (np.cumsum(lengths) - lengths)[owner]
        states = layer_named("words")(ids) + layer_named("positions")(positions)
        states = _normalised(layer_named("LayerNorm"), states)
        bias = (owner[:, None] != owner) * np.float32(UNSEEN)
        for block in self.all:
            states = block.transform(apply, states, states, bias, 1)
        return peaks


def _mean(members: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
    return members @ states / tf.reduce_sum(members, 1, keepdims=True)


def _normalised(layer: keras.layers.LayerNormalization, inputs: tf.Tensor) -> tf.Tensor:
    scale, offset = constants(layer)
    inputs -= tf.reduce_mean(inputs, 1, keepdims=True)
    spread = tf.reduce_mean(inputs * inputs, 1, keepdims=True) + layer.epsilon
    return inputs * tf.math.rsqrt(spread) * scale + offset
