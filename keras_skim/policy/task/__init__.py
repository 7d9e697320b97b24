"""What differs between one label a text and several. Each of the two tasks has a file."""

from keras_skim.policy.task.base import Task, Truth, logit, sigmoid
from keras_skim.policy.task.multi_label import MultiLabel, several
from keras_skim.policy.task.single_label import SingleLabel

__all__ = [
    "MULTI_LABEL",
    "SINGLE_LABEL",
    "Task",
    "Truth",
    "logit",
    "several",
    "sigmoid",
    "task_for",
    "task_of",
]

SINGLE_LABEL: Task = SingleLabel()
MULTI_LABEL: Task = MultiLabel()


def task_for(multilabel: bool) -> Task:
    """Return the task of a model or a data set."""
    return MULTI_LABEL if multilabel else SINGLE_LABEL


def task_of(truth: Truth) -> Task:
    """Return the task whose truth has this shape."""
    return task_for(truth.ndim == 2)
