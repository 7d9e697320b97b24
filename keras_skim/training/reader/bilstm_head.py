"""The pooled BiLSTM over a frozen encoder's token states, which are computed once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keras_skim.backend import keras, tf
from keras_skim.conversion.bilstm_file import convert_bilstm_head
from keras_skim.conversion.check import check_bilstm_head
from keras_skim.conversion.converter import dense
from keras_skim.models.reader import read_steps
from keras_skim.policy.task import Task
from keras_skim.training import settings
from keras_skim.training.loop.classifier import Classifier

_LEVELS = 32  # Steps of int8 to a standard deviation.


class BiLSTMHead(Classifier):
    """Fits the head on these texts' `Encoded.steps`. A token's id is its place among them all."""

    def __init__(
        self,
        texts: Sequence[str],
        steps: list[NDArray[np.float16]],
        labels: list[str],
        seed: int,
        task: Task,
    ) -> None:
        how = settings.ENCODER_BILSTM
        ends = np.cumsum([1, *map(len, steps)])
        places = np.split(np.arange(ends[-1], dtype=np.int32), ends[:-1])[1:]
        ids_of = dict(zip(texts, places, strict=True))
        ids = keras.Input((None,), dtype="int32", name="ids")
        embedding = _StoredSteps(steps, places, how.width)
        logits = read_steps(
            ids,
            embedding,
            len(labels),
            "mean+max",
            how.units,
            how.hidden,
            how.dropout,
            how.input_dropout,
        )
        model = keras.Model(ids, logits, name="reader")
        super().__init__(
            model, labels, how.schedule, seed, task, lambda some: [*map(ids_of.__getitem__, some)]
        )

    def converted(
        self, weight: float, texts: Sequence[str], steps: list[NDArray[np.float16]]
    ) -> bytes:
        """Return the graph of `weight` times the logits, once it is checked on these texts."""
        stored = self.model.get_layer("embedding")
        graph = convert_bilstm_head(self.model, stored.embed, len(stored.centre), weight)
        check_bilstm_head(weight * self.logits(texts), graph, steps, self.task)
        return graph


class _StoredSteps(keras.layers.Layer):
    """Looks up standardized states, which are kept as int8, and projects them."""

    def __init__(
        self, steps: list[NDArray[np.float16]], places: list[NDArray[np.int32]], width: int
    ) -> None:
        super().__init__(name="embedding")
        sample = np.concatenate(steps[:: 1 + len(steps) // 500], dtype=np.float32)
        self.centre, self.scale = sample.mean(0), _LEVELS / (sample.std(0) + 1e-4)
        table = np.zeros((places[-1][-1] + 1, len(self.centre)), np.int8)
        for rows, states in zip(places, steps, strict=True):
            table[rows] = np.rint((states - self.centre) * self.scale).clip(-127, 127)
        self._table = tf.constant(table)
        self.projection = keras.layers.Dense(
            width, kernel_initializer=keras.initializers.VarianceScaling(0.2)
        )
        self.projection.build((None, len(self.centre)))

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return self.projection(tf.cast(tf.gather(self._table, ids), tf.float32) / _LEVELS)

    def embed(self, steps: tf.Tensor) -> tf.Tensor:
        """Do the same to states as the encoder gives them."""
        levels = tf.clip_by_value((steps - self.centre) * self.scale, -127, 127)
        return dense(self.projection, levels / _LEVELS)

    def compute_output_spec(self, ids: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((*ids.shape, self.projection.units))
