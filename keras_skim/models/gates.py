"""The two gates of Johansen and Socher 2017. Each scores a text from 0, easy, to 1, hard."""

from typing import Any

import keras
from keras import layers, ops

from keras_skim.policy.task import SINGLE_LABEL, Task


@keras.saving.register_keras_serializable(package="keras_skim")
class ThresholdGate(keras.layers.Layer):
    """The probability strategy (section 2.1): one minus the largest of the skim model's scores.

    With `multilabel`, each label is a choice of its own, and the least sure of them counts.
    """

    def __init__(self, multilabel: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.multilabel = multilabel

    def call(self, scores: Any) -> Any:
        """Map `[texts, classes]` scores to `[texts, 1]` gates."""
        if self.multilabel:
            return ops.max(ops.minimum(scores, 1 - scores), axis=-1, keepdims=True)
        return 1 - ops.max(scores, axis=-1, keepdims=True)

    def get_config(self) -> dict[str, Any]:
        """Store the kind of task."""
        return {**super().get_config(), "multilabel": self.multilabel}


def build_decision_head(features: int, hidden: int = 64, dropout: float = 0.5) -> keras.Model:
    """Build the decision network's own layers (section 2.2, figure A4).

    It reads the skim trunk's last hidden layer, and gives the probability that only the reader
    is right.
    """
    inputs = keras.Input((features,), name="features")
    state = layers.Dropout(dropout)(layers.Dense(hidden, activation="relu")(inputs))
    return keras.Model(inputs, layers.Dense(1, activation="sigmoid")(state), name="gate")


def frozen_trunk(skim: keras.Model) -> keras.Model:
    """Copy the skim model's trunk, so that a head stays fixed while the skim model is tuned."""
    trunk = skim.get_layer("trunk")
    copy = keras.Model.from_config({**trunk.get_config(), "name": "gate_trunk"})
    copy.set_weights(trunk.get_weights())
    copy.trainable = False
    return copy


def add_gate(
    skim: keras.Model,
    head: keras.Model | None = None,
    trunk: keras.Model | None = None,
    task: Task = SINGLE_LABEL,
) -> keras.Model:
    """Return the model that a device runs: code points in, `scores` and `gate` out.

    Args:
        skim: A model from `build_skim`.
        head: A decision head. Without one, the gate is the probability threshold.
        trunk: The trunk that the head reads, if not the skim model's own. It doubles the size.
        task: One label a text, or several.
    """
    text = keras.Input((None,), dtype="int32", name="text")
    ids = skim.get_layer("tokenizer")(text)
    features = skim.get_layer("trunk")(ids)
    scores = layers.Activation(task.activation, name="scores")(skim.get_layer("logits")(features))
    if head is None:
        gate = ThresholdGate(task.multilabel, name="gate")(scores)
    else:
        gate = head(features if trunk is None else trunk(ids))
    return keras.Model(text, {"scores": scores, "gate": gate}, name="skim")
