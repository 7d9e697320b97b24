"""Rows whose label is likely wrong: those that a model fitted without them disputes most."""

import numpy as np

from keras_skim.data.rows import Origin, Rows, names_of
from keras_skim.data.sampling import folds_of
from keras_skim.evaluation.result import Example
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.task import Task
from keras_skim.training.distill.baseline import ridge_scores
from keras_skim.training.reader.kernel_ridge import as_logits

_LISTED_SHARE, _FEWEST_LISTED = 0.1, 20
_FOLDS = 5


def label_errors(
    source: Rows, answered: Rows, scores: Floats, labels: list[str], task: Task
) -> list[Example]:
    """Rank rows of the user's file, from the out-of-fold `scores` of the `answered` texts.

    An example's `answer` is the suggested labels, and its `confidence` how unlikely its own are.
    """
    place = {text: index for index, text in enumerate(answered.texts)}
    kept = [row for row, text in enumerate(source.texts) if text in place]
    rows = source.take(kept)
    scores, flags = scores[[place[text] for text in rows.texts]], rows.flags(labels)
    suggested, doubt = task.disputes(scores, flags)
    order = np.argsort(-doubt, kind="stable")[: max(int(_LISTED_SHARE * len(rows)), _FEWEST_LISTED)]
    return [
        Example(
            rows.texts[row],
            rows.origins[row] if rows.origins else Origin("", kept[row] + 1),
            list(names_of(rows.labels[row])),
            [labels[n] for n in np.flatnonzero(suggested[row])],
            float(doubt[row]),
            "reader",
        )
        for row in order.tolist()
        if doubt[row] > 0
    ]


def out_of_fold_scores(rows: Rows, labels: list[str], task: Task) -> Floats:
    """Answer each row by ridge regression on TF-IDF, where the models answered only some."""
    scores = ridge_scores(rows, labels, folds_of(rows, _FOLDS))
    targets = rows.flags(labels).astype(np.float32)
    _, scale, bias = as_logits(scores, targets, targets.mean(0).clip(1e-6, 1 - 1e-6), task)
    return task.probabilities(scores * scale + bias)
