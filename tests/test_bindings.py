"""What a binding relies on that has no signatures and cannot resize an input."""

import json
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from conftest import CONFORMANCE_FILES, MULTILABEL, RELEASED
from flatbuffers import Table, encode, packer

ORDER = ["gate", "scores", "escalate", "familiarity", "chosen"]


@pytest.mark.parametrize(("folder", "file"), CONFORMANCE_FILES.items())
def test_the_default_input_and_outputs_by_position_pass_the_conformance_cases(folder, file):
    about, interpreter = (
        json.loads((folder / "skim.json").read_bytes()),
        Interpreter(str(folder / "skim.tflite")),
    )
    interpreter.allocate_tensors()
    (text,), outputs = interpreter.get_input_details(), interpreter.get_output_details()
    assert text["shape"].tolist() == [about["input_length"]] == [1024]
    assert (
        about["outputs"]
        == ORDER[: 4 + about["multilabel"]]
        == [output["name"] for output in outputs]
    )
    for case in (
        case for case in json.loads(file.read_bytes())["cases"] if len(case["text"]) <= 1024
    ):
        interpreter.set_tensor(
            text["index"], np.array([*map(ord, case["text"].ljust(1024, "\0"))], np.int32)
        )
        interpreter.invoke()
        gate, scores, escalate, familiarity, *chosen = (
            interpreter.get_tensor(o["index"]) for o in outputs
        )
        expected = [case["gate"], *case["scores"], case["escalate"], case["familiarity"]]
        assert np.concatenate([gate, scores, escalate, familiarity]) == pytest.approx(
            expected, abs=1e-4
        )
        given = np.flatnonzero(chosen[0]) if chosen else [scores.argmax()]
        assert {about["labels"][n] for n in given} == set(case["labels"])


def test_a_new_model_has_the_same_order_and_default_length(model):
    interpreter = Interpreter(str(model / "skim.tflite"))
    assert [output["name"] for output in interpreter.get_output_details()] == ORDER[:4]
    assert interpreter.get_input_details()[0]["shape"].tolist() == [1024]


def test_the_standard_metadata_names_a_file_of_labels_that_is_inside(model):
    def tables(table, field):
        offset = table.Offset(4 + 2 * field)
        starts = (table.Vector(offset) + 4 * n for n in range(table.VectorLen(offset)))
        return [Table(table.Bytes, table.Indirect(start)) for start in starts]

    for folder in (model, RELEASED, MULTILABEL):
        file = schema.ModelT.InitFromPackedBuf((folder / "skim.tflite").read_bytes())
        (entry,) = (entry for entry in file.metadata if entry.name == b"TFLITE_METADATA")
        metadata = bytes(file.buffers[entry.buffer].data)
        assert metadata[4:8] == b"M001"
        (graph,) = tables(Table(metadata, encode.Get(packer.uoffset, metadata, 0)), 3)
        (labels,) = tables(tables(graph, 3)[ORDER.index("scores")], 6)
        with zipfile.ZipFile(folder / "skim.tflite") as archive:
            lines = archive.read(labels.String(labels.Pos + labels.Offset(4)).decode()).decode()
        assert lines.splitlines() == json.loads((folder / "model.json").read_bytes())["labels"]
