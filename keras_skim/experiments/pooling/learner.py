"""The authors' model: trained embeddings, one BiLSTM, a pooling and one linear layer."""

from collections.abc import Callable, Sequence

import numpy as np

from keras_skim.backend import keras, tf
from keras_skim.experiments.pooling.corpus import Sample
from keras_skim.experiments.pooling.distractors import Ids
from keras_skim.experiments.pooling.protocol import BATCH, LEARNING_RATE, Architecture
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import POOLINGS, BiLSTM
from keras_skim.models.reader import StepMask
from keras_skim.policy.task import SINGLE_LABEL
from keras_skim.terminal import progress
from keras_skim.text.batching import map_batches
from keras_skim.training.loop.batches import bucketed
from keras_skim.training.loop.optimizer import FusedAdam


def build_model(kind: Architecture, table: Floats, units: int, classes: int) -> keras.Model:
    """Build a model from `[texts, tokens]` ids to logits."""
    ids = keras.Input((None,), dtype="int32")
    mask = StepMask(name="mask")(ids)
    vectors = keras.layers.Embedding(*table.shape, weights=[table], name="embedding")(ids)
    bilstm = BiLSTM(units, name="bilstm")
    pooled = POOLINGS[kind.pooling](name="pooling")(bilstm(vectors, mask=mask), mask=mask)
    for lstm in bilstm.directions:  # The gates' order is input, forget, cell, output.
        lstm.cell.bias.assign(np.repeat([0, kind.forget_bias, 0, 0], units))
    return keras.Model(ids, keras.layers.Dense(classes, name="logits")(pooled))


class Learner:
    """Trains one architecture again and again, so that its graphs are traced only once."""

    def __init__(self, build: Callable[[], keras.Model]) -> None:
        self._build, self.model = build, build()
        self._optimizer = FusedAdam(LEARNING_RATE)
        self._optimizer.build(self.model.trainable_variables)
        self._fresh = [variable.numpy() for variable in self._optimizer.variables]
        ids, labels = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        self._step = tf.function(self._train_step, input_signature=[ids, labels])
        # There is no dropout, and the BiLSTM's training path is the quicker one.
        self._logits = tf.function(lambda x: self.model(x, training=True), input_signature=[ids])

    def fit(
        self, train: Sample, valid: Sample, epochs: int, seed: int, watch: Callable[[int], None]
    ) -> list[float]:
        """Train from new weights, keep the best epoch's, and return each one's validation accuracy.

        `watch` gets the number of examples learned so far, at the start and after each batch.
        """
        keras.utils.set_random_seed(seed)
        self.model.set_weights(self._build().get_weights())
        for variable, value in zip(self._optimizer.variables, self._fresh, strict=True):
            variable.assign(value)
        batches, steps = bucketed(train.ids, train.labels.astype(np.int32), BATCH, seed, None)
        accuracies: list[float] = []
        watch(examples := 0)
        with progress("Training", epochs * steps) as show:
            for step, (ids, labels) in enumerate(batches.take(epochs * steps), 1):
                self._step(ids, labels)
                watch(examples := examples + len(labels))
                show(step)
                if step % steps == 0:
                    accuracies.append(self.accuracy(valid))
                    if np.argmax(accuracies) == len(accuracies) - 1:
                        best = self.model.get_weights()
        self.model.set_weights(best)
        return accuracies

    def scores(self, ids: Sequence[Ids]) -> Floats:
        """Return `[texts, classes]` probabilities."""
        return SINGLE_LABEL.probabilities(map_batches(self._logits, ids).astype(float))

    def accuracy(self, sample: Sample) -> float:
        """Return the share of a sample that is answered correctly."""
        return round(float(np.mean(self.scores(sample.ids).argmax(1) == sample.labels)), 4)

    def _train_step(self, ids: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = self.model(ids, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        variables = self.model.trainable_variables
        self._optimizer.apply(tape.gradient(loss, variables), variables)
