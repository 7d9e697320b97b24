"""Fitting one Keras model until its validation score stops rising."""

import math
import time
from collections.abc import Callable
from typing import Any

from keras_skim.backend import keras, tf
from keras_skim.errors import SkimError
from keras_skim.terminal import note, progress
from keras_skim.training.loop.optimizer import FusedAdam
from keras_skim.training.settings import Schedule

# Returns the score to raise, and a few words that describe it.
Evaluate = Callable[[], tuple[float, str]]


def fit_until_best(
    title: str,
    model: keras.Model,
    loss: keras.Loss,
    batches: tf.data.Dataset,
    steps: int,
    schedule: Schedule,
    evaluate: Evaluate,
) -> None:
    """Train on endless batches, `steps` a round, and leave the model with its best weights."""
    optimizer = FusedAdam(
        schedule.learning_rate,
        schedule.row_rate,
        schedule.batch_size or 1,
        use_ema=schedule.average,
        ema_momentum=1 - 1 / steps,
    )
    model.compile(optimizer, loss, jit_compile=False)
    averaging = [keras.callbacks.SwapEMAWeights(swap_on_epoch=True)] if schedule.average else []
    started = time.monotonic()
    with progress(title, steps) as show:
        stopping = _EarlyStopping(title, evaluate, schedule, show)
        model.fit(
            batches,
            epochs=schedule.max_rounds,
            steps_per_epoch=steps,
            callbacks=[*averaging, stopping],
            shuffle=False,
            verbose=0,
        )
    note(f"{title}: kept round {stopping.best_round + 1}, in {time.monotonic() - started:.0f} s")


class _EarlyStopping(keras.callbacks.Callback):
    """Unlike Keras's own, this scores with any function and copies no frozen table."""

    def __init__(
        self, title: str, evaluate: Evaluate, schedule: Schedule, show: Callable[[float], None]
    ) -> None:
        super().__init__()
        self.title, self.evaluate, self.schedule, self.show = title, evaluate, schedule, show
        self.best_score, self.best_round = -math.inf, 0
        self.mark, self.mark_round = -math.inf, 0  # The last score that rose by `min_delta`.
        self.best_weights: list[Any] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.show(batch % self.params["steps"] + 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise SkimError(f"{self.title}: the loss is no longer finite. Check the word vectors.")
        score, description = self.evaluate()
        note(f"{self.title}: round {epoch + 1}, validation {description}")
        if score > self.best_score:
            self.best_score, self.best_round = score, epoch
            self.best_weights = [v.numpy() for v in self.model.trainable_variables]
        if score > self.mark + self.schedule.min_delta:
            self.mark, self.mark_round = score, epoch
        self.model.stop_training = epoch - self.mark_round >= self.schedule.patience

    def on_train_end(self, logs: Any = None) -> None:
        for variable, value in zip(self.model.trainable_variables, self.best_weights, strict=True):
            variable.assign(value)
