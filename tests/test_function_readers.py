"""A Python function as the reader."""

import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import oracle, toy_rows, verb
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.readers import FunctionReader

LABELS = ["blame", "praise", "question"]
TEXTS, ANSWERS = toy_rows(150, seed=7)


@pytest.mark.parametrize(
    "answer",
    [
        [{"question": 0.1, "PRAISE": 0.8, "blame": 0.1}],
        [{"praise": 0.8}],
        [[0.1, 0.8, 0.1]],
        np.array([[0.1, 0.8, 0.1]]),
        pd.DataFrame({"praise": [0.8], "question": [0.1], "blame": [0.1]}),
        [{"label": "Praise", "score": 0.8}],
        [[{"label": "praise", "score": 0.8}, {"label": "blame", "score": 0.1}]],
    ],
)
def test_each_form_of_answer_is_matched_to_the_labels(answer):
    assert FunctionReader(lambda _: answer, LABELS)(["text"])[0] == pytest.approx([0.1, 0.8, 0.1])


def test_a_label_alone_and_a_scikit_learn_model_are_matched_by_name():
    assert FunctionReader(lambda _: ["question"], LABELS)(["text"]).tolist() == [[0, 0, 1]]
    renamed = [label.upper() if label == "question" else label for label in ANSWERS]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, renamed)
    assert model.classes_[0] == "QUESTION"
    assert FunctionReader(model.predict_proba, LABELS)(["Where is the map?"]).argmax() == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([{"positive": 1.0}], "has 'positive'"),
        (pd.DataFrame({"praise": [0.8], "blame": [0.2]}), "lacks 'question'"),
        ([[0.5, 0.5]], "shape"),
        ([[0.1, 0.8, 0.1]] * 2, "shape"),
        ([[-2.0, 3.0, 0.0]], "no probabilities"),
        ([[2.0, 3.0, 0.0]], "no probabilities"),
        ([{"praise": float("nan")}], "no probabilities"),
        (None, "cannot be read"),
    ],
)
def test_a_wrong_answer_is_an_error_that_names_the_fault(answer, cause):
    with pytest.raises(SkimError, match=cause):
        FunctionReader(lambda _: answer, LABELS)(["text"])


def test_a_function_can_replace_a_saved_models_reader(cascade, model):
    asked = []
    swapped = Cascade.load(model, reader=lambda t: asked.extend(t) or [{"question": 0.5}] * len(t))
    for text, new, old in zip(TEXTS, swapped.predict(TEXTS), cascade.predict(TEXTS), strict=True):
        assert (text in asked) == (old.source == "reader")
        read = {"label": "question", "labels": ["question"], "confidence": 0.5}
        assert new == (replace(old, **read, familiarity=new.familiarity) if text in asked else old)


def test_a_function_that_is_out_of_reach_falls_back_and_a_faulty_one_raises(model):
    def unreachable(_):
        raise TimeoutError

    assert Cascade.load(model, reader=unreachable).predict(["a"], "reader")[0].source == "fallback"
    with pytest.raises(ZeroDivisionError):
        Cascade.load(model, reader=lambda _: 1 / 0).predict(["a"], "reader")
    with pytest.raises(SkimError, match="not both"):
        Cascade.load(model, "http://127.0.0.1:8000", reader=oracle)


def test_a_function_that_fails_midway_keeps_its_earlier_answers(model):
    def tiring(texts):
        if "last" in texts:
            raise ConnectionError
        return oracle(texts)

    results = Cascade.load(model, reader=tiring).predict([*TEXTS, *TEXTS, "last"], "reader")
    assert [result.source for result in results] == ["reader"] * 256 + ["fallback"] * 45
    assert [result.label for result in results[:150]] == ANSWERS


def test_fit_with_a_function_asks_only_about_held_out_rows_and_saves_no_reader(
    quick, model, tmp_path
):
    asked, (texts, labels) = Counter(), toy_rows(600)
    cascade = keras_skim.fit(
        texts, labels, vectors="none", escalate=0.4, reader=lambda t: asked.update(t) or oracle(t)
    )
    assert len(asked) == pytest.approx(200, abs=20)
    assert [result.label for result in cascade.predict(TEXTS, "reader")] == ANSWERS

    folder = shutil.copytree(model, tmp_path / "model")
    cascade.save(folder)
    assert not [path for path in folder.iterdir() if path.name.startswith("reader")]
    assert Cascade.load(folder, reader=oracle).predict(TEXTS) == cascade.predict(TEXTS)
    assert verb("predict", folder, "text", "--use", "skim").returncode == 0
    for refused in (verb("predict", folder, "text", "--use", "reader"), verb("serve", folder)):
        assert refused.returncode == 2
        assert "reader=function" in refused.stderr


def test_unnamed_columns_in_the_wrong_order_are_refused():
    def backward(texts):
        return FunctionReader(oracle, LABELS)(texts)[:, ::-1]

    with pytest.raises(SkimError, match="order of the sorted labels"):
        keras_skim.fit(*toy_rows(600), vectors="none", reader=backward)
