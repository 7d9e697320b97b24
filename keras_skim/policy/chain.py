"""Choosing which escalated texts go on from the local reader to the LLM behind it."""

from dataclasses import replace

import numpy as np

from keras_skim.metrics.tradeoff import (
    ESCALATE_EVERYTHING,
    ESCALATE_NOTHING,
    Flags,
    threshold_for_share,
    threshold_within,
)
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import LLMStage
from keras_skim.policy.rules import MaxLoss, Share, ThresholdRule, Within
from keras_skim.policy.task import sigmoid
from keras_skim.policy.temperature import fit_weights

# Where the LLM gave the labels, its answer is right by definition. This weight puts it beyond
# the reach of any label's default offset.
_LABELLER_WEIGHT = 3.0
# A promise tries these values in order, each for both thresholds. Both gates estimate the chance
# of a wrong answer, and a stricter threshold for the device saves next to no requests.
_STEPS = np.append(ESCALATE_EVERYTHING, sigmoid(np.linspace(-10, 6, 401))).astype(np.float32)


def with_llm_stage(held: Outcomes, gave_labels: bool) -> Outcomes:
    """Add the LLM to a new policy.

    It gets as few texts as possible, while accuracy stays within a point of sending it all.

    Args:
        held: Held-out rows under the policy so far, with the LLM's scores on them.
        gave_labels: The rows' labels are the LLM's own answers.
    """
    assert held.reader.llm is not None
    policy, weights = held.policy, [0.0, _LABELLER_WEIGHT]
    rows, count = held.ordinary & ~np.isnan(held.reader.llm[:, 0]), held.logits.shape[1]
    if not gave_labels:
        logits = [held.combined[rows], policy.task.logits(held.reader.llm[rows, :count])]
        weights, _ = fit_weights(logits, policy.task.truth(held.flags[rows, :count]))
    stage = LLMStage(ESCALATE_NOTHING, round(weights[0], 4), round(weights[1], 4), gave_labels)
    held = replace(held, policy=replace(policy, llm=stage))
    local, asked = (
        _right(with_llm_threshold(held, x)) for x in (ESCALATE_NOTHING, ESCALATE_EVERYTHING)
    )
    return with_llm_threshold(
        held, threshold_within(held.llm_gate, asked * 1.0 - local, Within().within)
    )


def with_llm_threshold(outcomes: Outcomes, llm_threshold: float) -> Outcomes:
    """Return the outcomes with another threshold for the LLM."""
    return replace(outcomes, policy=outcomes.policy.with_llm_threshold(llm_threshold))


def with_llm_share(outcomes: Outcomes, threshold: float, share: float) -> Outcomes:
    """Let the LLM have this share of all the texts, out of those that `threshold` escalates."""
    gates = outcomes.llm_gate[outcomes.gate > threshold]
    if share == 0 or not len(gates):
        return with_llm_threshold(outcomes, ESCALATE_NOTHING)
    return with_llm_threshold(
        outcomes, threshold_for_share(gates, share * len(outcomes) / len(gates))
    )


def thresholds_for_share(
    outcomes: Outcomes, rule: ThresholdRule, share: float
) -> tuple[float, Outcomes]:
    """Set both thresholds, so that the LLM gets this share of all texts.

    Unless the user has named a share to escalate, it is at least twice the LLM's. Otherwise the
    reader would have next to nothing to choose from, and the skim model would pick the LLM's texts.
    """
    threshold = rule.choose(with_llm_share(outcomes, ESCALATE_EVERYTHING, share))
    if share and not isinstance(rule, Share):
        threshold = min(threshold, threshold_for_share(outcomes.gate, 2 * share))
    return threshold, with_llm_share(outcomes, threshold, share)


def thresholds_for_promise(outcomes: Outcomes, rule: MaxLoss) -> tuple[float, Outcomes]:
    """Return both thresholds such that the chain loses at most `max_loss` against the LLM alone.

    As for one threshold, a fixed sequence is tested until a test fails. It starts with every text
    going to the LLM, which loses nothing, and each step raises both thresholds.
    """
    from keras_skim.policy.promise import steps_within  # SciPy is slow to import.

    local, asked = (
        with_llm_threshold(outcomes, x) for x in (ESCALATE_NOTHING, ESCALATE_EVERYTHING)
    )
    wanted = outcomes.flags if rule.needs_labels else asked.escalated.chosen
    on_device, by_reader, by_llm = (
        (each.chosen == wanted).all(1) for each in (local.kept, local.escalated, asked.escalated)
    )
    thresholds = np.minimum(_STEPS, outcomes.policy.highest_threshold)
    escalated = np.where(outcomes.llm_gate > _STEPS[1:, None], by_llm, by_reader)
    right = np.where(outcomes.gate > thresholds[1:, None], escalated, on_device)  # [steps, rows]
    lost, won = by_llm & ~right, right & ~by_llm
    step = min(
        steps_within(lost[:, rows].sum(1), won[:, rows].sum(1), len(rows), rule.max_loss)
        for rows in rule.samples(outcomes)
    )
    return float(thresholds[step]), with_llm_threshold(outcomes, _STEPS[step])


def _right(outcomes: Outcomes) -> Flags:
    return outcomes.correct(outcomes.escalated)
