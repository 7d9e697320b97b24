"""Training the paper's decision head, which predicts where only the reader is right."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keras_skim.backend import keras, tf
from keras_skim.data.rows import Rows
from keras_skim.metrics.tradeoff import Floats, TradeOff
from keras_skim.models import build_decision_head
from keras_skim.text.batching import map_batches
from keras_skim.training.loop.batches import untuned
from keras_skim.training.loop.classifier import correct
from keras_skim.training.loop.trainer import fit_until_best
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.settings import Schedule


class Pair(NamedTuple):
    """A model from `build_skim`, and a function that gives the reader's probabilities."""

    skim: keras.Model
    read: Callable[[Sequence[str]], Floats]
    data: TrainingData

    def features_and_outcomes(self, rows: Rows) -> tuple[Floats, TradeOff]:
        """Return the skim model's last hidden layer, and which rows each model gets right."""
        layer, truth = self.skim.get_layer, rows.truth(self.data.labels)
        features = map_batches(layer("trunk"), layer("tokenizer").tokenize(rows.texts))
        logits = (
            layer("logits")(features).numpy(),
            self.data.task.logits(self.read(rows.texts)),
        )
        return features, TradeOff(np.zeros(len(rows)), *(correct(z, truth) for z in logits))


def train_head(
    pair: Pair, held_out: Rows, valid: Rows, schedule: Schedule, seed: int
) -> keras.Model:
    """Teach a head which held-out rows only the reader gets right, and stop on `valid`'s AUC.

    It learns on centred features of unit size, without which it needs many epochs to find what the
    skim model's own confidence tells. That scaling then moves into its first layer.
    """
    features, outcomes = pair.features_and_outcomes(held_out)
    valid_features, valid_curve = pair.features_and_outcomes(valid)
    centre, scale = features.mean(0), np.sqrt(features.var(0).mean()) + 1e-6
    features, valid_features = ((part - centre) / scale for part in (features, valid_features))
    only_reader = (outcomes.benefit > 0).astype(np.float32)
    head = build_decision_head(features.shape[1])

    def evaluate() -> tuple[float, str]:
        auc = replace(valid_curve, gate=np.ravel(head(valid_features))).auc
        return auc, f"AUC {auc * 100:.2f}"

    batch_size = schedule.batch_size or len(held_out)
    rows = tf.data.Dataset.from_tensor_slices((features, only_reader))
    batches = untuned(rows.shuffle(len(held_out), seed).repeat().batch(batch_size))
    steps = max(math.ceil(len(held_out) / batch_size), schedule.round_steps)
    loss = keras.losses.BinaryCrossentropy()
    fit_until_best("Gate", head, loss, batches, steps, schedule, evaluate)
    kernel, bias = head.layers[1].get_weights()
    head.layers[1].set_weights([kernel / scale, bias - centre @ kernel / scale])
    return keras.Model(head.input, head.output, name=head.name)  # Saved without its optimizer.
