"""Temperature scaling, for one model or for the weighted sum of several."""

from collections.abc import Sequence

import numpy as np

from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.task import Truth, task_of


def fit_weights(logits: Sequence[Floats], truth: Truth) -> tuple[list[float], float]:
    """Return the weights whose sum of the logits best predicts the truth, and its log loss a row.

    With one model this is temperature scaling. A weak pull toward equal weights that sum to 1
    keeps a handful of rows, all of them right, from giving certainty.
    """
    from scipy.optimize import minimize

    stacked = np.asarray(logits, np.float64)  # [models, rows, labels]
    task, start = task_of(truth), np.full(len(logits), 1 / len(logits))
    targets = task.flags(truth, stacked.shape[2])

    def objective(weights: Floats) -> tuple[float, Floats]:
        total = np.tensordot(weights, stacked, 1)
        loss = task.log_loss(total, truth) + ((weights - start) ** 2).sum()
        gradient = np.tensordot(stacked, task.probabilities(total) - targets, 2)
        return loss / len(truth), (gradient + 2 * (weights - start)) / len(truth)

    # A weight above zero keeps each model's own order of the labels.
    fitted = minimize(objective, start, jac=True, bounds=[(0.05, None)] * len(start))
    return fitted.x.tolist(), float(fitted.fun)
