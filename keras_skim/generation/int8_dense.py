"""A dense layer with int8 weights, as a LiteRT graph of one op.

NumPy has no quick int8 product, and TensorFlow's converter would take gigabytes for a language
model. Each input row is quantized by itself, so its result does not depend on the rest of a batch.
"""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from keras_skim.terminal import silenced

Matrix = NDArray[np.float32]
_MOST_ROWS = 128  # At a time. Each layer keeps buffers for the most rows that it has had.


def dense_graph(weights: Matrix) -> bytes:
    """Return a `.tflite` file that multiplies rows by the transpose of `[outputs, inputs]`."""
    scales = np.maximum(np.abs(weights).max(1), 1e-12) / np.float32(127)
    rounded = np.rint(weights / scales[:, None]).astype(np.int8)
    quantization = schema.QuantizationParametersT()
    quantization.scale, quantization.zeroPoint = scales, np.zeros(len(scales), np.int64)
    tensors = [schema.TensorT() for _ in range(3)]
    for tensor, width in zip(tensors[1:], weights.shape[::-1], strict=True):
        tensor.shape, tensor.shapeSignature = [1, width], [-1, width]
    kernel, buffer = tensors[0], schema.BufferT()
    kernel.shape, kernel.type = list(weights.shape), schema.TensorType.INT8
    kernel.buffer, kernel.quantization = 1, quantization
    buffer.data = rounded.view(np.uint8).ravel()

    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FULLY_CONNECTED
    code.version, operator.inputs, operator.outputs = 12, [1, 0, -1], [2]
    operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
    operator.builtinOptions = schema.FullyConnectedOptionsT()
    graph, model = schema.SubGraphT(), schema.ModelT()
    graph.tensors, graph.operators, graph.inputs, graph.outputs = tensors, [operator], [1], [2]
    model.version, model.operatorCodes, model.subgraphs = 3, [code], [graph]
    model.buffers = [schema.BufferT(), buffer]
    builder = flatbuffers.Builder(rounded.size + 16 * len(scales) + 1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class Int8Dense:
    """Runs a `dense_graph`. Each thread needs its own."""

    def __init__(self, graph: bytes) -> None:
        self._interpreter, self._rows = Interpreter(model_content=graph, num_threads=1), 1
        with silenced():  # XNNPACK announces itself.
            self._interpreter.allocate_tensors()

    def __call__(self, inputs: Matrix) -> Matrix:
        """Map `[rows, inputs]` to `[rows, outputs]`. Drop the result before the next call."""
        if len(inputs) > _MOST_ROWS:
            starts = range(0, len(inputs), _MOST_ROWS)
            return np.concatenate([self(inputs[n : n + _MOST_ROWS]).copy() for n in starts])
        if len(inputs) != self._rows:
            self._interpreter.resize_tensor_input(1, inputs.shape)
            self._interpreter.allocate_tensors()
            self._rows = len(inputs)
        self._interpreter.set_tensor(1, inputs)
        self._interpreter.invoke()
        return self._interpreter.tensor(2)()  # A view: a copy would add a tenth to the time.
