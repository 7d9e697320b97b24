"""The reader: the BiLSTM of Johansen and Socher 2017, figure A3."""

import keras
import tensorflow as tf
from keras import layers

from keras_skim.models.bilstm import BiLSTM
from keras_skim.models.pooling import POOLINGS
from keras_skim.models.tokenizer import Tokenizer
from keras_skim.models.word_dropout import WordDropout
from keras_skim.models.word_table import PADDING, UNKNOWN
from keras_skim.options import Pooling


@keras.saving.register_keras_serializable(package="keras_skim")
class StepMask(keras.layers.Layer):
    """Mark the steps to read. An empty text gets one blank step, because cuDNN refuses none."""

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        """Map `[texts, tokens]` ids to a mask."""
        first = tf.expand_dims(tf.equal(tf.range(tf.shape(ids)[1]), 0), 0)
        return (ids > PADDING) | first

    def compute_output_spec(self, ids: keras.KerasTensor) -> keras.KerasTensor:
        """Keep the shape."""
        return keras.KerasTensor(ids.shape, "bool")


def build_reader(
    tokenizer: Tokenizer,
    embedding: keras.Layer,
    classes: int,
    pooling: Pooling = "mean+max",
    units: int = 128,
    hidden: int = 128,
    dropout: float = 0.3,
    input_dropout: float = 0.0,
    word_dropout: float = 0.0,
) -> keras.Model:
    """Build the BiLSTM: `[texts, characters]` code points in, logits out.

    The tokenizer must have no pairs or n-grams. `embedding` is usually a `ProjectedEmbedding`.
    """
    if tokenizer.size > tokenizer.first_pair:
        raise ValueError("The reader reads words in order, so its tokenizer can have only words.")
    text = keras.Input((None,), dtype="int32", name="text")
    ids = WordDropout(word_dropout, UNKNOWN, name="word_dropout")(tokenizer(text))
    mask = StepMask(name="mask")(ids)
    vectors = layers.Dropout(input_dropout, name="input_dropout")(embedding(ids))
    states = BiLSTM(units, name="bilstm")(vectors, mask=mask)  # [texts, tokens, 2 * units]
    pooled = POOLINGS[pooling](name="pooling")(states, mask=mask)
    pooled = layers.Dropout(dropout, name="pooled_dropout")(pooled)
    features = layers.Dense(hidden, activation="relu", name="hidden")(pooled)
    features = layers.Dropout(dropout, name="hidden_dropout")(features)
    return keras.Model(text, layers.Dense(classes, name="logits")(features), name="reader")
