"""`evaluate`, from the command line and from Python."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import MULTILABEL, RELEASED, verb

from keras_skim import Cascade, SkimError
from keras_skim.data.sources import STARTER, load

ROWS = load(STARTER).train.take(range(0, 3000, 30))


def test_python_and_the_command_agree_with_predict_and_name_the_wrong_rows(released, tmp_path):
    table = pd.DataFrame({"text": ROWS.texts, "label": [*ROWS.labels[:-4], *["neutral"] * 4]})
    table.to_csv(path := tmp_path / "new.csv", index=False)
    wrong = np.flatnonzero(table.label != [r.label for r in released.predict(table.text)])
    evaluation = released.evaluate(table.text, table.label)
    assert evaluation.accuracy["cascade"] == pytest.approx(1 - len(wrong) / 100)
    assert [row.text for row in evaluation.mistakes] == table.text[wrong].tolist()
    assert "4 of the rows, whose label the model lacks ('neutral')" in evaluation.warnings[-1]

    options = path, "--report", tmp_path, "--min-accuracy"
    passed = verb("evaluate", RELEASED, *options, evaluation.accuracy["cascade"], "--json")
    assert passed.returncode == 0
    assert f"Passed: {evaluation.accuracy['cascade']:.2%} is at least" in passed.stderr
    assert json.loads(passed.stdout)["classes"] == evaluation.figures["classes"]
    failed = verb("evaluate", RELEASED, *options, evaluation.accuracy["cascade"] + 0.001)
    listed = [line for line in failed.stdout.splitlines() if line.startswith("row ")]
    assert failed.returncode == 1
    for line, row in zip(listed, wrong, strict=True):
        assert line.startswith(f"row {row + 2} of new.csv: expected {table.label[row]}")
        assert line.endswith(table.text[row])
    alone = verb("evaluate", RELEASED, *options, 1, "--use", "skim")
    assert f"{evaluation.accuracy['skim']:.2%} is below" in alone.stdout
    assert evaluation.accuracy["skim"] != evaluation.accuracy["cascade"]


def test_copies_of_the_rows_do_not_narrow_the_intervals(released):
    once = released.evaluate(ROWS.texts, ROWS.labels).figures
    often = released.evaluate(ROWS.texts * 10, [*ROWS.labels] * 10).figures
    for key in ("loss_interval", "effective_rows"):
        assert often[key] == pytest.approx(once[key])
    assert often["interval"]["cascade"] == pytest.approx(once["interval"]["cascade"])
    ranges = ([*each["classes"][0]["recall_interval"]] for each in (once, often))
    assert next(ranges) == pytest.approx(next(ranges))


def test_labels_are_split_as_in_training_and_one_that_the_model_lacks_spoils_its_row(tmp_path):
    cascade = Cascade.load(shutil.copytree(MULTILABEL, tmp_path / "model"))
    settings = cascade.info.settings | {"label_separator": "+"}
    cascade = Cascade.from_files(
        replace(cascade.files, info=replace(cascade.info, settings=settings))
    )
    texts = ["I was charged twice, and the app is slow."] * 2
    evaluation = cascade.evaluate(texts, ["billing+speed", "billing+speed+tone"])
    assert [row.labels for row in evaluation.mistakes] == [["billing", "speed", "tone"]]


def test_a_reader_function_is_asked_about_each_text_once():
    asked = []
    cascade = Cascade.load(RELEASED, reader=lambda xs: asked.extend(xs) or [[0.4, 0.6]] * len(xs))
    cascade.evaluate(ROWS.texts, ROWS.labels)
    assert sorted(asked) == sorted(ROWS.texts)


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ([], [], "no usable row"),
        (["a", "b"], ["positive"], "one label for each text"),
        ("a text", "positive", "must be a list"),
        (["a", "b"], [0, 1], "the model has none of them"),
        (["a"], [["positive", "negative"]], "the model gives one label a text"),
    ],
)
def test_rows_that_cannot_be_measured_are_refused(released, texts, labels, cause):
    with pytest.raises(SkimError, match=cause):
        released.evaluate(texts, labels)
