"""Adversarial training (Miyato et al. 2017) perturbs the embeddings of each batch.

It doubles the cost of a step. On a few thousand rows it is worth about a point of accuracy.
"""

from collections.abc import Callable
from typing import Any

from keras_skim.backend import keras, tf


def _padded_sums(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, 1, keepdims=True)


class Adversarial(keras.Model):
    """Trains a model from ids to logits that has a layer named `embedding`, sharing its weights.

    Args:
        model: The model to train.
        strength: The perturbation's length, as a share of that of the text's own vectors.
        text_sums: Sums `[rows, tokens, 1]` values over each text. By default a row is one text.
    """

    def __init__(
        self,
        model: keras.Model,
        strength: float,
        text_sums: Callable[[tf.Tensor], tf.Tensor] = _padded_sums,
    ) -> None:
        super().__init__()
        self.strength, self._text_sums = strength, text_sums

        def perturbed_layer(layer: keras.Layer) -> keras.Layer:
            if layer.name != "embedding":
                return layer
            self.embedding = _Perturbed(layer)
            return self.embedding

        self.twin = keras.models.clone_model(model, clone_function=perturbed_layer, recursive=True)
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return the logits."""
        return self.twin(ids, training=training)

    def train_step(self, batch: tuple[tf.Tensor, ...]) -> dict[str, tf.Tensor]:
        """Take one step."""
        loss, gradients = self.gradients(self.loss, *batch[:2])
        self.optimizer.apply(gradients, self.trainable_variables)
        return {"loss": loss}

    def gradients(self, loss: Any, ids: tf.Tensor, targets: tf.Tensor) -> tuple[tf.Tensor, Any]:
        """Return the plain loss, and the gradients of its mean with the perturbed loss."""

        def run(perturbation: Any) -> tuple[Any, ...]:
            self.embedding.perturbation = perturbation
            with tf.GradientTape() as tape:
                value = loss(targets, self(ids, training=True))
            vectors = self.embedding.vectors
            return value, vectors, *tape.gradient(value, [vectors, self.trainable_variables])

        value, vectors, direction, plain = run(0.0)
        if not self.strength:
            return value, plain
        direction *= tf.cast(ids > 0, tf.float32)[..., None]  # Padding stays zero.
        *_, perturbed = run(
            self.strength * self._length(vectors) * direction / self._length(direction)
        )
        return value, list(map(_mean, plain, perturbed))

    def _length(self, vectors: tf.Tensor) -> tf.Tensor:
        return tf.sqrt(self._text_sums(tf.reduce_sum(vectors * vectors, 2, keepdims=True)) + 1e-20)


class _Perturbed(keras.layers.Layer):
    """An embedding that adds `perturbation`, and remembers the `vectors` that it gave."""

    def __init__(self, embedding: keras.Layer) -> None:
        super().__init__()
        self.inner, self.perturbation = embedding, 0.0

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        self.vectors = self.inner(ids) + self.perturbation
        return self.vectors

    def compute_output_spec(self, ids: keras.KerasTensor) -> keras.KerasTensor:
        return self.inner.compute_output_spec(ids)


def _mean(first: Any, second: Any) -> Any:
    if not isinstance(first, tf.IndexedSlices):
        return (first + second) / 2
    values = tf.concat([first.values, second.values], 0) / 2
    return tf.IndexedSlices(
        values, tf.concat([first.indices, second.indices], 0), first.dense_shape
    )
