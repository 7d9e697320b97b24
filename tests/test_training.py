import json
import random

import keras
import pandas as pd
import pytest
import tensorflow as tf
from conftest import BLAME, PRAISE, toy_rows

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.api import fit_data
from keras_skim.data.sources import STARTER, load
from keras_skim.options import Options
from keras_skim.training.loop.trainer import fit_until_best
from keras_skim.training.settings import Schedule

pytestmark = pytest.mark.usefixtures("quick")


def test_the_same_seed_gives_the_same_files_and_another_seed_does_not():
    first, again, other = (
        keras_skim.fit(*toy_rows(200), vectors="none", seed=seed).files for seed in (3, 3, 4)
    )
    assert (first.info, first.skim, first.reader) == (again.info, again.skim, again.reader)
    assert first.info.model_id != other.info.model_id


def test_thirty_rows_of_pandas_with_a_rare_label_give_a_whole_model(tmp_path, capsys):
    table = pd.DataFrame({"text": toy_rows(30)[0], "stars": [1, 5] * 14 + [3, 3]}, range(60, 0, -2))
    keras_skim.fit(table.text, table.stars, vectors="none").save(tmp_path)
    assert Cascade.load(tmp_path).labels == ["1", "3", "5"]
    assert "the figures are rough" in (tmp_path / "report.html").read_text("utf-8")
    assert "too few to learn or measure '3'" in capsys.readouterr().err


def test_minilm_77_labels_and_a_decision_head_fit_the_smallest_size():
    rng, rows = random.Random(0), load(STARTER).train
    labels = [f"a_rather_long_name_for_intent_{rng.randrange(77)}" for _ in rows.texts]
    cascade = keras_skim.fit(
        rows.texts, labels, vectors="minilm", max_size=250_000, gate="decision", escalate=0.25
    )
    assert 235_000 < len(cascade.files.skim) <= 250_000
    assert (cascade.info.settings["gate"], cascade.info.settings["vectors"]) == (
        "decision",
        "minilm",
    )
    assert cascade.info.threshold_rule.share == pytest.approx(0.25, abs=0.02)


def test_the_promise_is_made_on_rows_that_did_nothing_else():
    texts, labels = toy_rows(900)
    cascade = keras_skim.fit(texts, labels, vectors="none", max_loss=0.05, pooling="attention")
    seen = json.loads(cascade.files.extras["seen.json"])
    used = len(seen["train"].split()) + len(seen["valid"].split())
    tested = json.loads(cascade.files.extras["report.json"])["rows"]
    assert cascade.info.threshold_rule.rule.max_loss == 0.05
    assert len(seen["calibration"].split()) == cascade.info.threshold_rule.rows
    assert used + tested + cascade.info.threshold_rule.rows == 900


def test_a_decision_head_shares_the_table_and_half_of_the_validation_rows_set_its_threshold(
    tmp_path,
):
    cascade = keras_skim.fit(*toy_rows(600), vectors="none", gate="decision")
    cascade.save(tmp_path)
    assert cascade.info.settings["gate"] == "decision"
    assert cascade.info.threshold_rule.rows == pytest.approx(50, abs=20)
    layers = [layer.name for layer in keras.saving.load_model(tmp_path / "skim.keras").layers]
    assert [name for name in layers if "trunk" in name] == ["trunk"]


def test_the_paper_recipe_runs_the_stages_of_figure_4(tmp_path, capsys):
    rng, grades = random.Random(0), dict.fromkeys(PRAISE, 4) | dict.fromkeys(BLAME, 0)
    for part in ("train", "dev", "test"):
        trees = (
            f"({grades[word]} (2 {part}{n}) ({grades[word]} {word}))\n"
            for n, word in enumerate(rng.choices(list(grades), k=150))
        )
        (tmp_path / f"{part}.txt").write_text("".join(trees), "utf-8")
    glove = tmp_path / "vectors.vec"
    glove.write_text("".join(f"{w} {g - 2} {2 - g} 1\n" for w, g in grades.items()), "utf-8")

    cascade, report = fit_data(load(tmp_path), Options(recipe="paper", vectors=str(glove)))
    log = capsys.readouterr().err.splitlines()
    stages = [line.partition(":")[0] for line in log if "kept round" in line]
    assert stages == ["Skim on 80%", "Reader on 80%", "Gate", "Skim on all", "Reader on all"]
    assert report.figures["accuracy"]["reader"] == report.figures["accuracy"]["reader_alone"] > 0.9
    assert cascade.info.settings["vectors"] == "vectors.vec"

    cascade.save(tmp_path / "model")
    skim = keras.saving.load_model(tmp_path / "model" / "skim.keras")
    tuned, fixed = (skim.get_layer(name) for name in ("trunk", "gate_trunk"))
    assert tuned.get_layer("pooling").plain
    assert tuned.get_layer("embedding").output_dim == 3
    assert (tuned.get_weights()[0] != fixed.get_weights()[0]).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"escalate": 20}, "write 20% as 0.2"),
        ({"max_loss": float("nan")}, "fraction above 0"),
        ({"escalate": 0.2, "max_loss": 0.02}, "not both"),
        ({"pooling": "median"}, "max-attention"),
        ({"max_size": 1000}, "at least 250KB"),
        ({"seed": -1}, "--seed"),
        ({"synthetic": -1}, "--synthetic is a number"),
        ({"generator": "gpt2"}, "local or llm:MODEL"),
        ({"generator": "llm:small"}, "goes with --llm-url"),
        ({"synthetic": 100, "teacher": "none"}, "no --teacher none"),
    ],
)
def test_a_bad_option_is_refused_before_training(options, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(*toy_rows(30), vectors="none", **options)


def test_fitting_stops_when_gains_dry_up_and_keeps_the_best_weights():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    batches = tf.data.Dataset.from_tensors(([[1.0]], [[99.0]])).repeat()
    scores, biases = iter([1.0, 2.0, 2.01, 1.5, 9.0]), []

    def evaluate():
        biases.append(float(model.layers[0].bias[0]))
        return next(scores), ""

    schedule = Schedule(0.1, patience=2, min_delta=0.1, average=True)
    fit_until_best("Toy", model, keras.losses.MeanSquaredError(), batches, 3, schedule, evaluate)
    assert len(set(biases)) == 4
    assert float(model.layers[0].bias[0]) == biases[2]
