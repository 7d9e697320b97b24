"""Offsets for a rare label: those by default, and those that meet a target."""

import re
import shutil

import numpy as np
import pytest
from conftest import report_of, toy_rows, verb
from folders import contents, new_rows, new_table, unpacked
from scipy.special import softmax

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.metrics.classes import Counts
from keras_skim.options import Target
from keras_skim.policy.answers import Scores
from keras_skim.policy.calibration import Rule, calibrate
from keras_skim.policy.fitting import with_default_offsets
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.rules import Within
from keras_skim.policy.targets import with_targets

LABELS, SKEWED = ["rare", "some", "most"], [0.06, 0.2, 0.74]


def drawn(rows, rng, priors=SKEWED):
    """Return the outcomes of two calibrated models, of which the reader sees more."""
    truth = rng.choice(3, rows, p=priors)
    first, second = np.eye(3)[truth] * 1.4 + rng.normal(size=(2, rows, 3))
    skim, reader = (softmax(1.4 * x + np.log(priors), 1) for x in (first, first + second))
    return Outcomes([""] * rows, truth, Scores(skim), Scores(reader))


def counts_of(outcomes, share):
    return Counts.of(outcomes.cascade(outcomes.hardest(share)).chosen, outcomes.flags)


@pytest.mark.parametrize(
    ("target", "rows"),
    [
        (Target("recall", "rare", 0.7), 500),
        (Target("recall", "rare", 0.9), 2000),
        (Target("precision", "some", 0.8), 1000),
    ],
    ids=str,
)
def test_a_target_holds_on_new_rows_in_nine_draws_of_ten_whatever_is_escalated(target, rows):
    rng, label, reached = np.random.default_rng(0), LABELS.index(target.label), []
    new = drawn(20_000, rng)
    for _ in range(draws := 100_000 // rows):
        policy = with_targets(drawn(rows, rng), [target], LABELS)
        if policy.targets["asked"][0]["bound"] >= target.share:
            counts = [counts_of(new.under(policy), share) for share in (0, 0.3, 1)]
            wholes = (c.actual if target.measure == "recall" else c.given for c in counts)
            reached.append([c.hits[label] / n[label] for c, n in zip(counts, wholes, strict=True)])
    assert len(reached) > 0.75 * draws
    assert np.mean(np.array(reached) >= target.share, 0).min() >= 0.9
    assert (
        np.median(np.array(reached)[:, 0]) < target.share + 0.15
    )  # It moves no more than it must.


def test_a_target_that_would_wreck_the_skim_model_is_lowered_and_both_costs_are_given():
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.13) * 1
    skim, reader = (
        Scores(softmax(np.eye(2)[truth] * skill + rng.normal(size=(1000, 2)) + [3, 0], 1))
        for skill in (0.2, 3)
    )
    before, labels = Outcomes([""] * 1000, truth, skim, reader), ["ham", "spam"]
    done = calibrate(Rule(Within(), [Target("recall", "spam", 0.9)]), labels, before)
    assert before.under(done.policy).trade_off.skim_right.mean() > 0.55
    (line,) = done.shortfalls
    assert re.search(r"wrecking the skim.* 8\d\.\d% to [12]\d\.\d% on the device, and from", line)
    nearest = Target("recall", "spam", float(line.rpartition("=")[2][:-1]))
    assert not calibrate(Rule(Within(), [nearest]), labels, before).shortfalls


def test_the_gate_follows_the_moved_boundary():
    before = drawn(3000, np.random.default_rng(0))
    after = before.under(with_targets(before, [Target("recall", "rare", 0.85)], LABELS))
    nearest = (
        np.abs(after.policy.task.margins(after.logits + after.policy.skim_offsets)[:, 0]) < 0.1
    )
    assert after.hardest(0.3)[nearest].mean() > 0.95 > 0.7 > before.hardest(0.3)[nearest].mean()


def test_by_default_a_rare_label_gains_for_little_accuracy_and_even_labels_are_left_alone():
    rng = np.random.default_rng(0)
    new = drawn(50_000, rng, priors := [0.02, 0.18, 0.8])
    plain, moved = (
        counts_of(x, 0) for x in (new, new.under(with_default_offsets(drawn(4000, rng, priors))))
    )
    assert moved.macro_f1 > plain.macro_f1 + 0.02
    assert moved.micro_f1 > plain.micro_f1 - 0.02
    assert not with_default_offsets(drawn(2000, rng, [1 / 3] * 3)).changes_answers


@pytest.mark.usefixtures("tiny")
def test_fit_meets_a_target_inside_the_file_and_says_its_cost(capsys):
    cascade = keras_skim.fit(*toy_rows(500), recall={"Blame": 0.95}, escalate=0.2)
    assert "The cost on those rows" in capsys.readouterr().err
    assert report_of(cascade)["targets"]["asked"][0]["bound"] >= 0.95
    texts, labels = toy_rows(600, seed=8)
    blamed = [text for text, label in zip(texts, labels, strict=True) if label == "blame"]
    assert np.mean(cascade.skim(blamed).scores.argmax(1) == 0) >= 0.95
    assert np.mean([result.label == "blame" for result in cascade.predict(blamed)]) >= 0.95


def test_calibrate_meets_a_target_and_changes_nothing_for_one_that_it_cannot(model, tmp_path):
    copy, table = shutil.copytree(model, tmp_path / "copy"), new_table(tmp_path, 600)
    before = contents(copy)
    for option, cause in (
        ("blame=0.999", "ask for the nearest"),
        ("blam=0.5", "There are 'blame'"),
    ):
        done = verb("calibrate", copy, table, "--recall", option)
        assert (done.returncode, cause in done.stderr, contents(copy)) == (2, True, before)
    done = verb("calibrate", copy, table, "--precision", "praise=0.96", "--escalate", "0.1")
    assert "precision is very likely at least" in done.stdout, done.stderr
    texts, labels = new_rows(1500)

    def precision(folder):
        given = np.array([r.label for r in Cascade.load(folder).predict(texts, "skim")]) == "praise"
        return np.mean(np.array(labels)[given] == "praise")

    assert precision(model) < 0.96 <= precision(copy)


def test_a_model_of_an_earlier_release_says_that_it_takes_no_target(tmp_path):
    done = verb(
        "calibrate",
        unpacked("0.2.0-bilstm", tmp_path / "old"),
        new_table(tmp_path),
        "--recall",
        "blame=0.8",
    )
    assert (done.returncode, "Train it again" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("recall", "cause"),
    [
        ("blame", "LABEL=SHARE"),
        ("blame=70", "70% as 0.7"),
        (["a=.1", "a=.2"], "twice"),
        ({"blame": 0.99}, "Too few rows"),
    ],
)
def test_a_target_that_cannot_be_right_is_refused_before_training(recall, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(*toy_rows(100), vectors="none", recall=recall)
