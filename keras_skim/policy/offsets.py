"""The offsets that a model has by default, so that its rare labels are not simply missed."""

from dataclasses import replace

import numpy as np

from keras_skim.metrics.classes import Counts
from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy
from keras_skim.policy.task import Task

_STRENGTHS = np.linspace(0, 1, 21)
_LEAST_GAIN, _MOST_LOSS = 0.01, 0.02
_OFFSETS = np.linspace(-1.5, 3.5, 51)  # Thresholds from 0.82 down to 0.03.
_HALF_TRUST_ROWS = 30  # A label with this many rows leans half on the shared threshold.


def with_default_offsets(outcomes: Outcomes) -> Policy:
    """Return the outcomes' policy with offsets that are chosen on its rows."""
    policy, ordinary = outcomes.policy, outcomes.ordinary
    truth = outcomes.flags[ordinary, : outcomes.logits.shape[1]]
    models = [logits[ordinary] for logits in (outcomes.logits, outcomes.combined)]
    if policy.multilabel:
        offsets = [label_thresholds(policy.task, logits, truth) for logits in models]
    else:
        offsets = [_logit_adjustment(policy.task, models, truth)] * 2
    skim, reader = ([round(float(x), 4) for x in part if part.any()] for part in offsets)
    return replace(policy, skim_offsets=skim, reader_offsets=reader, default_offsets=[skim, reader])


def _logit_adjustment(task: Task, models: list[Floats], truth: Flags) -> Floats:
    """Subtract a share of each label's log prior (Menon et al. 2021), if that clearly pays.

    The share gives the best sum of macro-F1 and accuracy, and costs at most two points of accuracy.
    """
    rarity = -np.log(truth.sum(0) + 1)
    rarity -= rarity.min()

    def measured(strength: float, smooth: bool) -> Floats:
        counts = (
            Counts.of(
                task.decide(logits, strength * rarity)[1],
                _smoothed_targets(task, logits, truth) if smooth else truth,
            )
            for logits in models
        )
        return np.mean([(each.macro_f1, each.micro_f1) for each in counts], 0)

    changes = np.array([measured(strength, True) for strength in _STRENGTHS]) - measured(0, True)
    best = _STRENGTHS[np.where(changes[:, 1] >= -_MOST_LOSS, changes.sum(1), -1).argmax()]
    return best * rarity * ((measured(best, False) - measured(0, False)).sum() >= _LEAST_GAIN)


def label_thresholds(task: Task, logits: Floats, truth: Flags) -> Floats:
    """Return the offset with each label's best F1, drawn toward the one that is best for all."""
    smoothed = _smoothed_targets(task, logits, truth)
    tried = [Counts.of(logits + offset > 0, smoothed) for offset in _OFFSETS]
    shared = _OFFSETS[np.argmax([counts.macro_f1 + counts.micro_f1 for counts in tried])]
    f1 = np.array([counts.f1 for counts in tried])  # [offsets, labels]
    near_best = f1 >= f1.max(0) - 0.005  # The middle of a flat top is steadier than its peak.
    own = _OFFSETS @ near_best / near_best.sum(0)
    trust = truth.sum(0) / (truth.sum(0) + _HALF_TRUST_ROWS)
    return trust * own + (1 - trust) * shared


def _smoothed_targets(task: Task, logits: Floats, truth: Flags) -> Floats:
    """Average the labels with the calibrated probabilities, which halves their noise."""
    return (truth + task.probabilities(logits)) / 2
