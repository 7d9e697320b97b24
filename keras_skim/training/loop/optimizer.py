"""An optimizer that does not spend most of a step on a large embedding table.

`benchmarks/optimizer.py` times it against Keras's own Adam.
"""

from typing import Any

from keras_skim.backend import keras, tf

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7  # Keras's defaults.


class FusedAdam(keras.optimizers.Optimizer):
    """Adam, in one pass over each variable where Keras's takes a dozen.

    Args:
        learning_rate: A number or a Keras schedule.
        row_rate: If set, a sparse gradient gets an Adagrad step at this rate, with one accumulator
            a row. Adam would update the whole table at every step. Adagrad also suits words: a rare
            one takes large steps, and a common one settles.
        batch_size: The loss is a mean over this many rows. Adagrad steps on their sum.
    """

    def __init__(
        self, learning_rate: Any, row_rate: float | None = None, batch_size: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.row_rate, self.batch_size = row_rate, batch_size

    def build(self, variables: list[keras.Variable]) -> None:
        """Add each variable's two moments, and its rows' accumulators."""
        super().build(variables)
        self._positions = {id(variable.value): n for n, variable in enumerate(variables)}
        self._means, self._variances = (
            [self.add_variable_from_reference(variable, name) for variable in variables]
            for name in ("mean", "variance")
        )
        self._squares = [self.add_variable(v.shape[:1], name="squares") for v in variables]

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        """Update one variable."""
        position = self._positions[id(variable)]
        if self.row_rate is not None and isinstance(gradient, tf.IndexedSlices):
            self._update_rows(gradient, variable, self._squares[position])
            return
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._means[position].value.handle,
            v=self._variances[position].value.handle,
            beta1_power=_BETA_1**step,
            beta2_power=_BETA_2**step,
            lr=tf.cast(learning_rate, tf.float32),
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=_EPSILON,
            grad=tf.convert_to_tensor(gradient),
        )

    def _update_rows(self, gradient: Any, table: tf.Variable, squares: keras.Variable) -> None:
        rows, index = tf.unique(gradient.indices)
        values = tf.math.unsorted_segment_sum(gradient.values, index, tf.size(rows))
        values *= self.batch_size
        totals = tf.gather(squares.value, rows) + tf.reduce_mean(values**2, axis=1)
        self.assign(squares, tf.IndexedSlices(totals, rows))
        step = self.row_rate * values * tf.math.rsqrt(totals + 0.01)[:, None]
        self.assign_sub(table, tf.IndexedSlices(step, rows))
