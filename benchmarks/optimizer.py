"""A training step with `FusedAdam`, beside one with Keras's own Adam.

    python benchmarks/optimizer.py

The models have the sizes that the recipes and the pooling study train, and learn random ids. The
optimizers take turns, and each figure is the median round's processor time.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from keras_skim import models
from keras_skim.backend import keras, tf
from keras_skim.experiments.pooling.learner import build_model
from keras_skim.experiments.pooling.protocol import MODELS
from keras_skim.training import settings
from keras_skim.training.loop.optimizer import FusedAdam
from keras_skim.training.prepare.vocabulary import MOST_WORDS

ROUNDS, STEPS, BATCH = 5, 10, 32


def from_ids(build: Callable[..., keras.Model], width: int) -> keras.Model:
    """Build a model with a full vocabulary, and leave its tokenizer out, as training does."""
    tokenizer = models.Tokenizer(f"w{number}" for number in range(MOST_WORDS))
    model = build(tokenizer, keras.layers.Embedding(tokenizer.size, width, name="embedding"), 2)
    return keras.Model(model.get_layer("tokenizer").output, model.output)


def milliseconds(model: keras.Model, length: int, row_rate: float | None) -> list[float]:
    """Return the time of a step with Keras's Adam, and with ours."""
    rng = np.random.default_rng(0)
    ids = tf.constant(rng.integers(2, MOST_WORDS, (BATCH, length)), tf.int32)
    labels, variables = tf.constant(rng.integers(2, size=BATCH)), model.trainable_variables

    def step(optimizer: keras.Optimizer) -> None:
        with tf.GradientTape() as tape:
            logits = model(ids, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply(tape.gradient(loss, variables), variables)

    def timed(run: Callable[[], None]) -> float:
        started = time.process_time()
        for _ in range(STEPS):
            run()
        return (time.process_time() - started) / STEPS * 1e3

    optimizers = [keras.optimizers.Adam(1e-3), FusedAdam(1e-3, row_rate, BATCH)]
    for optimizer in optimizers:
        optimizer.build(variables)
    runs = [tf.function(partial(step, optimizer)) for optimizer in optimizers]
    _tracing, *rounds = ([timed(run) for run in runs] for _ in range(1 + ROUNDS))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    """Print a Markdown table with a row a model."""
    skim, reader = settings.DEFAULT_SKIM, settings.DEFAULT_READER
    bag = from_ids(models.build_skim, skim.width)
    bilstm = from_ids(models.build_reader, reader.width)
    study = build_model(MODELS["max"], np.ones((MOST_WORDS, 50), np.float32), 64, 2)
    print("| Model | Words a text | Keras's Adam | `FusedAdam` | Ratio |\n" + "|---" * 5 + "|")
    for name, model, length, row_rate in [
        ("Skim model, rows in use only", bag, 20, settings.STUDENT.row_rate),
        ("BiLSTM, rows in use only", bilstm, 20, reader.schedule.row_rate),
        ("BiLSTM, whole table", bilstm, 20, None),
        ("Pooling study, whole table", study, 150, None),
    ]:
        theirs, ours = milliseconds(model, length, row_rate)
        cells = f"{length} | {theirs:.1f} ms | {ours:.1f} ms | {theirs / ours:.1f}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
