import json
import random
import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from conftest import BLAME, PRAISE, ROOT, THINGS, save_csv, toy_rows, verb
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import SkimError
from keras_skim.experiments import ledger, pooling, skim
from keras_skim.experiments.pooling.corpus import Sample
from keras_skim.experiments.pooling.distractors import load_sentences, surround
from keras_skim.experiments.pooling.gradients import nudged_loss, state_gradients
from keras_skim.experiments.pooling.learner import Learner, build_model
from keras_skim.experiments.pooling.profiles import (
    gradient_profile,
    vanishing_ratio,
    word_importance,
)
from keras_skim.experiments.pooling.protocol import MODELS
from keras_skim.training.loop.optimizer import FusedAdam

TABLE = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)
IDS, LABELS = (
    np.array([[3, 9, 4, 7, 5, 8], [6, 2, 9, 0, 0, 0]], np.int32),
    np.array([0, 1], np.int32),
)


def small_model(name):
    return build_model(MODELS[name], TABLE, units=4, classes=2)


@pytest.mark.parametrize("name", ["none", "mean", "max", "attention", "max-attention"])
def test_state_gradients_are_the_models_own_and_match_finite_differences(name):
    keras.utils.set_random_seed(0)
    model, zeros = small_model(name), np.zeros((*IDS.shape, 8))
    loss = tf.function(lambda nudges: nudged_loss(model, IDS, LABELS, nudges))
    own = tf.nn.sparse_softmax_cross_entropy_with_logits(LABELS, model(IDS))
    np.testing.assert_allclose(loss(zeros), own, atol=1e-5)

    gradients = state_gradients(model)(IDS, LABELS).numpy()
    for step, unit in np.ndindex(zeros.shape[1:]):
        nudges = zeros.copy()
        nudges[:, step, unit] = 2e-4
        slope = (loss(nudges) - loss(-nudges)) / 4e-4
        np.testing.assert_allclose(gradients[:, step, unit], slope, atol=1e-3)
    # The middle matters even with no pooling, which is the path through the recurrence.
    assert np.abs(gradients[0, 2]).max() > 0.01
    assert not gradients[1, 3:].any()


def test_the_gradient_vanishes_without_pooling_and_sooner_with_a_low_forget_bias():
    sample = Sample(list(np.random.default_rng(0).integers(2, 20, (2, 300), np.int32)), LABELS)
    ratios = []
    for name in ("low-forget", "none", "mean"):
        keras.utils.set_random_seed(0)
        ratios.append(vanishing_ratio(gradient_profile(state_gradients(small_model(name)), sample)))
    assert 0 < ratios[0] < ratios[1] < ratios[2] / 100


def test_word_importance_finds_the_one_block_that_matters():
    def scores(texts):
        return np.array([[0.9, 0.1] if 7 in text else [0.6, 0.4] for text in texts])

    text = np.array([2] * 60 + [7] + [2] * 39)
    assert np.flatnonzero(word_importance(scores, Sample([text], [0]), 5) > 0.99).tolist() == [
        *range(60, 65)
    ]
    assert not word_importance(scores, Sample([text[:9], text[:0]], [0, 0]), 5).any()


@given(st.integers(1, 60), st.sampled_from([0.25, 0.66]), st.sampled_from([0, 0.5, 1]))
def test_distractors_take_their_share_and_leave_the_text_whole(length, share, before):
    (text,) = surround([np.arange(100, 100 + length)], [np.array([2, 3, 4])], share, before, 0)
    places, added = np.flatnonzero(text >= 100), len(text) - length
    assert text[places[0] :][:length].tolist() == list(range(100, 100 + length))
    assert abs(added - share * len(text)) <= 0.5
    assert abs(places[0] - before * added) <= 0.5


def test_wikitexts_markup_is_not_read_as_text(tmp_path):
    lines = [" = Title = ", "", *(f" A <unk> well @-@ known {thing} . It is ." for thing in THINGS)]
    (tmp_path / "wiki.txt").write_text("\n".join(lines))
    sentences = load_sentences(str(tmp_path))
    assert [s.split() for s in sentences[:2]] == [
        ["A", "well-known", "map", "."],
        ["It", "is", "."],
    ]


def test_a_run_does_not_depend_on_the_runs_before_it():
    learner, sample = Learner(lambda: small_model("max")), Sample(list(IDS), LABELS)
    scores = []
    for seed in (0, 1, 0):
        learner.fit(sample, sample, 3, seed, lambda _: None)
        scores.append(learner.scores(sample.ids).tolist())
    assert scores[0] == scores[2] != scores[1]


def test_fused_adam_takes_the_steps_of_keras_adam():
    def dense(gradients):
        return [*map(tf.convert_to_tensor, gradients)]

    results = []
    # Keras's own squares a repeated row's gradients one by one, unless they are made dense.
    for optimizer, form in ((FusedAdam(0.1), list), (keras.optimizers.Adam(0.1), dense)):
        table = keras.Variable(TABLE)
        for rows in ([1, 2, 2], [3], [1]):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.gather(table.value, rows) ** 2)
            optimizer.apply(form(tape.gradient(loss, [table])), [table])
        results.append(table.numpy())
    np.testing.assert_allclose(*results, atol=1e-5)


def test_a_study_resumes_and_leaves_a_run_to_the_process_that_has_it(tmp_path):
    done = []
    plan = {name: lambda name=name: done.append(name) or {} for name in "abc"}
    ledger.start(tmp_path, {"study": "test", "units": 1})
    with FileLock(tmp_path / ".locks" / "b.lock"), pytest.raises(ZeroDivisionError):
        ledger.complete(tmp_path, {**plan, "c": lambda: 1 / 0})
    ledger.complete(tmp_path, plan)
    assert done == [run["name"] for run in ledger.read(tmp_path, "test")] == ["a", "b", "c"]
    with pytest.raises(SkimError, match="differ from these in: units"):
        ledger.start(tmp_path, {"study": "test", "units": 2})
    with pytest.raises(SkimError, match="no finished run of the skim study"):
        skim.draw(tmp_path)


def test_a_study_never_writes_among_other_files(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(SkimError, match="holds other files"):
        ledger.start(tmp_path, {"study": "test"})
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


@pytest.mark.usefixtures("quick")
def test_the_skim_study_runs_on_any_data_and_draws_everything(tmp_path):
    data = save_csv(tmp_path / "toy.csv", *toy_rows(400))
    skim.run(tmp_path / "out", str(data), "none", seeds=1)
    (run,) = ledger.read(tmp_path / "out", "skim")
    assert run["test"]["naive"] == pytest.approx(
        (run["test"]["skim"] + run["test"]["reader"]) / 2, 1e-3
    )
    assert run["test"]["oracle"] >= max(run["test"]["threshold"], run["test"]["decision"])
    assert f"{100 * run['test']['decision']:.2f}" in skim.draw(tmp_path / "out")
    assert len(list((tmp_path / "out").glob("figure-*.png"))) == 6
    assert "camera" not in json.dumps(run)


def test_the_pooling_study_finds_that_only_pooling_learns_from_the_middle(tmp_path):
    rng = random.Random(0)
    labels = rng.choices(["praise", "blame"], k=500)
    words = {"praise": PRAISE[:2], "blame": BLAME[:2]}
    texts = [" ".join(rng.choices(THINGS + words[label] * 5, k=24)) for label in labels]
    data = save_csv(tmp_path / "toy.csv", texts, labels)
    (wiki := tmp_path / "wiki.txt").write_text(
        "\n".join(f"{a} {b}." for a in THINGS for b in THINGS)
    )
    protocol = replace(
        pooling.SMALL,
        **{"units": 8, "vectors": "none", "long_words": (20, 30), "epochs": 6, "probe_rows": 20},
        **{"sizes": (300,), "seeds": 1, "settings": ("standard", "mid")},
        models=("low-forget", "mean"),
    )
    pooling.run(tmp_path / "out", str(data), protocol, None, str(wiki))
    accuracy = {
        (r["setting"], r["model"]): r["test"] for r in ledger.read(tmp_path / "out", "pooling")
    }
    assert accuracy["mid", "low-forget"] < 0.7 < 0.85 < accuracy["mid", "mean"]
    assert "Vanishing ratio" in pooling.draw(tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.png"))) == 5

    done = verb("reproduce", "pooling", data, "--out", tmp_path / "other")
    assert (done.returncode, "This data has 0" in done.stderr) == (2, True)


@pytest.mark.parametrize("study", ["skim", "pooling"])
def test_the_committed_tables_are_drawn_from_the_committed_runs(study, tmp_path):
    folder = shutil.copytree(ROOT / "results" / study, tmp_path / study)
    (folder / "README.md").unlink()
    assert verb("reproduce", study, "--draw", "--out", folder).returncode == 0
    assert (folder / "README.md").read_bytes() == (
        ROOT / "results" / study / "README.md"
    ).read_bytes()


def test_the_committed_pooling_runs_are_the_small_preset():
    runs = ledger.read(ROOT / "results" / "pooling", "pooling")
    cases = (case for texts in ("long", "short") for case in pooling.SMALL.cases(texts))
    assert {run["name"] for run in runs} == {"-".join(map(str, case)) for case in cases}
