import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binomtest, multinomial

from keras_skim import SkimError
from keras_skim.metrics.confidence import calibration_error
from keras_skim.metrics.intervals import accuracy_interval
from keras_skim.metrics.tradeoff import TradeOff, threshold_for_share
from keras_skim.policy import promise
from keras_skim.policy.promise import rows_needed, threshold_for_promise
from keras_skim.policy.temperature import fit_weights

ROWS = st.lists(
    st.tuples(st.sampled_from([0, 0.1, 0.2, 0.5, 1]), st.booleans(), st.booleans()), min_size=1
)


def trade_off(rows):
    return TradeOff(*map(np.array, zip(*rows, strict=True)))


def test_the_curve_and_the_auc_match_a_worked_example():
    t = trade_off([(0.9, False, True), (0.1, True, True), (0.5, True, False), (0.3, False, True)])
    assert t.curve.tolist() == [0.5, 0.75, 0.5, 0.75, 0.75]
    assert t.auc == pytest.approx(
        (0.5 + 0.75 + 0.5 + 0.75) / 4
    )  # Escalating all four saves nothing.
    assert t.naive_auc == 0.625
    assert t.oracle.curve.tolist() == [0.5, 0.75, 1, 1, 0.75]


@given(ROWS, st.randoms())
def test_the_auc_is_the_mean_of_the_curve_whatever_the_row_order(rows, rng):
    t, shuffled = trade_off(rows), trade_off(rng.sample(rows, len(rows)))
    saving = 1 - 0.16 / 1.36 - np.arange(len(rows) + 1) / len(rows)
    assert shuffled.curve == pytest.approx(t.curve)
    assert shuffled.auc == pytest.approx(t.curve[saving >= -1e-12].mean())
    assert t.oracle.auc >= t.auc - 1e-9


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
def test_a_share_is_met_even_when_gates_are_one_float_apart(share):
    gate = np.float32(0.25) + np.arange(100, dtype=np.float32) * np.spacing(np.float32(0.25))
    assert np.mean(gate > np.float32(threshold_for_share(gate, share))) == share


@pytest.mark.parametrize(
    ("rows", "max_loss", "lose", "win"),
    [
        (1000, 0.02, lambda g: 0.3 * g**2, lambda g: 0.1 * g**2),
        (400, 0.02, lambda g: 0.1 + 0 * g, lambda g: 0 * g),
        (2000, 0.01, lambda g: 0.2 + 0 * g, lambda g: 0.189 + 0 * g),
        (300, 0.05, lambda g: 0.2 * (g < 0.3), lambda g: 0.2 * (g > 0.6)),
    ],
    ids=["typical", "useless gate", "noisy and barely over", "loss not monotone"],
)
def test_the_promise_fails_at_most_one_time_in_twenty(rows, max_loss, lose, win):
    rng, trials, failures = np.random.default_rng(0), 3000, 0
    grid = (np.arange(20_000) + 0.5) / 20_000
    true_loss = np.append(0, np.cumsum(lose(grid) - win(grid))) / len(grid)
    assert true_loss.max() > max_loss
    for _ in range(trials):
        gate, luck = rng.random((2, rows))
        t = TradeOff(gate, luck >= lose(gate), luck <= 1 - win(gate))
        failures += true_loss[np.searchsorted(grid, threshold_for_promise(t, max_loss))] > max_loss
    assert binomtest(int(failures), trials, 0.05, "greater").pvalue > 0.05
    if rows == 1000:  # The bound spends most of its risk, so it is not needlessly loose.
        assert failures / trials > 0.025


@pytest.mark.parametrize("win", [0, 0.013, 0.11, 0.37])
def test_each_test_of_the_promise_is_exact_by_enumeration(win):
    rows, loss = 90, 0.1
    counts = np.array([(a, b, rows - a - b) for a in range(rows + 1) for b in range(rows + 1 - a)])
    statistic = promise._statistic(counts[:, 0], counts[:, 1], rows, loss)
    passing = counts[statistic <= promise._critical_value(rows, loss)]
    assert (
        0.01 < multinomial.pmf(passing, rows, [win + loss, win, 1 - 2 * win - loss]).sum() <= 0.05
    )


def test_the_stated_number_of_rows_is_enough_and_fewer_are_refused():
    def agreeing(rows):
        return TradeOff(np.linspace(0, 1, rows), np.ones(rows, bool), np.ones(rows, bool))

    needed = rows_needed(0.02)
    assert 149 <= needed < 200
    assert threshold_for_promise(agreeing(needed), 0.02) > 1
    with pytest.raises(SkimError, match=f"at least {needed} calibration rows"):
        threshold_for_promise(agreeing(needed - 1), 0.02)


def test_fitted_weights_undo_overconfidence_and_mute_a_model_that_knows_nothing():
    rng = np.random.default_rng(0)
    logits, noise = rng.normal(0, 2, (2, 5000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    weights, _ = fit_weights([logits * 4, noise], labels)
    assert weights == pytest.approx([0.25, 0.05], abs=0.02)
    right = logits.argmax(1) == labels
    assert calibration_error(softmax(logits * 4 * weights[0], 1).max(1), right) < 0.02
    assert calibration_error(softmax(logits * 4, 1).max(1), right) > 0.1


@pytest.mark.parametrize("right", [0, 37, 50])
def test_the_accuracy_interval_is_wilsons(right):
    expected = binomtest(right, 50).proportion_ci(method="wilson")
    assert accuracy_interval(right / 50, 50) == pytest.approx(tuple(expected), abs=1e-6)
