"""Training the skim model for a fixed number of steps, many times over one graph.

`model.fit` would trace again for each fold, which takes longer than the steps themselves.
"""

from collections.abc import Sequence

import numpy as np

from keras_skim.backend import keras, tf
from keras_skim.conversion.skim_file import round_tables
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import BagPooling, fold_embeddings
from keras_skim.models.word_table import PADDING
from keras_skim.policy.task import Task
from keras_skim.text.batching import map_batches
from keras_skim.training.loop.adversarial import Adversarial
from keras_skim.training.loop.losses import CrossEntropy
from keras_skim.training.loop.optimizer import FusedAdam
from keras_skim.training.settings import StudentSettings


class Student:
    """Fits a model from `build_skim` on some of a list of texts, each time from the same start."""

    def __init__(
        self, model: keras.Model, texts: Sequence[str], how: StudentSettings, task: Task
    ) -> None:
        self._model, self._how, self._loss = model, how, CrossEntropy(task)
        self._tokenizer = tokenizer = model.get_layer("tokenizer")
        ids = [np.append(np.int32(PADDING), row) for row in tokenizer.tokenize(texts)]
        self._lengths = np.array([*map(len, ids)])
        self._ids = tf.RaggedTensor.from_row_lengths(np.concatenate(ids), self._lengths)
        self._pooling = _PackedPooling(model.get_layer("trunk").get_layer("pooling"))
        packed = keras.models.clone_model(
            keras.Model(tokenizer.output, model.output),
            clone_function=lambda layer: self._pooling if layer.name == "pooling" else layer,
            recursive=True,
        )
        self._packed = Adversarial(packed, how.adversarial, self._pooling.text_sums)
        self._optimizer = FusedAdam(how.learning_rate, how.row_rate, how.batch_size)
        self._optimizer.build(model.trainable_variables)
        variables = [*model.trainable_variables, *self._optimizer.variables]
        self._start = [(variable, variable.numpy()) for variable in variables]
        batches, targets = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None])
        self._train = tf.function(self._loop, autograph=False).get_concrete_function(
            batches, targets
        )

    def fit(self, targets: Floats, weights: Floats, texts: float, share: float, seed: int) -> None:
        """Learn the texts' target probabilities, drawing them in proportion to `weights`.

        The number of steps follows from how many different `texts` they stand for, times `share`.
        """
        for variable, value in self._start:
            variable.assign(value)
        how, chances = self._how, weights / weights.sum()
        size = int(np.clip(how.batch_tokens / (chances @ self._lengths), 16, how.batch_size))
        steps = max(how.steps * max(texts / how.texts, 1) ** 0.5, how.fewest_epochs * texts / size)
        shape = round(share * steps), size
        batches = np.random.default_rng(seed).choice(len(chances), shape, p=chances)
        self._train(tf.constant(batches, tf.int32), tf.constant(targets, tf.float32))

    def exported(self) -> keras.Model:
        """Return the model with its table folded, and rounded as the exported file's is."""
        model = fold_embeddings(self._model)
        round_tables(model)
        return model

    def logits(self, texts: Sequence[str]) -> Floats:
        """Return the logits that the exported file would give now."""
        model = self.exported()
        features = map_batches(model.get_layer("trunk"), self._tokenizer.tokenize(texts))
        return model.get_layer("logits")(features).numpy()

    def _loop(self, batches: tf.Tensor, targets: tf.Tensor) -> None:
        steps, variables = tf.shape(batches)[0], self._packed.trainable_variables

        def step(number: tf.Tensor) -> list[tf.Tensor]:
            remaining = 1 - tf.cast(number / steps, tf.float32)
            decay = tf.minimum(2 * remaining, 1)
            self._optimizer.learning_rate.assign(self._how.learning_rate * decay)
            self._optimizer.row_rate = self._how.row_rate * decay
            rows, wanted = (tf.gather(part, batches[number]) for part in (self._ids, targets))
            self._pooling.owner = tf.cast(rows.value_rowids(), tf.int32)
            _, gradients = self._packed.gradients(self._loss, rows.values[None], wanted)
            self._optimizer.apply(gradients, variables)
            return [number + 1]

        tf.while_loop(lambda number: number < steps, step, [0], parallel_iterations=1)


class _PackedPooling(keras.layers.Layer):
    """Stands in for the pooling layer, so that a batch can be one row of texts with no padding.

    Set `owner` to the number of each token's text before each call.
    """

    def __init__(self, pooling: BagPooling) -> None:
        super().__init__()
        self.inner, self.owner = pooling, None

    def call(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return self.inner.segments(tf.squeeze(vectors, 0), ids[0], self.owner)

    def text_sums(self, values: tf.Tensor) -> tf.Tensor:
        """Give each token the sum of its text's `[1, tokens, 1]` values."""
        return tf.gather(tf.math.segment_sum(values[0], self.owner), self.owner)[None]

    def compute_output_spec(self, *inputs: keras.KerasTensor) -> keras.KerasTensor:
        return self.inner.compute_output_spec(*inputs)
