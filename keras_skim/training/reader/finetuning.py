"""Fine-tuning a pretrained encoder on the user's rows."""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from keras_skim.backend import keras
from keras_skim.metrics.tradeoff import Flags
from keras_skim.policy.task import Task
from keras_skim.terminal import note
from keras_skim.text.batching import map_batches
from keras_skim.text.pieces import Pieces
from keras_skim.training.loop.batches import bucketed
from keras_skim.training.loop.classifier import traced, validate
from keras_skim.training.loop.losses import CrossEntropy
from keras_skim.training.loop.trainer import fit_until_best
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.settings import EncoderSettings, Schedule


def fine_tune(
    model: keras.Model, pieces: Pieces, data: TrainingData, settings: EncoderSettings, seed: int
) -> None:
    """Fit the head on the frozen encoder, then everything (Kumar et al. 2022).

    With a random head, the few hundred steps that a CPU can afford would go on learning it.
    """
    rows = data.examples()
    note("Encoder: fitting a head to the frozen model")
    ids, valid_ids = pieces.tokenize(rows.texts), pieces.tokenize(data.valid.texts)
    truth, logits = data.valid.truth(data.labels), traced(model)
    targets, task = rows.flags(data.labels), data.task
    _fit_head(model, ids, targets, task, settings)

    def evaluate() -> tuple[float, str]:
        accuracy, loss = validate(map_batches(logits, valid_ids, settings.batch_pieces), truth)
        return -loss, f"{accuracy:.1%} matched, loss {loss:.3f}"

    batches, steps = bucketed(ids, targets, settings.batch_size, seed, settings.batch_pieces)
    epochs = max(min(settings.epochs, settings.max_pieces // sum(map(len, ids))), 1)
    rate = settings.learning_rate * (384 / model.get_layer("words").output_dim) ** 2
    note(f"Encoder: fine-tuning on {epochs * sum(map(len, ids)):,} word pieces")
    warmup = math.ceil(epochs * steps / 10)
    rates = keras.optimizers.schedules.CosineDecay(
        0.0, epochs * steps - warmup + 1, warmup_target=rate, warmup_steps=warmup
    )
    loss = CrossEntropy(task, settings.label_smoothing)
    schedule = Schedule(rates, max_rounds=epochs, patience=epochs)
    fit_until_best("Encoder", model, loss, batches, steps, schedule, evaluate)


def _fit_head(
    model: keras.Model,
    ids: list[NDArray[np.int32]],
    targets: Flags,
    task: Task,
    settings: EncoderSettings,
) -> None:
    # A sample in which each label has a row, and lacks one.
    firsts = np.append(targets.argmax(0), targets.argmin(0))
    step = 1 + sum(map(len, ids)) // settings.probe_pieces
    sample = np.union1d(firsts, np.arange(0, len(ids), step))
    head = model.get_layer("logits")
    pooled = traced(keras.Model(model.input, head.input))
    features = map_batches(pooled, [ids[i] for i in sample.tolist()], settings.batch_pieces)
    centre, spread = features.mean(0), np.linalg.norm(features.std(0)) + 1e-6
    kernel, bias = np.zeros_like(head.kernel), np.zeros_like(head.bias)
    for labels, answers in task.choices(targets[sample]):
        probe = LogisticRegression(C=settings.probe_c, max_iter=300)
        probe.fit((features - centre) / spread, answers)
        known = labels[-len(probe.coef_) :]  # Of two classes, only the second has weights.
        kernel[:, known], bias[known] = probe.coef_.T / spread, probe.intercept_
    head.set_weights([kernel, bias - centre @ kernel])
