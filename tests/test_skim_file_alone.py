"""A team with no server has only `skim.tflite`."""

import csv
import json
import shutil

import pytest
from conftest import CONFORMANCE_FILES, RELEASED, same, verb
from servers import EASY, HARD

from keras_skim import Cascade, SkimError


@pytest.fixture
def alone(tmp_path):
    return shutil.copy(RELEASED / "skim.tflite", tmp_path / "sentiment.tflite")


@pytest.mark.parametrize(("folder", "file"), CONFORMANCE_FILES.items())
def test_it_answers_every_text_and_marks_the_hard_ones(folder, file):
    cases = json.loads(file.read_bytes())["cases"]
    texts, cascade = [case["text"] for case in cases], Cascade.load(folder / "skim.tflite")
    expected = Cascade.load(folder).predict(texts, "skim")
    for use in ("cascade", "skim"):
        for results in cascade.predict(texts, use), [cascade.predict([t], use)[0] for t in texts]:
            assert same(results, expected)
            assert [r.escalate for r in results] == [bool(case["escalate"]) for case in cases]


def test_each_output_of_predict_marks_the_hard_texts(alone, tmp_path):
    done = verb("predict", alone, EASY, HARD)
    cells = [line.split("\t")[2:] for line in done.stdout.splitlines()]
    assert (cells, done.stderr) == ([["skim", "easy"], ["skim", "hard"]], "")
    (texts := tmp_path / "texts.txt").write_text(f"{EASY}\n{HARD}\n")
    printed = verb("predict", alone, "--input", texts, "--json").stdout
    assert [json.loads(line)["escalate"] for line in printed.splitlines()] == [False, True]
    verb("predict", alone, "--input", texts, "--output", tmp_path / "out.csv", "--scores")
    rows = [*csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())]
    assert [row["predicted_difficulty"] for row in rows] == ["easy", "hard"]
    assert float(rows[0]["predicted_score_negative"]) > 0.9


def test_what_needs_a_reader_says_so(alone, tmp_path):
    cascade = Cascade.load(alone)
    with pytest.raises(SkimError, match="has no reader"):
        cascade.predict([EASY], "reader")
    for action in (
        lambda: cascade.evaluate([EASY], ["negative"]),
        lambda: cascade.calibrate(threshold=0.5),
        lambda: cascade.save(tmp_path / "copy"),
        lambda: cascade.suggest([EASY, HARD], 1),
    ):
        with pytest.raises(SkimError, match=r"skim file by itself"):
            action()


def test_another_file_is_refused(tmp_path):
    with pytest.raises(SkimError, match="is not a skim"):
        Cascade.load(RELEASED / "reader.tflite")
    with pytest.raises(SkimError, match="Found no"):
        Cascade.load(tmp_path / "skim.tflite")
