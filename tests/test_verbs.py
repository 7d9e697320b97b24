import json
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict
from functools import partial
from importlib.metadata import version

import pytest
from conftest import save_csv, verb
from folders import new_rows, new_table

from keras_skim import Cascade


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


@pytest.fixture
def fresh(tmp_path):
    return new_table(tmp_path)


def measured_rows(model):
    return json.loads((model / "report.json").read_bytes())["rows"]


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_version_prints_the_installed_version():
    command = [sys.executable, "-m", "keras_skim", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == version("keras_skim")


def test_train_prints_its_summary_and_none_of_tensorflows_noise(trained):
    model, done = trained
    figures = json.loads((model / "report.json").read_bytes())
    for name in ("skim", "reader", "cascade"):
        assert f"{figures['accuracy'][name]:.1%}" in done.stdout
    assert f"keras_skim.predict {model}" in done.stdout
    assert len(done.stdout.splitlines()) <= 15
    ours = (
        "toy.csv",
        "3 labels",
        "The 1,500 rows",
        "Skim",
        "Reader",
        "Exporting",
        "Measuring",
    )
    assert [line for line in done.stderr.splitlines() if not line.startswith(ours)] == []
    assert min(figures["same_label_as_keras"].values()) > 0.97


def test_help_loads_nothing_heavy_and_running_a_model_loads_no_tensorflow(copy, fresh):
    assert not imported("keras_skim", "train", "--help") & {"numpy", "tensorflow", "keras"}
    for arguments in (
        ("keras_skim.predict", copy, "text", "--use", "reader"),
        ("keras_skim.evaluate", copy, fresh),
        ("keras_skim.calibrate", copy, fresh, "--max-loss", "0.05"),
    ):
        assert imported(*arguments) & {"ai_edge_litert", "tensorflow", "keras"} == {
            "ai_edge_litert"
        }


def test_predict_gives_one_result_a_text_in_order(cascade, model, tmp_path):
    texts = ["The map is great.", "", "Where is\u0085the sync?", "NA", "The feed is slow."]
    (tmp_path / "texts.txt").write_text("\n".join(texts) + "\n", "utf-8")
    done = verb("predict", model, "--input", tmp_path / "texts.txt", "--json")
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        {name: value for name, value in asdict(result).items() if value is not None}
        for result in cascade.predict(texts)
    ]
    assert done.stderr == ""
    plain = verb("predict", model, "The map\nis great.", "The feed is slow.", "--use", "skim")
    assert [line.split("\t")[::2] for line in plain.stdout.splitlines()] == [
        ["praise", "skim"],
        ["blame", "skim"],
    ]


def test_evaluate_agrees_with_predict_and_writes_its_figures(copy, fresh):
    figures = json.loads(verb("evaluate", copy, fresh, "--json").stdout)
    answers = [
        line.split("\t") for line in verb("predict", copy, "--input", fresh).stdout.splitlines()
    ]
    right = sum(a[0] == label for a, label in zip(answers, new_rows()[1], strict=True))
    assert figures["accuracy"]["cascade"] == right / 400
    assert figures["escalated"] == sum(a[2] == "reader" for a in answers) / 400
    assert figures["notes"] == []
    assert json.loads((copy / "evaluation.json").read_bytes()) == figures


def test_evaluate_says_when_the_rows_were_trained_on(copy, model):
    assert (
        f"trained or tuned on {1500 - measured_rows(model):,} of these 1,500"
        in verb("evaluate", copy, model.parent / "toy.csv").stdout
    )


def test_calibrate_moves_the_threshold_inside_the_file_without_labels(cascade, copy, tmp_path):
    texts = new_rows()[0]
    (tmp_path / "texts.txt").write_text("\n".join(texts), "utf-8")
    assert verb("calibrate", copy, tmp_path / "texts.txt", "--escalate", "0.6").returncode == 0
    moved = Cascade.load(copy)
    assert moved.skim(texts).escalate.mean() == pytest.approx(0.6, abs=0.01)
    assert (moved.skim(texts).scores == cascade.skim(texts).scores).all()
    assert moved.info.model_id == cascade.info.model_id
    assert (copy / "skim.keras").exists()


def test_calibrate_makes_its_promise_only_on_rows_that_the_model_never_saw(copy, model, fresh):
    before = (copy / "skim.tflite").read_bytes()
    refused = verb("calibrate", copy, model.parent / "toy.csv", "--max-loss", "0.01")
    assert refused.returncode == 2
    assert f"Left out {1500 - measured_rows(model):,} texts" in refused.stderr
    assert f"there are {measured_rows(model)}" in refused.stderr
    assert (copy / "skim.tflite").read_bytes() == before
    assert "With 95% confidence" in verb("calibrate", copy, fresh, "--max-loss", "0.05").stdout
    assert Cascade.load(copy).info.threshold_rule.rows == 400


def test_a_users_mistake_exits_with_2_and_one_message(model, fresh, tmp_path):
    strange = save_csv(tmp_path / "strange.csv", ["a b", "c d"], ["praise", "meh"])
    for arguments, cause in [
        (("predict", tmp_path / "nowhere", "text"), "not a model folder"),
        (("predict", model), "--input"),
        (("calibrate", model, fresh), "--escalate SHARE, --max-loss SHARE"),
        (("train", tmp_path / "nothing.csv"), "no file or folder"),
        (("train", fresh, "--out", fresh), "not a writable folder"),
        (("train", fresh, "--max-size", "big"), "1.5MB"),
        (("train", fresh, "--vectors", "none", "--test", strange), "never saw: 'meh'"),
        (("evaluate", model, fresh, "--min-accuracy", "90"), "a share from 0 to 1"),
    ]:
        done = verb(*arguments, cwd=tmp_path)
        assert (done.returncode, done.stdout, done.stderr.count("Error:")) == (2, "", 1)
        assert cause in done.stderr.splitlines()[-1]


def test_an_interrupted_train_leaves_the_old_model_as_it_was(copy, fresh):
    before = {path.name: path.read_bytes() for path in copy.iterdir()}
    command = [sys.executable, "-m", "keras_skim.train", fresh, "--vectors", "none", "--out", copy]
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        next(line for line in process.stderr if line.startswith("Reader: round"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert {path.name: path.read_bytes() for path in copy.iterdir()} == before
