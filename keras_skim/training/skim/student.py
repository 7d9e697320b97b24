"""Distilling into the skim model for a fixed number of steps, many times over one graph.

`model.fit` would trace again for each fold, which takes longer than these few steps do.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from keras_skim.backend import keras, tf
from keras_skim.conversion.converter import int8_columns
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import fold_embeddings
from keras_skim.models.word_table import PADDING
from keras_skim.policy.task import Task
from keras_skim.training.loop.losses import CrossEntropy
from keras_skim.training.loop.optimizer import FusedAdam
from keras_skim.training.settings import FewShotSettings


class Student:
    """Fits a model from `build_skim` on some of a list of texts, each time from the same start."""

    def __init__(
        self, model: keras.Model, texts: Sequence[str], how: FewShotSettings, rows: int, task: Task
    ) -> None:
        self._model, self._trunk = model, model.get_layer("trunk")
        self._loss = CrossEntropy(task)
        ids = [
            np.append(np.int32(PADDING), row)
            for row in model.get_layer("tokenizer").tokenize(texts)
        ]
        self._ids = tf.RaggedTensor.from_row_lengths(np.concatenate(ids), [*map(len, ids)])
        self._lengths, self._how = np.array([*map(len, ids)]), how
        self._steps = round(how.steps * min(max(rows / how.rows, 1) ** 0.5, how.most_times))
        self._optimizer = FusedAdam(how.learning_rate, how.row_rate, how.batch_size)
        self._optimizer.build(model.trainable_variables)
        variables = [*model.trainable_variables, *self._optimizer.variables]
        self._start = [(variable, variable.numpy()) for variable in variables]
        batches, targets = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None])
        self._train = tf.function(self._loop, input_signature=[batches, targets], autograph=False)

    def fit(self, targets: Floats, weights: Floats, seed: int, share: float = 1) -> None:
        """Learn the first texts' target probabilities, drawing them in proportion to `weights`.

        `share` is how much of the usual number of steps to take.
        """
        for variable, value in self._start:
            variable.assign(value)
        chances = weights / weights.sum()
        size = int(
            np.clip(
                self._how.batch_tokens / (chances @ self._lengths[: len(chances)]),
                16,
                self._how.batch_size,
            )
        )
        batches = np.random.default_rng(seed).choice(
            len(chances), (round(share * self._steps), size), p=chances
        )
        self._train(batches.astype(np.int32), targets.astype(np.float32))

    def logits(self, rows: NDArray[np.int_]) -> Floats:
        """Return the logits that the exported file would give the texts at these positions."""
        embed = partial(tf.gather, self._rounded_table())
        return self._forward(tf.gather(self._ids, rows), embed, training=False).numpy()

    def shipped(self) -> keras.Model:
        """Return the model with its table folded, and rounded as it is for `logits`."""
        model = fold_embeddings(self._model)
        model.get_layer("trunk").get_layer("embedding").set_weights([self._rounded_table()])
        return model

    def _rounded_table(self) -> NDArray[np.float32]:
        embedding = self._trunk.get_layer("embedding")
        rounded, scales = int8_columns(embedding(tf.range(embedding.input_dim)).numpy())
        return rounded * scales

    def _loop(self, batches: tf.Tensor, targets: tf.Tensor) -> None:
        steps, embed = tf.shape(batches)[0], self._trunk.get_layer("embedding")

        def step(number: tf.Tensor) -> list[tf.Tensor]:
            remaining = 1 - tf.cast(number / steps, tf.float32)
            self._optimizer.learning_rate.assign(
                self._how.learning_rate * tf.minimum(2 * remaining, 1)
            )
            batch, variables = batches[number], self._model.trainable_variables
            with tf.GradientTape() as tape:
                logits = self._forward(tf.gather(self._ids, batch), embed, training=True)
                loss = self._loss(tf.gather(targets, batch), logits)
            self._optimizer.apply(tape.gradient(loss, variables), variables)
            return [number + 1]

        tf.while_loop(lambda number: number < steps, step, [0], parallel_iterations=1)

    def _forward(
        self, rows: tf.RaggedTensor, embed: Callable[[tf.Tensor], tf.Tensor], training: bool
    ) -> tf.Tensor:
        """Follow the model's layers, without its padding."""
        layer = self._trunk.get_layer
        ids = layer("word_dropout")(rows.values, training=training)
        pooled = layer("pooling").segments(embed(ids), rows.with_values(ids))
        features = layer("hidden")(layer("pooled_dropout")(pooled, training=training))
        features = self._model.get_layer("hidden_dropout")(features, training=training)
        return self._model.get_layer("logits")(features)
