"""What the two files share: an int8 table with a scale a row, and the converter's settings."""

import io
import json
import logging
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.tools import flatbuffer_utils
from numpy.typing import NDArray

from keras_skim.terminal import silenced


def constants(layer: keras.Layer) -> list[NDArray[np.float32]]:
    """Return a layer's weights as arrays, even while a graph is being traced."""
    with tf.init_scope():
        return layer.get_weights()


def int8_rows(table: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Round a table to int8, and return it with a column of the rows' scales."""
    scales = np.abs(table).max(axis=1, keepdims=True) / np.float32(127)
    scaled = table / np.where(scales > 0, scales, 1)
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def int8_columns(table: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Round a table to int8, and return it with a row of the columns' scales."""
    columns, scales = int8_rows(table.T)
    return np.ascontiguousarray(columns.T), scales.ravel()


def int8_table(embedding: keras.layers.Embedding) -> Callable[[tf.Tensor], tf.Tensor]:
    """Return a lookup in the embedding's table, rounded to int8. Padding gives zeros.

    The converter's own quantization would give the whole table one scale, or emit an
    EMBEDDING_LOOKUP that old runtimes get silently wrong. GATHER is right everywhere.
    """
    table = constants(embedding)[0].copy()
    table[0] = 0
    rows, scales = int8_rows(table)
    return lambda ids: tf.cast(tf.gather(rows, ids), tf.float32) * tf.gather(scales, ids)


def dense(layer: keras.layers.Dense, inputs: tf.Tensor) -> tf.Tensor:
    """Apply a layer with its weights as constants of the graph."""
    kernel, bias = constants(layer)
    return layer.activation(inputs @ kernel + bias)


def info_outputs(info: Mapping[str, Any], zero: tf.Tensor) -> dict[str, tf.Tensor]:
    """Return the outputs of a signature that gives a file's description as JSON.

    Java refuses a signature with no input, and old runtimes an output that is a constant.
    """
    about = np.frombuffer(json.dumps(info).encode(), np.uint8)
    return {"json": tf.reshape(tf.gather(about[None], zero), about.shape)}


def convert(
    signatures: Mapping[str, Any],
    int8_kernels: bool = False,
    names: Mapping[bytes, bytes] | None = None,
    variables: Sequence[tf.Variable] = (),
    finish: Callable[[Any], None] | None = None,
) -> bytes:
    """Convert `tf.function`s with built-in ops only.

    Args:
        signatures: The functions, by the name that each gets.
        int8_kernels: Quantize dense layers too. That needs a runtime of 2.17 or later.
        names: Names for constants, by their bytes. Other tensors are numbered, because the
            converter's own names take tens of kilobytes.
        variables: Those that the functions read. Large constants would be copied many times over.
        finish: Changes the model, in the schema's object form, before it is written.
    """
    owner = tf.Module()
    owner.weights = list(variables)
    absl = logging.getLogger("absl")
    level = absl.level
    absl.setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as folder, silenced(), redirect_stdout(io.StringIO()):
            tf.saved_model.save(owner, folder, signatures=dict(signatures))
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
            converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8_kernels else []
            file = flatbuffer_utils.read_model_from_bytearray(converter.convert())
    finally:
        absl.setLevel(level)
    _rename(file, names or {})
    if finish:
        finish(file)
    builder = _AlignedBuilder()
    builder.Finish(file.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _rename(file: Any, names: Mapping[bytes, bytes]) -> None:
    for graph in file.subgraphs:
        graph.name = re.sub(rb"_\d+", b"", graph.name)  # A count of all that the process has traced
        for number, tensor in enumerate(graph.tensors):
            data = file.buffers[tensor.buffer].data
            tensor.name = names.get(b"" if data is None else bytes(data), b"t%d" % number)
    for signature in file.signatureDefs:
        for entry in signature.inputs + signature.outputs:
            file.subgraphs[signature.subgraphIndex].tensors[entry.tensorIndex].name = entry.name


class _AlignedBuilder(flatbuffers.Builder):
    """Puts buffers on 16-byte boundaries, as runtimes that map the file need."""

    def CreateNumpyVector(self, x: NDArray[Any]) -> int:
        self.Prep(16, x.nbytes)
        return super().CreateNumpyVector(x)
