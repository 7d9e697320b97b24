"""Fitting the BiLSTM, or the paper's bag of words, until validation stops improving."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from keras_skim.backend import keras, tf
from keras_skim.data.rows import Rows
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.task import SINGLE_LABEL, Task, Truth, task_of
from keras_skim.policy.temperature import fit_weights
from keras_skim.text.batching import map_batches
from keras_skim.training.loop.adversarial import Adversarial
from keras_skim.training.loop.batches import bucketed
from keras_skim.training.loop.losses import CrossEntropy
from keras_skim.training.loop.trainer import fit_until_best
from keras_skim.training.settings import Schedule


def validate(logits: Floats, truth: Truth) -> tuple[float, float]:
    """Return the accuracy, and the loss after temperature scaling.

    That loss is steadier than accuracy, and does not take mere overconfidence for overfitting.
    """
    return float(np.mean(correct(logits, truth))), fit_weights([logits], truth)[1]


def correct(logits: Floats, truth: Truth) -> NDArray[np.bool_]:
    """Tell which rows get exactly their own labels, with no offsets."""
    return task_of(truth).correct(task_of(truth).decide(logits)[1], truth)


class Classifier:
    """Fits a model from `build_skim` or `build_reader`. Its tokenizer runs once, not each epoch."""

    def __init__(
        self,
        model: keras.Model,
        labels: list[str],
        schedule: Schedule,
        seed: int,
        task: Task = SINGLE_LABEL,
    ) -> None:
        self.model, self.labels, self.schedule, self.seed = model, labels, schedule, seed
        tokenizer = model.get_layer("tokenizer")
        self.task, self.tokenize = task, tokenizer.tokenize
        self._from_ids = keras.Model(tokenizer.output, model.output)
        self._logits = traced(self._from_ids)

    def fit(
        self,
        texts: Sequence[str],
        targets: NDArray[Any],
        valid: Rows,
        stop_on: Literal["accuracy", "loss"],
        stage: str = "",
    ) -> None:
        """Learn the texts' `[texts, labels]` targets, until validation stops improving."""
        ids, valid_ids = self.tokenize(texts), self.tokenize(valid.texts)
        truth = valid.truth(self.labels)

        def evaluate() -> tuple[float, str]:
            accuracy, loss = validate(map_batches(self._logits, valid_ids), truth)
            return (
                -loss if stop_on == "loss" else accuracy,
                f"{accuracy:.1%} matched, loss {loss:.3f}",
            )

        batch_size = self.schedule.batch_size or min(max(len(texts) // 300, 32), 256)
        start_at_prior(self.model, self.task, targets)
        batches, epoch_steps = bucketed(ids, targets, batch_size, self.seed)
        epochs = math.ceil(self.schedule.round_steps / epoch_steps)
        affordable = self.schedule.max_tokens / (epochs * sum(map(len, ids)) + 1)
        model = self._from_ids
        if self.schedule.adversarial and affordable / 2 >= 10:
            model, affordable = Adversarial(model, self.schedule.adversarial), affordable / 2
        max_rounds = int(min(self.schedule.max_rounds, max(affordable, 3)))
        fit_until_best(
            f"{self.model.name.capitalize()} {stage}".strip(),
            model,
            CrossEntropy(self.task, self.schedule.label_smoothing),
            batches,
            epochs * epoch_steps,
            replace(self.schedule, batch_size=batch_size, max_rounds=max_rounds),
            evaluate,
        )

    def calibrate(self, valid: Rows) -> None:
        """Scale the last layer, so that the model's probabilities match its accuracy."""
        (scale,), _ = fit_weights([self.logits(valid.texts)], valid.truth(self.labels))
        scale_logits(self.model, scale)

    def logits(self, texts: Sequence[str]) -> Floats:
        """Return `[texts, classes]` logits."""
        return map_batches(self._logits, self.tokenize(texts))

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Return `[texts, classes]` probabilities."""
        return self.task.probabilities(self.logits(texts).astype(float))


def start_at_prior(model: keras.Model, task: Task, targets: NDArray[Any]) -> None:
    """Give a model's last layer the task's initial bias, unless it has been trained."""
    bias = model.get_layer("logits").bias
    if not np.any(bias):
        bias.assign(task.initial_bias(targets))


def scale_logits(model: keras.Model, scale: float) -> None:
    """Multiply a model's logits, inside its last layer."""
    last = model.get_layer("logits")
    last.set_weights([weight * scale for weight in last.get_weights()])


def traced(model: keras.Model) -> tf.types.experimental.PolymorphicFunction:
    """Return a model of padded ids as one graph for every shape."""
    return tf.function(model, input_signature=[tf.TensorSpec([None, None], tf.int32)])
