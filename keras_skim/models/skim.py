"""The skim model: the bag of words of Johansen and Socher 2017, figure A3."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers

from keras_skim.models.tokenizer import Tokenizer
from keras_skim.models.word_dropout import WordDropout
from keras_skim.models.word_table import PADDING


@keras.saving.register_keras_serializable(package="keras_skim")
class BagPooling(keras.layers.Layer):
    """Pool word vectors without regard to order. A text with no words gives zeros.

    Args:
        plain: Take the paper's plain average. Otherwise join the sum over the root of the count,
            which lets evidence add up, to each feature's largest value above zero.
        first_pair: If given, the two halves of the text are summed apart, which tells "good, but
            dull" from "dull, but good". Ids from this one up are pairs, and go with their word.
        first_ngram: Ids from this one up are parts of a word, and do not add to the count.
    """

    def __init__(
        self,
        plain: bool = False,
        first_pair: int | None = None,
        first_ngram: int = 2**31 - 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.plain, self.first_pair, self.first_ngram = plain, first_pair, first_ngram

    def call(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Pool `[texts, tokens, features]` vectors over the tokens whose id is not padding."""
        kept = tf.expand_dims(tf.cast(ids > PADDING, vectors.dtype), -1)
        vectors *= kept
        total, count = tf.reduce_sum(vectors, 1), tf.reduce_sum(self.counted(ids), 1, keepdims=True)
        if self.first_pair is not None:
            place = tf.cumsum(tf.cast((ids > PADDING) & (ids < self.first_pair), tf.int32), 1)
            late = tf.expand_dims(tf.cast(2 * place > place[:, -1:], vectors.dtype), -1)
            second = tf.reduce_sum(vectors * late, 1)
            total = tf.concat([total - second, second], 1)
        return self.join(total, tf.maximum(count, 1.0), tf.nn.relu(tf.reduce_max(vectors, 1)))

    def counted(self, ids: tf.Tensor) -> tf.Tensor:
        """Return 1.0 for each word or pair, and 0.0 for the other ids."""
        return tf.cast(ids > PADDING, tf.float32) * tf.cast(ids < self.first_ngram, tf.float32)

    def segments(self, vectors: tf.Tensor, ids: tf.Tensor, owner: tf.Tensor) -> tf.Tensor:
        """Pool the `[tokens, features]` vectors of texts that are joined end to end.

        `owner` numbers each token's text. Each text must have a vector of zeros, which keeps its
        maximum from being negative.
        """
        texts, sums = owner[-1] + 1, tf.math.unsorted_segment_sum
        count = sums(self.counted(ids)[:, None], owner, texts)
        peak = tf.math.unsorted_segment_max(vectors, owner, texts)
        if self.first_pair is None:
            return self.join(sums(vectors, owner, texts), tf.maximum(count, 1.0), peak)
        words = tf.cast((ids > PADDING) & (ids < self.first_pair), tf.int32)
        lengths = sums(words, owner, texts)
        middles = tf.cumsum(lengths, exclusive=True) + lengths // 2
        late = tf.cast(tf.cumsum(words) > tf.gather(middles, owner), tf.int32)
        total = tf.reshape(sums(vectors, 2 * owner + late, 2 * texts), [-1, 2 * vectors.shape[1]])
        return self.join(total, tf.maximum(count, 1.0), peak)

    def join(self, total: tf.Tensor, count: tf.Tensor, peak: tf.Tensor) -> tf.Tensor:
        """Make the features of the vectors' sums, their count above zero and their maximum."""
        if self.plain:
            return total / count
        return tf.concat([total * tf.math.rsqrt(count), peak], axis=-1)

    def get_config(self) -> dict[str, Any]:
        """Store the kind of pooling."""
        names = ("plain", "first_pair", "first_ngram")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def build_skim(
    tokenizer: Tokenizer,
    embedding: keras.Layer,
    classes: int,
    hidden: int = 128,
    plain_average: bool = False,
    dropout: float = 0.2,
    word_dropout: float = 0.0,
    halves: bool = False,
) -> keras.Model:
    """Build the bag of words: `[texts, characters]` code points in, logits out.

    The nested model `trunk` runs from ids to the last hidden layer, where a decision head can
    read it.
    """
    ids = keras.Input((None,), dtype="int32", name="ids")
    kept = WordDropout(word_dropout, PADDING, name="word_dropout")(ids)
    first_pair = tokenizer.first_pair if halves else None
    pooling = BagPooling(plain_average, first_pair, tokenizer.first_ngram, name="pooling")
    pooled = pooling(embedding(kept), kept)
    pooled = layers.Dropout(dropout, name="pooled_dropout")(pooled)
    features = layers.Dense(hidden, activation="relu", name="hidden")(pooled)
    trunk = keras.Model(ids, features, name="trunk")

    text = keras.Input((None,), dtype="int32", name="text")
    features = layers.Dropout(dropout, name="hidden_dropout")(trunk(tokenizer(text)))
    return keras.Model(text, layers.Dense(classes, name="logits")(features), name="skim")
