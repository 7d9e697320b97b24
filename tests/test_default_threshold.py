"""The default threshold, on simulated models whose true losses are known."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from keras_skim.metrics.classes import Counts
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy
from keras_skim.policy.rules import Within


def drawn(rows, rng, labels, skim_skill, extra_skill, overconfidence=1):
    """Return the outcomes of a calibrated skim model, and of a reader that sees more."""
    truth = rng.integers(labels, size=rows)
    first, second = (
        skill * (skill * np.eye(labels)[truth] + rng.normal(size=(rows, labels)))
        for skill in (skim_skill, extra_skill)
    )
    skim, reader = softmax(first, 1), softmax(overconfidence * (first + second), 1)
    return Outcomes([""] * rows, truth, Scores(skim), Scores(reader))


WORLDS = [(2, 0.9, 1.5), (2, 2, 1), (6, 2, 1.5), (6, 2, 1.5, 1.5), (6, 2, 1.5, 0.7), (30, 3, 1.2)]


@pytest.mark.parametrize("rows", [100, 300, 1000])
def test_it_keeps_its_allowance_and_escalates_little_more_than_hindsight(rows):
    rng, losses, extra = np.random.default_rng(0), [], []
    for world in WORLDS:
        everyone = drawn(40_000, rng, *world).trade_off
        thresholds = [Within().choose(drawn(rows, rng, *world)) for _ in range(150)]
        sent = len(everyone) - np.searchsorted(np.sort(everyone.gate), thresholds, "right")
        losses.append(everyone.curve[-1] - everyone.curve[sent])
        hindsight = np.argmax(everyone.curve >= everyone.curve[-1] - 0.01)
        extra.append((sent.mean() - hindsight) / len(everyone))
    assert np.mean(np.array(losses) > 0.01) <= 0.2
    assert np.mean(np.array(losses) > 0.02) <= 0.05
    assert np.mean(np.array(losses) > 0.02, 1).max() <= 0.1
    assert np.mean(extra) < 2 / rows**0.5  # 12 points with 300 rows.


def test_nothing_is_escalated_once_enough_rows_show_that_the_reader_adds_nothing():
    few, many = (drawn(rows, np.random.default_rng(0), 3, 2, 0) for rows in (20, 200))
    assert np.mean(few.gate > Within().choose(few)) == pytest.approx(0.5, abs=0.1)
    assert Within().choose(many) > 1


def test_with_several_labels_it_escalates_for_macro_f1_where_exact_match_gains_little():
    rng, priors = np.random.default_rng(0), np.array([0.5] * 6 + [0.02] * 3)

    def outcomes(rows):
        """Both models guess at the common labels. Only the reader finds the rare ones."""
        truth = rng.random((rows, 9)) < priors
        skills = np.where(priors > 0.1, 0.3, [[1.5], [3]])[:, None]
        first, second = skills * (skills * (truth - 0.5) + rng.normal(size=(2, rows, 9)))
        skim = first + np.log(priors / (1 - priors))
        scores = Scores(expit(skim)), Scores(expit(skim + second * (priors < 0.1)))
        return Outcomes([""] * rows, truth, *scores, policy=Policy(multilabel=True))

    new = outcomes(20_000)
    answers = new.kept, new.cascade(new.gate > Within().choose(outcomes(3000))), new.escalated
    skim, cascade, reader = (Counts.of(each.chosen, new.flags).macro_f1 for each in answers)
    assert new.trade_off.benefit.mean() < 0.005
    assert skim + 0.1 < reader < cascade + 0.02
