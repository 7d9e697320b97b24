"""A task's cross-entropy in Keras."""

from typing import Any

from keras_skim.backend import keras, tf
from keras_skim.policy.task import Task


class CrossEntropy(keras.Loss):
    """The loss of logits against smoothed targets, summed over each text's labels."""

    def __init__(self, task: Task, smoothing: float = 0) -> None:
        super().__init__()
        self._task, self._smoothing = task, smoothing

    def call(self, targets: Any, logits: Any) -> tf.Tensor:
        """Return each text's loss."""
        targets = self._task.smoothed(tf.ensure_shape(targets, logits.shape), self._smoothing)
        losses = getattr(keras.ops, self._task.loss)(targets, logits, from_logits=True)
        return tf.reduce_sum(tf.reshape(losses, [tf.shape(logits)[0], -1]), 1)
