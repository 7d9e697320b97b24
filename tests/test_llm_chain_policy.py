"""The choice of the texts that reach an LLM, on simulated models whose true figures are known."""

from dataclasses import replace

import numpy as np
import pytest

from keras_skim.options import Target
from keras_skim.policy.answers import Scores
from keras_skim.policy.calibration import Rule, calibrate
from keras_skim.policy.chain import with_llm_stage
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy
from keras_skim.policy.rules import MaxDisagreement, MaxLoss, Share, Within
from keras_skim.readers.prompt import stated_probabilities

LABELS = ["a", "b", "c", "d"]


def simulated(rows, seed, multilabel=False, llm_errors=0.0, policy=None):
    """A weak skim model, a better reader, and an LLM that is wrong on a share of the rows."""
    rng, policy = np.random.default_rng(seed), policy or Policy(multilabel)
    flags = (
        rng.random((rows, 4)) < 0.3 if multilabel else np.eye(4, dtype=bool)[rng.choice(4, rows)]
    )
    skim, reader = (
        policy.task.probabilities(gap * (gap * (flags - 0.5) + rng.normal(size=flags.shape)))
        for gap in (2 + multilabel, 2.6 + multilabel)
    )
    said = np.where(rng.random((rows, 1)) < llm_errors, np.roll(flags, 1, 1), flags)
    read = Scores(reader, llm=stated_probabilities(said))
    texts = [f"text {seed} {row}" for row in range(rows)]
    return Outcomes(texts, policy.task.truth(flags), Scores(skim), read, policy=policy)


def on(outcomes, done):
    """Return the LLM's share of the texts, and the cascade's accuracy."""
    outcomes = replace(outcomes, policy=done.policy)
    sent = outcomes.gate > done.threshold
    return (sent & outcomes.wants_llm).mean(), outcomes.correct(outcomes.cascade(sent)).mean()


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("rule", [Within(), Share(0.5)], ids=["default", "escalate"])
def test_the_llm_gets_its_share_of_all_new_texts_and_each_step_gains(rule, multilabel):
    held = with_llm_stage(simulated(4000, 0, multilabel), gave_labels=True)
    new, shares = simulated(20_000, 1, multilabel), [0, 0.05, 0.2]
    found = [on(new, calibrate(Rule(rule, llm_share=x), LABELS, held)) for x in shares]
    assert [share for share, _ in found] == pytest.approx(shares, abs=0.015)
    assert found[0][1] + 0.01 < found[1][1] < found[2][1] - 0.01


def test_a_share_above_what_the_rule_escalates_lowers_the_threshold():
    held = with_llm_stage(simulated(2000, 0), gave_labels=True)
    assert on(held, calibrate(Rule(Within(), llm_share=1), LABELS, held)) == (1, 1)


@pytest.mark.parametrize(
    ("rule", "llm_errors"), [(MaxLoss(0.04), 0), (MaxLoss(0.04), 0.03), (MaxDisagreement(0.04), 0)]
)
def test_the_promise_covers_the_whole_chain_and_is_not_idle(rule, llm_errors):
    policy = with_llm_stage(simulated(2000, 0, llm_errors=llm_errors), not llm_errors).policy
    new = simulated(10_000, 1, llm_errors=llm_errors)
    alone = replace(new, policy=policy.with_llm_threshold(-1))
    best, draws = alone.correct(alone.escalated).mean(), []
    for seed in range(2, 62):
        rows = simulated(500, seed, llm_errors=llm_errors, policy=policy)
        draws.append(on(new, calibrate(Rule(rule), LABELS, rows)))
    shares, accuracies = np.array(draws).T
    assert np.sum(best - accuracies > 0.04) <= 6  # Three are expected at most.
    assert shares.mean() < 0.3


def test_an_llm_that_adds_nothing_is_sent_next_to_nothing_by_default():
    held = simulated(2000, 0, llm_errors=0.75)
    assert with_llm_stage(held, gave_labels=False).wants_llm.mean() < 0.02
    assert with_llm_stage(simulated(2000, 0), gave_labels=False).wants_llm.mean() > 0.1


def test_the_llms_share_does_not_move_under_targets_unless_they_are_given_again():
    held, targets = with_llm_stage(simulated(2000, 0), True), [Target("recall", "a", 0.9)]
    done = calibrate(Rule(Within(), targets, 0.2), LABELS, held)
    assert (done.shortfalls, 0.1 < done.record.llm["share"] <= 0.2) == ([], True)
    again = calibrate(Rule(Within(), llm_share=0.05), LABELS, held.under(done.policy))
    assert "Give them again" in again.shortfalls[0]


@pytest.mark.parametrize("learned", [False, True])
def test_the_llm_decides_on_the_unknown_label_only_if_it_was_offered_it(learned):
    stage = with_llm_stage(simulated(200, 0), True).policy.with_llm_threshold(-1).llm
    policy, width = Policy(unknown=True, learned_unknown=learned, llm=stage), 2 + learned
    said = stated_probabilities(np.eye(width, dtype=bool)[[1, -1]])
    read = Scores(np.full((2, width), 1 / width), llm=said)
    answers = policy.escalated(np.zeros((2, 2)), np.array([-3.0, 3.0]), read, ["a", "b"])
    assert answers.chosen.argmax(1).tolist() == ([1, 2] if learned else [2, 1])
