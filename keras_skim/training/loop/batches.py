"""Training batches as a `tf.data` pipeline, bucketed by length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.backend import tf
from keras_skim.text.batching import length_batches

_BATCH_TOKENS = 16_384  # Long texts get smaller batches, which bounds memory.
_JITTER = 0.05  # Lengths are blurred by this share, so that a text meets new neighbours each epoch.


def bucketed(
    ids: Sequence[NDArray[np.int32]],
    targets: NDArray[Any],
    batch_size: int,
    seed: int,
    most_tokens: int | None = _BATCH_TOKENS,
) -> tuple[tf.data.Dataset, int]:
    """Return endless epochs of padded `(ids, targets)` batches, and the batches in an epoch.

    Each epoch sorts the texts by blurred length, cuts them into batches, and shuffles the batches.
    """
    lengths = np.array([max(len(row), 1) for row in ids])
    rows = tf.RaggedTensor.from_row_lengths(
        np.concatenate([row if len(row) else np.zeros(1, np.int32) for row in ids]), lengths
    )
    cells = most_tokens or batch_size * int(lengths.max())
    sizes = [len(batch) for batch in length_batches(lengths.tolist(), batch_size, cells)]
    log_lengths, labels = tf.constant(np.log(lengths), tf.float32), tf.constant(targets)

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        seeds = tf.random.split(tf.stack([tf.constant(seed, tf.int64), number]), 2)
        order = tf.argsort(log_lengths + _JITTER * tf.random.stateless_normal([len(ids)], seeds[0]))
        shuffled = tf.argsort(tf.random.stateless_uniform([len(sizes)], seeds[1]))
        batches = tf.gather(tf.RaggedTensor.from_row_lengths(order, sizes), shuffled)
        return tf.data.Dataset.range(len(sizes)).map(lambda step: batches[step])

    def gather(batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(rows, batch).to_tensor(), tf.gather(labels, batch)

    return untuned(tf.data.Dataset.counter().flat_map(epoch).map(gather).prefetch(4)), len(sizes)


def untuned(batches: tf.data.Dataset) -> tf.data.Dataset:
    """Turn off tf.data's tuner. It sleeps ever longer, and the end of a fit waits for it."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return batches.with_options(options)
