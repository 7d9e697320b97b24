"""Adversarial training (Miyato et al. 2017) perturbs the embeddings of each batch.

It doubles the cost of a step. On a few thousand rows it is worth about a point of accuracy.
"""

from typing import Any

from keras_skim.backend import keras, tf


class Adversarial(keras.Model):
    """Trains a model from ids to logits that has a layer named `embedding`, sharing its weights.

    `strength` is the perturbation's length, as a share of that of the text's own vectors.
    """

    def __init__(self, model: keras.Model, strength: float) -> None:
        super().__init__()
        self.strength = strength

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
        """Take one step on the mean of the plain and the perturbed loss."""
        ids, targets = batch[:2]
        loss, gradients, vectors, gradient = self._pass(ids, targets, perturbation=0.0)
        perturbation = self.strength * _length(vectors) * gradient / _length(gradient)
        _, perturbed, _, _ = self._pass(ids, targets, perturbation=perturbation)
        self.optimizer.apply(list(map(_mean, gradients, perturbed)), self.trainable_variables)
        return {"loss": loss}

    def _pass(self, ids: tf.Tensor, targets: tf.Tensor, perturbation: Any) -> tuple[Any, ...]:
        self.embedding.perturbation = perturbation
        with tf.GradientTape() as tape:
            loss = self.loss(targets, self(ids, training=True))
        vectors = self.embedding.vectors
        *gradients, gradient = tape.gradient(loss, [*self.trainable_variables, vectors])
        return loss, gradients, vectors, gradient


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


def _length(vectors: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(tf.reduce_sum(vectors * vectors, [1, 2], keepdims=True) + 1e-20)


def _mean(first: Any, second: Any) -> Any:
    if not isinstance(first, tf.IndexedSlices):
        return (first + second) / 2
    values = tf.concat([first.values, second.values], 0) / 2
    return tf.IndexedSlices(
        values, tf.concat([first.indices, second.indices], 0), first.dense_shape
    )
