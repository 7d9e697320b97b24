"""A BERT encoder from the Hugging Face hub as an int8 ONNX file, which needs no PyTorch.

The graph has the fused operators that ONNX Runtime's transformer optimizer would give it, except
SkipLayerNormalization, which is slower than its parts. `quantize_dynamic` rounds it to int8.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

_FUSED = "com.microsoft"


def int8_encoder(name: str, folder: Path) -> Path:
    """Return the file, making it once. It maps `ids` and their `mask` to the last `states`."""
    if not (path := folder / f"{name.replace('/', '--')}.onnx").exists():
        from onnx import TensorProto
        from onnxruntime.quantization import quantize_dynamic
        from safetensors.numpy import load_file

        config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
        model = _model(load_file(hf_hub_download(name, "model.safetensors")), config)
        folder.mkdir(parents=True, exist_ok=True)
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(model, path, ["MatMul", "Attention"], True, extra_options=options)
    return path


def _model(weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> Any:
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants = list[Any](), list[Any]()

    def op(kind: str, *inputs: str | NDArray[Any], outputs: int = 1, **attributes: Any) -> str:
        """Add a node, whose inputs are other nodes' outputs or constants."""
        own, names = f"{kind}_{len(nodes)}", []
        for number, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{own}_input_{number}")
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.ascontiguousarray(value), names[-1]))
        results = [own, f"{own}_mask"][:outputs]
        nodes.append(helper.make_node(kind, names, results, own, **attributes))
        return own

    def layer(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return weights[f"{name}.weight"].T, weights[f"{name}.bias"]

    epsilon = config["layer_norm_eps"]

    def added(name: str, inputs: str, residual: str) -> str:
        kernel, bias = layer(f"{name}.dense")
        total = op("Add", op("Add", op("MatMul", inputs, kernel), bias), residual)
        return op("LayerNormalization", total, *layer(f"{name}.LayerNorm"), epsilon=epsilon)

    words, positions, types = (
        weights[f"embeddings.{kind}_embeddings.weight"]
        for kind in ("word", "position", "token_type")
    )
    tables = words, positions + types[0], "", *layer("embeddings.LayerNorm")
    fused = {"domain": _FUSED, "epsilon": epsilon}
    states = op("EmbedLayerNormalization", "ids", "", *tables, "mask", outputs=2, **fused)
    lengths, heads = f"{states}_mask", config["num_attention_heads"]
    for block in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = (layer(f"{block}.attention.self.{part}") for part in ("query", "key", "value"))
        kernel, bias = map(np.hstack, zip(*parts, strict=True))
        seen = op("Attention", states, kernel, bias, lengths, domain=_FUSED, num_heads=heads)
        states = added(f"{block}.attention.output", seen, states)
        kernel, bias = layer(f"{block}.intermediate.dense")
        hidden = op("BiasGelu", op("MatMul", states, kernel), bias, domain=_FUSED)
        states = added(f"{block}.output", hidden, states)

    shape, info = ["texts", "pieces"], helper.make_tensor_value_info
    inputs = [info(name, TensorProto.INT32, shape) for name in ("ids", "mask")]
    output = info(states, TensorProto.FLOAT, [*shape, words.shape[1]])
    graph = helper.make_graph(nodes, "encoder", inputs, [output], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)
