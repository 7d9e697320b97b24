"""Folding characters and finding words, in ops that every LiteRT has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_skim.text.characters import (
    COMPOSING,
    DEFAULT_FOLDING,
    KIND,
    LAST,
    LETTER,
    PAGE,
    SOLO,
    SPACE,
    Folding,
    character_table,
)
from keras_skim.text.encoding import MARKER, MAX_CHARS, packed_batches

LONGEST_WORD = 32  # Later letters of a word are not read.


class Characters(NamedTuple):
    """The characters of packed texts, with the ignored ones moved to the end. Flags are 1 or 0."""

    codes: tf.Tensor
    starts: tf.Tensor  # a word's first
    inside: tf.Tensor  # not a space
    letters: tf.Tensor  # of words that can have several


def pack(text: tf.Tensor) -> tf.Tensor:
    """Cut `[texts, characters]` to the limit, and join its rows with a marker before each."""
    text = tf.maximum(text[:, :MAX_CHARS], 0)
    return tf.reshape(tf.pad(text, [[0, 0], [1, 0]], constant_values=MARKER), [-1])


def characters(packed: tf.Tensor, folding: Folding) -> Characters:
    """Fold packed code points and find their words.

    This runs on every character of every text. On LiteRT, sums, products, casts and comparisons
    cost a tenth of a gather, a `where` or a division, so those are kept few.
    """
    table = character_table(folding)
    backward = tf.nn.relu(LAST - tf.cast(packed, tf.float32))
    back, page = tf.cast(backward, tf.int32), tf.cast(backward * (1 / PAGE), tf.int32)
    codes = tf.gather(table.shifts, tf.gather(table.offsets, page) + back) - back

    def closed_up() -> tf.Tensor:
        kept = as_flags(codes >= SPACE * KIND)
        places, size = tf.cumsum(kept) - 1, tf.shape(codes)[0]
        bases = tf.math.unsorted_segment_sum(codes * kept, places, size)
        composed = tf.math.unsorted_segment_sum(codes, places, size)
        low, high = (SOLO * KIND + point for point in COMPOSING)
        return tf.maximum(bases, tf.minimum(composed, high) * as_flags(bases >= low))

    codes = tf.cond(tf.reduce_min(codes) < SPACE * KIND, closed_up, lambda: codes)
    inside, letter = as_flags(codes >= SOLO * KIND), as_flags(codes >= LETTER * KIND)
    return Characters(codes, inside - letter * previous(letter), inside, letter)


def split_words(texts: Sequence[str], folding: Folding = DEFAULT_FOLDING) -> Iterator[list[str]]:
    """Yield each text's folded words, exactly as the layer finds them."""
    for packed in packed_batches(texts):
        codes, starts, _, _ = (part.numpy() for part in characters(packed, folding))
        folded = np.where(codes >= SOLO * KIND, codes % KIND, ord(" "))
        spaced = np.insert(folded, np.flatnonzero(starts), ord(" ")).astype("<i4")
        for text in spaced.tobytes().decode("utf-32-le").split("\0")[1:]:
            yield [word[:LONGEST_WORD] for word in text.split()]


def as_flags(condition: tf.Tensor) -> tf.Tensor:
    """Return a condition as ones and zeros."""
    return tf.cast(condition, tf.int32)


def previous(values: tf.Tensor) -> tf.Tensor:
    """Return the value before each of a vector's values, with 0 before the first."""
    return tf.concat([[0], values[:-1]], 0)  # LiteRT's PAD takes twice as long.
