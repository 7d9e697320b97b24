import json
import math
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pandas as pd
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from conftest import same, toy_rows
from hypothesis import given
from hypothesis import strategies as st

import keras_skim.models  # noqa: F401
from keras_skim import Cascade, SkimError
from keras_skim.text import encode
from keras_skim.text.encoding import MAX_CHARS

TEXTS, LABELS = toy_rows(200, seed=7)
EASY, HARD = "The map menu is great.", "So slow now so great now, the map menu."


def test_the_cascade_beats_the_skim_model_by_escalating_the_hard_texts(cascade):
    accuracy = {
        use: np.mean(
            [r.label == y for r, y in zip(cascade.predict(TEXTS, use), LABELS, strict=True)]
        )
        for use in ("skim", "cascade")
    }
    assert 0.7 < accuracy["skim"] < accuracy["cascade"] - 0.05
    skimmed = cascade.skim(TEXTS)
    hardest = int((skimmed.gate * (skimmed.familiarity > 0.5)).argmax())
    easy, hard = cascade.predict([EASY, TEXTS[hardest]])
    assert TEXTS[hardest].startswith("So ")
    assert (easy.label, easy.source) == ("praise", "skim")
    assert (hard.label, hard.source) == (LABELS[hardest], "reader")
    assert easy.gate < cascade.info.threshold < hard.gate


def test_the_reader_runs_only_on_texts_whose_gate_fires(model):
    cascade, read = Cascade.load(model), []
    real = cascade.reader.read
    cascade.reader.read = lambda texts: read.extend(texts) or real(texts)
    results = cascade.predict(TEXTS)
    assert read == [text for text, r in zip(TEXTS, results, strict=True) if r.source == "reader"]
    assert 0 < len(read) < len(TEXTS) * 0.75
    assert same([r for r in results if r.source == "reader"], cascade.predict(list(read), "reader"))


@given(st.lists(st.sampled_from(TEXTS) | st.text(st.characters(exclude_categories=())), max_size=6))
def test_batch_mates_and_padding_change_no_result(cascade, texts):
    for use in ("cascade", "reader"):
        alone = [cascade.predict([text + "\0\0"], use)[0] for text in texts]
        assert same(cascade.predict(texts, use), alone)


@pytest.mark.parametrize("text", ["", " ", "\0", "\ud800", "qqq zzz", "\U0010ffff", "好" * 10**6])
@pytest.mark.parametrize("use", ["skim", "reader"])
def test_odd_texts_get_finite_scores(cascade, text, use):
    (result,) = cascade.predict([text], use)
    assert 1 / 3 <= result.confidence <= 1
    assert math.isfinite(result.gate)


def test_text_counts_up_to_the_limit_and_no_further(cascade):
    inside = "The map menu is".ljust(MAX_CHARS - 5) + "awful"
    for use in ("skim", "reader"):
        results = cascade.predict([inside, inside + "ly great great", "The map menu is awful"], use)
        assert same(results, results[:1] * 3)


def test_a_bare_interpreter_gets_the_same_answers_from_the_file_alone(cascade, model):
    interpreter = Interpreter(str(model / "skim.tflite"))
    info = interpreter.get_signature_runner("serving_info")(zero=np.zeros(1, np.int32))
    about = json.loads(info["json"].tobytes())
    assert about == {
        "format_version": 1,
        "model_id": cascade.info.model_id,
        "labels": cascade.labels,
        "reject": 0.02,
    }
    run = interpreter.get_signature_runner("serving_default")
    for text in [EASY, HARD, "", " " * MAX_CHARS + "awful"]:
        for padding in ([], [0] * 9, [-1]):
            out = run(text=np.array([*map(ord, text), *padding], np.int32))
            (skimmed,), (answer,) = cascade.predict([text], "skim"), cascade.predict([text])
            assert about["labels"][out["scores"].argmax()] == skimmed.label
            assert out["gate"] == pytest.approx([skimmed.gate], abs=1e-6)
            assert out["escalate"].tolist() == [answer.source == "reader"]


@pytest.mark.parametrize(
    ("length", "read"), [(len(HARD), HARD), (7, HARD[:7]), (10**6, HARD), (-1, HARD[:1])]
)
def test_the_fixed_signature_reads_as_much_as_it_is_told(cascade, model, length, read):
    run = Interpreter(str(model / "skim.tflite")).get_signature_runner("serving_fixed")
    out = run(text=encode([HARD.ljust(MAX_CHARS, "\0")])[0], length=np.array([length], np.int32))
    expected = cascade.skim([read])
    for name in ("scores", "gate", "escalate", "familiarity"):
        assert out[name] == pytest.approx(getattr(expected, name).ravel() * 1.0, abs=1e-5)


@pytest.mark.parametrize("name", ["skim.tflite", "reader.tflite"])
def test_the_files_have_only_built_in_ops_and_aligned_int8_weights(model, name):
    content = (model / name).read_bytes()
    file = schema.ModelT.InitFromPackedBuf(content)
    assert not any(code.customCode for code in file.operatorCodes)
    constants = [
        (tensor, data)
        for graph in file.subgraphs
        for tensor in graph.tensors
        if (data := file.buffers[tensor.buffer].data) is not None
    ]
    width = 32 + 3 if name == "skim.tflite" else 128
    # The last layer, with a row for each of the three labels, is too small to be worth rounding.
    tables = [t for t, _ in constants if list(t.shape[1:]) == [width] and t.shape[0] > 3]
    assert {table.type for table in tables} == {schema.TensorType.INT8}
    start = np.frombuffer(content, np.uint8).ctypes.data
    assert all((data.ctypes.data - start) % 16 == 0 for _, data in constants)


def test_the_saved_keras_models_take_raw_text_and_match_the_files(cascade, model):
    skim, reader = (keras.saving.load_model(model / f"{name}.keras") for name in ("skim", "reader"))
    assert np.abs(skim(encode(TEXTS))["scores"] - cascade.skim(TEXTS).scores).mean() < 0.005
    assert np.abs(keras.ops.softmax(reader(encode(TEXTS))) - cascade.reader(TEXTS)).mean() < 0.005


def test_threads_can_share_a_cascade(cascade):
    with ThreadPoolExecutor(4) as pool:
        assert same(
            pool.map(lambda text: cascade.predict([text])[0], TEXTS), cascade.predict(TEXTS)
        )


def test_predict_takes_a_column_but_not_a_bare_string_or_a_missing_value(cascade):
    assert cascade.predict(pd.Series([EASY, HARD], [5, 0])) == cascade.predict([EASY, HARD])
    for texts, cause in [
        (EASY, "list of texts"),
        (pd.DataFrame({"text": [EASY]}), "one column"),
        ([EASY, None], "position 1"),
    ]:
        with pytest.raises(SkimError, match=cause):
            cascade.predict(texts)
    with pytest.raises(SkimError, match="cascade, skim, reader"):
        cascade.predict([EASY], use="both")
