"""The end of the skim file's graph: from logits to its outputs, under a `Policy`.

The policy's numbers and the threshold are constants that `calibrate` can change. Each is converted
as a placeholder, by which its tensor is then found. `check_skim` compares the file with `Policy`.
"""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.policy.policy import UNFAMILIAR_GATE, Policy
from keras_skim.runtime.skim_file import constant_name

_UNITS = 4
_FAR_LONGER = 2  # A text this many times the usual length is escalated like an unfamiliar one.


class SkimOutputs:
    """Builds the outputs for a model with this many `ordinary` labels."""

    def __init__(self, policy: Policy, ordinary: int) -> None:
        self._policy, self._ordinary = policy, ordinary
        shapes = {
            **dict.fromkeys(["threshold", "head_share", "unfamiliar_below"], (1,)),
            "offsets": (ordinary,),
            "familiarity_kernel": (_UNITS, 4 + policy.learned_unknown),
            "familiarity_bias": (_UNITS,),
            "familiarity_weights": (1, _UNITS),
        }
        rng = np.random.default_rng(0)
        self.placeholders: dict[str, NDArray[np.float32]] = {
            name: 1 + rng.random(shape, np.float32) for name, shape in shapes.items()
        }

    @property
    def names(self) -> dict[bytes, bytes]:
        """The tensors' names, by their placeholders' bytes."""
        return {value.tobytes(): constant_name(name) for name, value in self.placeholders.items()}

    def last_layer(
        self, kernel: NDArray[np.float32], bias: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Centre softmax's ordinary logits, so that their maximum is `Task.strength`."""
        if self._policy.multilabel:
            return kernel, bias
        centres = (part[..., : self._ordinary].mean(-1, keepdims=True) for part in (kernel, bias))
        return kernel - next(centres), bias - next(centres)

    def __call__(
        self, logits: tf.Tensor, typicality: tf.Tensor, length: tf.Tensor, head: tf.Tensor | None
    ) -> dict[str, tf.Tensor]:
        """Return `[texts, labels]` and `[texts]` outputs, all but `escalate`.

        `length` and `head` are `[texts, 1]`.
        """
        policy, held = self._policy, self.placeholders
        activation = getattr(tf.nn, policy.task.activation)
        unknown = [activation(logits)[:, -1:]] if policy.learned_unknown else []
        logits = logits[:, :-1] if policy.learned_unknown else logits
        signals = tf.concat([_best(activation(logits)), _best(logits), typicality, *unknown], 1)
        units = tf.nn.relu(signals @ held["familiarity_kernel"].T + held["familiarity_bias"])
        familiar = units @ held["familiarity_weights"].T

        shifted, usual = logits + held["offsets"], familiar
        if policy.usual_length:
            # Summing over a longer text would give more confidence, though each word says less.
            ratio = policy.usual_length / length
            shifted *= tf.minimum(ratio, 1)
            logits, usual = shifted - held["offsets"], tf.minimum(familiar, ratio - 1 / _FAR_LONGER)
        decide = self._several if policy.multilabel else self._one
        outputs, sure = decide(logits, shifted, familiar)
        if head is not None:
            sure += held["head_share"] * (1 - tf.reshape(head, [-1]) - sure)
        usual = tf.reshape(usual, [-1])  # Under zero, the text is unfamiliar or far too long.
        high = 1 - (1 - UNFAMILIAR_GATE) / (1 - usual)
        gate = tf.where(usual < held["unfamiliar_below"], high, 1 - sure)
        return {**outputs, "gate": gate, "familiarity": tf.sigmoid(tf.reshape(familiar, [-1]))}

    def with_escalate(self, outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Add the output that compares the gate with the threshold."""
        fired = outputs["gate"] > self.placeholders["threshold"]
        return {**outputs, "escalate": tf.cast(fired, tf.int32)}

    def _one(
        self, logits: tf.Tensor, shifted: tf.Tensor, familiar: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        if self._policy.unknown:
            shifted = tf.concat([shifted, _best(shifted) - familiar], 1)
        scores = tf.nn.softmax(shifted)
        return {"scores": scores}, tf.reduce_max(scores, 1)

    def _several(
        self, logits: tf.Tensor, shifted: tf.Tensor, familiar: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        chosen = tf.cast(shifted > 0, tf.int32)
        if self._policy.unknown:
            unknown = tf.cast(familiar < 0, tf.int32)
            logits = tf.concat([logits, -familiar], 1)
            chosen = tf.concat([chosen * (1 - unknown), unknown], 1)
        sure = tf.sigmoid(tf.reduce_min(tf.abs(shifted), 1))
        return {"scores": tf.sigmoid(logits), "chosen": chosen}, sure


def _best(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(values, 1, keepdims=True)
