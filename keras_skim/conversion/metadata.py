"""TensorFlow Lite's standard metadata, which gives a binding the labels without a signature.

Its own writer is in tflite-support, which has no wheels for today's Pythons. The numbers here are
the field positions of `metadata_schema.fbs`.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_LABELS_FILE, _TENSOR_AXIS_LABELS = "labels.txt", 2
_ABOUT = {
    "text": "A text's Unicode code points, and then zeros.",
    "gate": "How hard the text looks, from 0 to 1.",
    "scores": "A probability for each label.",
    "escalate": "1 if the text should go to the reader.",
    "familiarity": "Under 0.5, the text is unlike the training texts.",
    "chosen": "1 for each label that the text has.",
}


def add_metadata(file: Any) -> None:
    """Describe the default signature of a model in the schema's object form."""
    graph, builder = file.subgraphs[0], flatbuffers.Builder()

    def tensors(indices: Sequence[int]) -> list[dict[int, Any]]:
        names = (graph.tensors[index].name.decode() for index in indices)
        labels = {6: [{0: _LABELS_FILE, 2: _TENSOR_AXIS_LABELS}]}
        return [
            {0: n, 1: _ABOUT[n], **(labels if n in ("scores", "chosen") else {})} for n in names
        ]

    subgraph = {2: tensors(graph.inputs), 3: tensors(graph.outputs)}
    builder.Finish(_table(builder, {0: "keras_skim", 3: [subgraph], 7: "1.0.0"}), b"M001")
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(builder.Output(), np.uint8)
    entry.name, entry.buffer = b"TFLITE_METADATA", len(file.buffers)
    file.buffers.append(buffer)
    file.metadata = [*(file.metadata or ()), entry]


def with_labels(content: bytes, labels: Sequence[str]) -> bytes:
    """Append the file that the metadata names: a zip archive, with a label on each line."""
    lines = "".join(" ".join(label.splitlines()) + "\n" for label in labels)
    with zipfile.ZipFile(joined := io.BytesIO(content), "a") as archive:
        archive.writestr(zipfile.ZipInfo(_LABELS_FILE), lines)
    return joined.getvalue()


def _table(builder: flatbuffers.Builder, fields: Mapping[int, Any]) -> int:
    """Write a table of strings, lists of tables, and enums of one byte."""
    offsets = {}
    for position, value in fields.items():
        if isinstance(value, str):
            offsets[position] = builder.CreateString(value)
        elif isinstance(value, list):
            items = [_table(builder, item) for item in value]
            builder.StartVector(4, len(items), 4)
            for item in reversed(items):
                builder.PrependUOffsetTRelative(item)
            offsets[position] = builder.EndVector()
    builder.StartObject(max(fields) + 1)
    for position, value in fields.items():
        if position in offsets:
            builder.PrependUOffsetTRelativeSlot(position, offsets[position], 0)
        else:
            builder.PrependInt8Slot(position, value, 0)
    return builder.EndObject()
