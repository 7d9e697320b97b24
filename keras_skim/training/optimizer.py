"""Optimizers that do not spend most of a step on a large embedding table."""

from typing import Any

import keras
import tensorflow as tf


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, in one pass over each variable in place of a dozen."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        """Update one variable."""
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, tf.float32),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


class SparseRowsAdam(keras.optimizers.Adam):
    """Adam, except that sparse gradients get an Adagrad step with one accumulator a row.

    Adam would decay and update a whole table at every step. Adagrad also suits words: a rare one
    takes large steps, and a common one settles.
    """

    def __init__(self, learning_rate: Any, row_rate: float, batch_size: int, **kwargs: Any) -> None:
        super().__init__(learning_rate, **kwargs)
        self.row_rate, self.batch_size = row_rate, batch_size

    def build(self, variables: list[keras.Variable]) -> None:
        """Add the rows' accumulators."""
        super().build(variables)
        self._squares = [self.add_variable(v.shape[:1], name="squares") for v in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        """Update one variable."""
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, learning_rate)
            return
        rows, index = tf.unique(gradient.indices)
        # The loss is a mean over the batch. Undoing that makes a step independent of its size.
        values = (
            tf.math.unsorted_segment_sum(gradient.values, index, tf.size(rows)) * self.batch_size
        )
        squares = self._squares[self._get_variable_index(variable)]
        totals = tf.gather(squares.value, rows) + tf.reduce_mean(values**2, axis=1)
        self.assign(squares, tf.IndexedSlices(totals, rows))
        step = self.row_rate * values * tf.math.rsqrt(totals + 0.01)[:, None]
        self.assign_sub(variable, tf.IndexedSlices(step, rows))
